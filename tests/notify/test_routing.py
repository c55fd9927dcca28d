"""`owner:` and `job:` keep only some failures and their fixes, and `mention:owners` pings."""

import pytest

from bot.model.caller import Caller
from bot.model.durations import MINUTE
from bot.model.errors import UsageError
from tests.fakes.github import failure
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

IN_OTHER = Caller("slack:C2", "slack:U1", "asker")
CODEOWNERS = """
    /pay/ @acme/Payments
    /web/ @acme/web
    /shared/ @acme/Payments @acme/web
    /.github/workflows/ci.yml @acme/platform
"""
PEOPLE = '[people]\n"@acme/payments" = ["slack:S1"]\n"@acme/web" = ["slack:S2"]\n'


def failed_tests(*folders):
    lines = (f"FAILED {name}/test_{name}.py::test_{name} - assert 1 == 2" for name in folders)
    return "\n".join(("=== short test summary info ===", *lines, f"{len(folders)} failed in 1s"))


@pytest.fixture
def laptime(configure, start, github, repo, slack):
    configure(PEOPLE)
    tests = {f"{name}/test_{name}.py": "" for name in ("pay", "web", "shared", "misc")}
    github.files.put(repo, {".github/CODEOWNERS": CODEOWNERS, "web/app.ts": "", **tests})
    return start()


@pytest.fixture
def finish(github, repo, clock):
    """Finish a run. Each job is given as its failure's log, or as `success` or `skipped`."""

    def run(workflow="CI", **jobs):
        clock.advance(10 * MINUTE)
        logs = {name: log for name, log in jobs.items() if log not in ("success", "skipped")}
        specs = (job(name, conclusion="failure" if name in logs else jobs[name]) for name in jobs)
        ended = repo.run(*specs, workflow=workflow)
        for name, log in logs.items():
            github.logs.set(ended, name, log)
        return ended

    return run


@pytest.fixture
def heard(laptime, slack, finish):
    """Finish a run, and return the new posts by channel."""

    def run(**jobs):
        before = len(slack.posts)
        finish(**jobs)
        laptime.notify()
        return {post.channel: post for post in slack.posts[before:]}

    return run


@pytest.fixture
def teams(laptime):
    laptime.ask("subscribe acme/widgets owner:@ACME/payments mention:owners", IN_SLACK)
    laptime.ask("subscribe acme/widgets owner:acme/web mention:owners", IN_OTHER)


def test_why_takes_owners_from_tests_then_errors_then_the_workflow_file(laptime, finish):
    run = finish(
        test=failed_tests("pay"),
        types="web/app.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        script="Error: the release notes are missing",
    )

    failures = laptime.data(f"why {run.link}")["failures"]
    assert {failure["name"]: failure["owners"] for failure in failures} == {
        "test": ["@acme/Payments"],
        "types": ["@acme/web"],
        "script": ["@acme/platform"],
    }
    assert "owned by @acme/Payments" in laptime.text(f"why {run.link}")


def test_a_team_hears_of_its_own_failure_and_fix_while_the_workflow_stays_red(teams, heard):
    assert heard(test=failed_tests("web")).keys() == {"C2"}

    ((channel, post),) = heard(test=failed_tests("web", "pay")).items()
    assert (channel, post.pings) == ("C1", ["<!subteam^S1>"])
    assert ("test_pay" in post.text, "test_web" in post.text) == (True, False)
    assert not heard(test=failed_tests("web", "pay"))

    ((channel, post),) = heard(test=failed_tests("web")).items()
    assert (channel, post.pings) == ("C1", [])
    assert "fixed for @acme/payments" in post.text

    ((channel, post),) = heard(test="success").items()
    assert (channel, ": fixed" in post.text, "broken for 40m" in post.text) == ("C2", True, True)


def test_a_failure_with_two_owners_reaches_both(teams, heard):
    posts = heard(test=failed_tests("shared"))

    assert {channel: post.pings for channel, post in posts.items()} == {
        "C1": ["<!subteam^S1>"],
        "C2": ["<!subteam^S2>"],
    }


def test_each_team_reads_its_own_job_first(teams, heard):
    posts = heard(a=failed_tests("pay"), b=failed_tests("web"))

    assert posts["C1"].text.index("test_pay") < posts["C1"].text.index("test_web")
    assert posts["C2"].text.index("test_web") < posts["C2"].text.index("test_pay")


def test_a_run_that_did_not_reach_the_teams_tests_fixes_nothing(teams, heard):
    assert "C1" in heard(build="success", test=failed_tests("pay"))
    assert "C1" not in heard(build=failed_tests("web"), test="skipped")
    assert "C1" not in heard(build="success", test="Error: the database did not start")
    assert "C1" not in heard(build="success", test=failed_tests("pay"))
    assert "fixed" in heard(build=failed_tests("web"), test="success")["C1"].text


def test_a_job_filter_and_owner_none(laptime, heard):
    laptime.ask('subscribe acme/widgets job:"lint,e2e (a, b)"', IN_SLACK)
    laptime.ask("subscribe acme/widgets owner:none on:failures", IN_OTHER)

    assert not heard(lint="success", test=failed_tests("pay"))
    assert heard(lint="Error: bad style", test=failed_tests("pay")).keys() == {"C1"}
    assert "fixed for lint" in heard(lint="success", test=failed_tests("pay"))["C1"].text
    assert not heard(lint="success", test="success")
    assert heard(workflow="Docs", test=failed_tests("misc")).keys() == {"C2"}


def test_a_test_with_no_owner_is_heard_beside_another_teams_failure(laptime, heard):
    laptime.ask("subscribe acme/widgets owner:none", IN_OTHER)

    assert not heard(test=failed_tests("pay"))
    assert "test_misc" in heard(test=failed_tests("pay", "misc"))["C2"].text


def test_a_channel_with_both_kinds_of_subscription_gets_one_message(laptime, slack, heard):
    laptime.ask("subscribe acme/widgets mention:owners", IN_SLACK)
    laptime.ask("subscribe acme/widgets owner:@acme/payments mention:U5", IN_SLACK)

    assert heard(test=failed_tests("web"))["C1"].pings == ["<!subteam^S2>"]
    assert "<@U5>" in heard(test=failed_tests("web", "pay"))["C1"].pings
    assert len(slack.posts) == 2


@pytest.mark.parametrize("fault", ["permission", "outage"])
def test_every_team_hears_if_codeowners_cannot_be_read(github, teams, heard, fault):
    github.files.forbidden = fault == "permission"
    if fault == "outage":
        github.interfere = lambda request: failure(502) if "/git/" in request.path else None

    posts = heard(test=failed_tests("pay"))

    assert posts.keys() == {"C1", "C2"}
    assert all("could not tell who owns" in post.text for post in posts.values())
    assert "test_pay" in posts["C1"].text


def test_a_late_diagnosis_loses_no_failure_and_then_mentions_only_the_owner(
    teams, laptime, slack, finish
):
    finish(test=failed_tests("pay"))
    laptime.poll()
    laptime.deliver(diagnose=False)
    assert not slack.posts

    laptime.clock.advance(3 * MINUTE)
    laptime.deliver(diagnose=False)
    assert [(post.channel, post.pings) for post in slack.posts] == [("C1", []), ("C2", [])]

    laptime.catch_up()
    assert [(post.channel, post.pings) for post in slack.posts[2:]] == [("C1", ["<!subteam^S1>"])]
    assert all("owned by @acme/Payments" in post.now.text for post in slack.posts)


def test_subscribe_warns_of_what_would_keep_it_silent(laptime, github):
    def reply(options):
        return laptime.text(f"subscribe acme/widgets {options}", IN_SLACK)

    assert "does not name @acme/paymnts. Did you mean @acme/payments?" in reply(
        "owner:@acme/paymnts"
    )
    assert "does not name" not in reply("owner:@acme/web,none")
    assert "under [people]" in reply("owner:@acme/platform mention:owners")
    github.files.forbidden = True
    assert "Contents: read" in reply("owner:@acme/web")
    with pytest.raises(UsageError, match="separate subscription for on:slow"):
        reply("owner:@acme/web on:slow")
    with pytest.raises(UsageError, match="names from CODEOWNERS"):
        reply("owner:<@U1>")


def test_the_settings_file_takes_owners_and_jobs(configure, start, cli):
    table = (
        '[[subscription]]\nchannel = "slack:C1"\nrepo = "acme/*"\nowner = ["@ACME/Web", "none"]\n'
    )
    configure(f'{table}job = "test (a, b),lint"')

    (subscription,) = start().app.settings.subscription[0].subscriptions()
    assert subscription.filters.owner == ("@acme/web", "none")
    assert subscription.filters.job == ("test (a, b)", "lint")

    configure(f'{table}on = "stuck"')
    assert "with owner or job" in cli("subscriptions").err


def test_a_large_matrix_that_fails_alike_reaches_only_its_owner(teams, heard):
    legs = {f"test ({number})": failed_tests("pay") for number in range(13)}

    assert heard(**legs).keys() == {"C1"}


def test_a_broken_workflow_file_reaches_its_owner(laptime, repo, slack, clock):
    laptime.ask("subscribe acme/widgets owner:@acme/platform", IN_SLACK)
    laptime.ask("subscribe acme/widgets owner:@acme/web", IN_OTHER)
    clock.advance(MINUTE)
    repo.run(empty=True, conclusion="startup_failure")
    laptime.notify()

    assert [post.channel for post in slack.posts] == ["C1"]


def test_the_end_of_a_mute_lists_only_the_teams_failures(teams, laptime, slack, finish):
    laptime.ask("mute 1h", IN_SLACK)
    finish(workflow="Checkout", test=failed_tests("pay"))
    finish(workflow="Storefront", test=failed_tests("web"))
    laptime.notify()
    laptime.clock.advance(60 * MINUTE)
    laptime.tick()
    laptime.deliver()

    (post,) = (post for post in slack.posts if post.channel == "C1")
    assert ("Checkout" in post.text, "Storefront" in post.text) == (True, False)

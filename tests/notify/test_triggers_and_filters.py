"""A subscription's triggers and filters decide which runs are posted."""

import time

import pytest

from bot.model.durations import DAY, HOUR
from tests.fakes.github_world import job, noisy
from tests.harness import IN_SLACK

PASS, FAIL = job("build"), job("build", conclusion="failure")


@pytest.fixture
def subscribe(repo, slack, laptime):
    return lambda options="": laptime.ask(f"subscribe acme/widgets {options}", IN_SLACK)


@pytest.mark.parametrize(
    ("on", "numbers"), [("changes", [2, 5]), ("failures", [2, 4]), ("all", [1, 2, 3, 4, 5, 6])]
)
def test_each_trigger_posts_what_it_says(repo, subscribe, new_titles, on, numbers):
    subscribe(f"on:{on}")
    for spec in PASS, FAIL, job("build", 0, "skipped"), FAIL, PASS, PASS:
        repo.run(spec, conclusion=spec.conclusion)

    assert [int(title.split("#")[1].split()[0]) for title in new_titles()] == numbers
    assert new_titles() == []


def test_a_failure_leads_with_its_job_and_step_and_a_fix_says_how_long(
    repo, slack, subscribe, new_titles
):
    subscribe()
    repo.run(
        job("lint", 5),
        job("test", 90, "failure", steps={"Install": 30, "Pytest": 60}),
        at=int(time.time()) - 3 * HOUR - 90,
    )
    repo.run(job("lint", 5), job("test", 90))

    assert new_titles() == [
        "❌ widgets · CI #1 failed after 1m 30s: broke main",
        "✅ widgets · CI #2 passed in 1m 30s: fixed",
    ]
    assert "test · at “Pytest” · log" in slack.posts[0].text.splitlines()[2:5]
    assert "It was broken for 3h" in slack.posts[1].text


def test_skipped_never_looks_like_failed(repo, subscribe, new_titles):
    subscribe("on:all")
    repo.run(job("build", 0, "skipped"), conclusion="skipped")

    assert new_titles() == ["⏭️ widgets · CI #1 was skipped after 0s"]


def test_a_new_subscription_does_not_replay_the_past_but_knows_it(repo, subscribe, new_titles):
    repo.series([[PASS], [FAIL], [FAIL]])
    repo.run(FAIL)
    confirmation = subscribe()
    assert (new_titles(), confirmation.data["messages_last_week"]) == ([], 1)

    repo.run(FAIL)
    repo.run(PASS)

    assert new_titles() == ["✅ widgets · CI #6 passed in 1m 0s: fixed"]


def test_a_workflow_that_broke_more_than_a_page_ago_is_still_fixed(repo, subscribe, new_titles):
    repo.run(FAIL, workflow="Nightly", at=int(time.time()) - 50 * DAY)
    repo.series([[PASS]] * 101, until=int(time.time()) - 40 * DAY)
    subscribe()
    repo.run(PASS, workflow="Nightly")

    assert new_titles() == ["✅ widgets · Nightly #2 passed in 1m 0s: fixed"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["main", "Docs"]),
        ("branch:release/*,fix", ["fix", "release"]),
        ("branch:!main,!release/*", ["fix"]),
        ("workflow:DOC*", ["Docs"]),
        ("workflow:!docs.yml", ["main"]),
        ("event:pull_request actor:!guest", ["fix"]),
        ("event:* actor:dependabot[bot]", ["dependabot"]),
    ],
)
def test_filters_choose_runs_and_none_means_work_on_the_default_branch(
    repo, slack, subscribe, new_titles, options, expected
):
    subscribe(f"on:all {options}")
    repo.run(title="main")
    repo.run(title="Docs tidied", workflow="Docs")
    repo.run(title="fix", branch="fix", event="pull_request")
    repo.run(title="release", branch="release/1")
    repo.run(title="fork", fork=True, event="pull_request", actor="guest")
    repo.run(title="comment", event="issue_comment")
    repo.run(title="dependabot", event="dynamic", actor="dependabot[bot]")
    new_titles()

    assert sorted(post.text.splitlines()[1].split()[0] for post in slack.posts) == sorted(expected)


def test_state_is_kept_apart_for_each_branch_and_workflow(repo, subscribe, new_titles):
    subscribe("branch:*")
    repo.run(FAIL)
    repo.run(PASS, branch="fix")
    repo.run(PASS, workflow="Docs")
    repo.run(PASS, event="schedule")
    repo.run(PASS, fork=True)

    assert new_titles() == ["❌ widgets · CI #1 failed after 1m 0s: broke main"]


def test_overlapping_subscriptions_make_one_message(repo, laptime, subscribe, new_titles):
    subscribe("on:all")
    subscribe("on:failures")
    laptime.ask("subscribe acme/*", IN_SLACK)
    repo.run(FAIL)

    assert len(new_titles()) == 1


def test_an_older_run_that_finishes_late_does_not_flip_the_state(repo, subscribe, new_titles):
    subscribe()
    slow = repo.run(status="in_progress")
    repo.run(PASS)
    assert new_titles() == []

    slow.finish(FAIL)
    assert new_titles() == []
    repo.run(FAIL)
    assert new_titles() == ["❌ widgets · CI #3 failed after 1m 0s: broke main"]


def test_both_attempts_are_reported_when_a_rerun_falls_between_two_polls(
    repo, slack, subscribe, new_titles
):
    subscribe()
    repo.run(FAIL, at=int(time.time()) - 200).rerun(PASS)

    assert new_titles() == [
        "❌ widgets · CI #1 failed after 1m 0s",
        "✅ widgets · CI #1 passed in 1m 0s: fixed",
    ]
    assert "Passed on attempt 2" in slack.posts[1].text


def test_a_timeout_is_called_likely_and_a_superseded_run_is_skipped(
    github, repo, subscribe, new_titles
):
    subscribe("on:all branch:*")
    now = int(time.time())
    repo.run(job("build", 1798, "cancelled"), branch="by-the-times")
    noted = repo.run(job("build", 437, "cancelled"), branch="by-the-note")
    github.notes[noted.jobs[0]["id"]] = ["The job has exceeded the maximum execution time of 7m0s"]
    repo.run(job("build", 1798, "cancelled"), branch="superseded")
    repo.run(branch="superseded", status="in_progress", at=now - 10)
    repo.run(job("build", 437, "cancelled"), branch="by-hand")

    assert sorted(new_titles()) == [
        "⏱️ widgets · CI #1 likely timed out after 29m 58s: broke by-the-times",
        "⏱️ widgets · CI #2 likely timed out after 7m 17s: broke by-the-note",
        "⏹️ widgets · CI #5 was cancelled after 7m 17s",
    ]


def test_mentions_are_for_failures_and_only_if_asked(repo, slack, discord, configure, start):
    configure('[people]\nAuthor = ["slack:U9", "discord:9"]')
    laptime = start()
    slack.command("subscribe acme/widgets on:all mention:<@U5|sam>,<!subteam^S6>,actor")
    slack.command("subscribe acme/widgets on:all", channel="C2")
    discord.command("subscribe acme/widgets on:all mention:<@5>,<@&6>,actor")
    repo.run(FAIL, title="@everyone <!here> <@5>")
    repo.run(PASS)
    laptime.notify()

    assert sorted((post.channel, post.pings) for post in (*slack.posts, *discord.posts)) == [
        ("101", []),
        ("101", ["<@&6>", "<@5>", "<@9>"]),
        ("C1", []),
        ("C1", ["<!subteam^S6>", "<@U5>", "<@U9>"]),
        ("C2", []),
        ("C2", []),
    ]


@pytest.mark.parametrize(("runs", "messages"), [(30, 30), (31, 1)])
def test_a_backlog_of_more_than_30_is_one_message(
    repo, slack, subscribe, new_titles, runs, messages
):
    subscribe("on:all")
    for number in range(runs):
        repo.run(FAIL if number == 9 else PASS)

    assert len(new_titles()) == messages
    assert (
        messages > 1
        or "30 passed, 1 failed, 1 broke a workflow, 1 fixed one" in slack.posts[0].text
    )


def test_an_organisation_takes_in_new_repositories_and_keeps_private_ones_out(
    github, repo, slack, laptime, new_titles
):
    laptime.ask("subscribe acme/* on:all", IN_SLACK)
    assert new_titles() == []

    github.repo("acme/young").run(title="Open")
    github.repo("acme/secret", "private").run(title="Hidden")
    laptime.poll(look_up=True)

    assert (len(new_titles()), "Open" in slack.posts[0].text) == (1, True)


def test_a_subscription_follows_a_rename(github, repo, slack, subscribe, new_titles):
    subscribe()
    github.rename(repo, "acme/gadgets")
    repo.run(FAIL)

    assert (len(new_titles()), "acme/gadgets" in slack.posts[0].text) == (1, True)


def test_a_slowdown_is_announced_once(repo, slack, subscribe, new_titles):
    times = noisy((600, 25), (900, 10))
    repo.series([[job("test", t)] for t in times[:25]])
    subscribe("on:slow")

    titles = []
    for began, seconds in enumerate(times[25:], start=int(time.time()) - 1000):
        repo.run(job("test", seconds), at=began)
        titles += new_titles() if len(repo.runs) > 32 else []

    assert titles == ["🐢 widgets · CI: 1 lasting slowdown"]
    assert ("since run #26" in slack.posts[0].text, "chart.png" in slack.posts[0].files) == (
        True,
        True,
    )


def test_a_forks_main_is_not_main(repo, subscribe, new_titles):
    subscribe("branch:main,release/*")
    repo.run(FAIL, fork=True, event="pull_request")
    assert new_titles() == []

    subscribe("event:pull_request")
    repo.run(fork=True, event="pull_request")
    repo.run(FAIL, fork=True, event="pull_request")
    assert new_titles()[-1] == "❌ widgets · CI #3 failed after 1m 0s: broke main (fork)"


def test_a_run_that_waited_weeks_for_approval_is_reported(repo, subscribe, new_titles):
    began = int(time.time()) - 20 * DAY
    run = repo.run(job("deploy", status="waiting"), at=began, status="waiting")
    subscribe("on:all")
    assert new_titles() == []

    run.finish(job("deploy", start=20 * DAY), at=began)

    assert len(new_titles()) == 1


def test_a_subscription_follows_a_recreated_repository(github, subscribe, new_titles, start):
    subscribe("on:all")
    again = github.repo("acme/widgets")
    laptime = start()
    laptime.poll()
    laptime.poll()

    again.run()
    laptime.poll()

    assert laptime.pending_count() == 1

"""`status`, `why` across repositories, and the parts of a digest that show the status."""

import pytest

from tests.fakes.github import failure
from tests.fakes.github_deployments import waiting
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import DAY, HOUR, ago, queued


def break_main(github, repo, test="test_login", age=HOUR, **more):
    repo.run(job("test"), at=ago(age + HOUR), **more)
    run = repo.run(job("test", 60, "failure"), at=ago(age), actor="alice", **more)
    github.logs.set(run, "test", pytest_output(test))
    return run


@pytest.fixture
def troubled(github, repo):
    repo.series(
        [[job("a")]] * 10, every=DAY, until=ago(9 * DAY), workflow="Nightly", event="schedule"
    )
    cron = "on: {schedule: [{cron: '0 3 * * *'}]}"
    github.files.put(repo, {".github/workflows/nightly.yml": cron})
    waiting(repo, "production", users=["carol"], at=ago(19 * HOUR))
    queued(repo, 2, 3 * HOUR, workflow="Train")
    return break_main(github, repo, workflow="Tests")


def titles(report):
    return [section.title for section in report.sections if section.rows]


def test_status_lists_each_kind_of_problem_most_urgent_first(troubled, laptime):
    report = laptime.ask("status acme/widgets")

    assert report.title == "❌ 1 broken, 1 stuck, 1 awaiting approval, 1 missed"
    assert titles(report) == [
        "Broken now",
        "Stuck",
        "Awaiting approval",
        "Missed schedules",
        "Running",
    ]
    data = report.data
    assert [(item["id"], item["suspects"]) for item in data["broken"]] == [(troubled.id, ["alice"])]
    assert [item["kind"] for item in data["stuck"]] == ["queued", "queued"]
    assert [item["reviewers"] for item in data["awaiting_approval"]] == [["carol"]]
    assert [item["workflow"] for item in data["missed"]] == ["Nightly"]
    assert [run["workflow"] for run in data["running"]] == ["Train"]


def test_status_is_one_line_if_all_is_well(github, repo, laptime):
    break_main(github, repo)
    repo.run(job("test"))
    repo.run(job("test", 60, "failure"), branch="topic", event="pull_request")
    repo.run(status="in_progress")

    text = laptime.text("status acme/widgets")

    assert text.strip() == "✅ Nothing needs attention in acme/widgets · 1 running"


@pytest.mark.parametrize("code", [403, 500])
def test_a_repository_that_fails_is_named_and_spoils_no_other(github, repo, laptime, code):
    broken = break_main(github, repo)
    github.repo("acme/other").run()
    github.interfere = lambda asked: failure(code) if "other/actions" in asked.path else None

    data = laptime.data("status acme/*")

    assert ([item["id"] for item in data["broken"]], data["unchecked"]) == (
        [broken.id],
        ["acme/other"],
    )
    repo.run(job("test"))
    assert "the check is incomplete" in laptime.ask("status acme/*").title


def test_status_and_why_use_the_channels_repository_or_else_its_subscriptions(
    github, repo, laptime
):
    other = github.repo("acme/other")
    break_main(github, repo, age=3 * HOUR)
    latest = break_main(github, other, age=2 * HOUR)
    unfollowed = repo.run(job("test", 60, "failure"), branch="topic")
    laptime.ask("subscribe acme/widgets,acme/other", IN_SLACK)

    def answers():
        broken = laptime.ask("status", IN_SLACK).data["broken"]
        return [item["repo"] for item in broken], laptime.ask("why", IN_SLACK).data["run"]["id"]

    assert answers() == (["acme/widgets", "acme/other"], latest.id)
    assert laptime.data("why acme/*")["run"]["id"] == unfollowed.id
    assert laptime.data("why acme/* branch:main")["run"]["id"] == latest.id
    laptime.ask("repo acme/widgets", IN_SLACK)
    assert answers() == (["acme/widgets"], unfollowed.id)


def test_status_of_many_polled_repositories_lists_no_runs_and_reads_no_log(github, slack, laptime):
    repos = [github.repo(f"acme/service-{number}") for number in range(9)]
    for repo in repos:
        repo.run(job("test"), at=ago(HOUR))
    laptime.ask("subscribe acme/*", IN_SLACK)
    laptime.notify()
    run = repos[0].run(job("test", 1, "failure"), at=ago(-1))
    github.logs.set(run, "test", pytest_output("test_login"))
    laptime.notify()
    before = len(github.log)

    text = laptime.text("status", IN_SLACK)

    assert "test_login" in text
    assert [asked.path for asked in github.log[before:] if "/runs" in asked.path] == []


def test_a_repeated_digest_does_not_diagnose_again(github, repo, laptime, monkeypatch):
    break_main(github, repo)
    first = laptime.data("digest acme/widgets")["broken"]
    monkeypatch.delattr("bot.features.failures.load_known.find_failures")

    assert "test_login" in first[0]["reason"]
    assert laptime.data("digest acme/widgets")["broken"] == first


def test_a_daily_digest_leads_with_the_status_and_a_monthly_one_omits_it(troubled, laptime):
    daily, monthly = (laptime.ask(f"digest acme/widgets {days}") for days in ("", "month:this"))

    assert titles(daily)[:5] == [
        "Broken now",
        "Stuck",
        "Awaiting approval",
        "Missed schedules",
        "Runs",
    ]
    assert "Broken now" not in titles(monthly)
    for data in daily.data, monthly.data:
        assert (len(data["broken"]), data["missed"][0]["workflow"]) == (1, "Nightly")


def test_a_daily_digest_has_its_times_behind_a_button(repo, chat, laptime):
    repo.run(job("compile"))

    reply = chat.command("digest acme/widgets")

    assert ("Nothing needs attention" in reply.text, "compile" in reply.text) == (True, False)
    assert "compile" in chat.click(reply, "Show all").text

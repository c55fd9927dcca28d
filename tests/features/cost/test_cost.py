"""Test the billable minutes and prices that `cost` reports."""

import time

import pytest

from tests.fakes.github import failure
from tests.fakes.github_world import job
from tests.real_data import serve_page

YESTERDAY = int(time.time()) - 86400
FAILS = job("test", 100, "failure")


def test_the_ci_page_is_127_billable_minutes(shared, repo, laptime):
    text = laptime.text(f"cost {serve_page(repo, shared, 'ci').link}")

    assert "Free: standard runners cost nothing in a public repository." in text
    assert "it would be $0.76\n127 billable minutes for 1h 35m 8s of work" in text


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Ubuntu-latest"], (2, 0.012, 0)),
        (["ubuntu-24.04-arm"], (2, 0.010, 0)),
        (["windows-2022"], (2, 0.020, 0)),
        (["macos-15"], (2, 0.124, 0)),
        (["macos-15-xlarge"], (2, 0.204, 0)),
        (["self-hosted", "ubuntu-latest"], (0, 0, 0)),
        (["depot-ubuntu-24.04"], (0, 0, 2)),
        (["Big-Runner"], (2, 1.0, 0)),
    ],
    ids=str,
)
def test_a_job_is_rounded_up_and_priced_by_its_whole_label(
    repo, configure, start, labels, expected
):
    configure("[prices]\nbig-runner = 0.5")

    data = start().data(f"cost {repo.run(job('a', 61, labels=labels)).link}")

    assert (data["billable_minutes"], data["usd"], data["unpriced_minutes"]) == expected


def test_carried_over_and_skipped_jobs_are_not_billed_and_private_runs_are_not_free(
    github, laptime
):
    repo = github.repo("acme/secret", "private")
    repo.run(job("a", 570), FAILS, job("c", 0, "skipped"), at=YESTERDAY).rerun(job("test", 60))

    report = laptime.text("cost acme/secret days:2")

    assert "13 billable minutes" in report
    assert ("re-runs" in report, "free" in report) == (True, False)


def test_the_cost_of_a_period_can_be_narrowed_and_can_span_repositories(github, repo, laptime):
    repo.run(job("a", 60))
    repo.run(job("a", 120), branch="fix")
    repo.run(job("a", 240), workflow="Docs")
    github.repo("acme/gadgets").run(job("a", 480))
    minutes = {
        "acme/widgets workflow:ci days:30": 3,
        "acme/widgets branch:main days:30": 5,
        "acme/* workflow:CI": 11,
        "acme/widgets, acme/gadgets": 15,
    }

    assert {text: laptime.data(f"cost {text}")["billable_minutes"] for text in minutes} == minutes


@pytest.mark.parametrize("command", ["cost", "flaky"])
def test_jobs_that_could_not_be_fetched_are_not_reported_as_none(github, repo, cli, command):
    repo.run()
    github.interfere = lambda request: failure(500) if "/jobs" in request.path else None

    code, out, err = cli(command, "acme/widgets", "--json")

    assert (code, out, "GitHub is having trouble" in err) == (1, "", True)


@pytest.mark.parametrize(
    ("path", "label", "minutes"),
    [
        ("dynamic/dependabot/dependabot-updates", "ubuntu-latest", 0),
        ("dynamic/pages/pages-build-deployment", "ubuntu-latest", 0),
        ("dynamic/dependabot/dependabot-updates", "macos-15-xlarge", 1),
        ("dynamic/github-code-scanning/codeql", "ubuntu-latest", 1),
    ],
)
def test_dependabot_and_pages_cost_nothing_on_standard_runners(repo, laptime, path, label, minutes):
    run = repo.run(job("run", labels=(label,)), event="dynamic", path=path)

    assert laptime.data(f"cost {run.link}")["billable_minutes"] == minutes
    assert laptime.data("cost acme/widgets")["billable_minutes"] == minutes
    for command in "digest acme/widgets", f"whatif {run.link} name:run time:1m":
        assert bool(laptime.data(command)["usd"]) == bool(minutes)

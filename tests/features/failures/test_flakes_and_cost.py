"""Test the detection of flaky jobs."""

import time

import pytest

from tests.fakes.github import failure
from tests.fakes.github_world import job
from tests.real_data import serve_page

YESTERDAY = int(time.time()) - 86400
FAILS = job("test", 100, "failure")


def flakes(laptime):
    return [
        (j["name"], j["flakes"], j["lost_seconds"])
        for j in laptime.data("flaky acme/widgets")["jobs"]
    ]


def test_a_failure_then_a_pass_is_a_flake_in_a_rerun_or_another_run(repo, laptime):
    repo.run(FAILS, at=YESTERDAY).rerun(job("test"))
    repo.run(FAILS, at=YESTERDAY, sha="a" * 40)
    repo.run(job("test"), sha="a" * 40)

    assert flakes(laptime) == [("test", 2, 200)]


def test_a_carried_over_failure_is_one_flake(repo, laptime):
    run = repo.run(FAILS, job("other"), at=YESTERDAY)
    run.rerun(job("other"), at=YESTERDAY + 1000).rerun(job("test"))

    assert flakes(laptime) == [("test", 1, 100)]


def test_fixes_cancellations_later_failures_and_same_named_jobs_are_not_flakes(repo, laptime):
    repo.series([[FAILS], [job("test")]])
    repo.run(job("test", 100, "cancelled"), at=YESTERDAY).rerun(job("test"))
    repo.run(job("test"), at=YESTERDAY).rerun(FAILS)
    repo.run(FAILS, job("test", start=200))
    repo.run(FAILS, at=YESTERDAY, sha="b" * 40)
    repo.run(job("test"), sha="b" * 40, workflow="Other")

    assert flakes(laptime) == []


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


def test_a_rerun_of_an_older_failure_is_noticed_by_the_next_command(repo, laptime):
    old = repo.run(job("test", 100, "failure"), at=int(time.time()) - 72_000)
    repo.series([[job("label", 5)]] * 130, every=400, workflow="Labeller")
    assert len(laptime.data("digest acme/widgets")["broken"]) == 1

    old.rerun(job("test", 100))

    assert laptime.data("digest acme/widgets")["broken"] == []
    assert [job["name"] for job in laptime.data("flaky acme/widgets")["jobs"]] == ["test"]

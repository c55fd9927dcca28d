import time

import pytest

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


def test_a_fix_a_cancellation_a_pass_then_a_failure_and_a_namesake_are_no_flakes(repo, laptime):
    repo.series([[FAILS], [job("test")]])
    repo.run(job("test", 100, "cancelled"), at=YESTERDAY).rerun(job("test"))
    repo.run(job("test"), at=YESTERDAY).rerun(FAILS)
    repo.run(FAILS, job("test", start=200))
    repo.run(FAILS, at=YESTERDAY, sha="b" * 40)
    repo.run(job("test"), sha="b" * 40, workflow="Other")

    assert flakes(laptime) == []


def test_the_ci_page_is_127_billable_minutes(shared, repo, laptime):
    text = laptime.text(f"cost {serve_page(repo, shared, 'ci').link}")

    assert "$0.76 at list price: 127 billable minutes for 1h 35m 8s of work" in text
    assert "Standard runners are free in public repositories; the figure is list price." in text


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


def test_copies_and_skipped_jobs_are_not_billed_and_a_private_repository_is_not_called_free(
    github, laptime
):
    repo = github.repo("acme/secret", "private")
    repo.run(job("a", 570), FAILS, job("c", 0, "skipped"), at=YESTERDAY).rerun(job("test", 60))

    report = laptime.text("cost acme/secret days:2")

    assert "13 billable minutes" in report
    assert ("re-runs" in report, "free" in report) == (True, False)

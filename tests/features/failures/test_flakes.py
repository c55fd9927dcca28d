"""Test the detection of flaky jobs."""

import time

from tests.fakes.github_world import job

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


def test_a_rerun_of_an_older_failure_is_noticed_by_the_next_command(repo, laptime):
    old = repo.run(job("test", 100, "failure"), at=int(time.time()) - 72_000)
    repo.series([[job("label", 5)]] * 130, every=400, workflow="Labeller")
    assert len(laptime.data("digest acme/widgets")["broken"]) == 1

    old.rerun(job("test", 100))

    assert laptime.data("digest acme/widgets")["broken"] == []
    assert [job["name"] for job in laptime.data("flaky acme/widgets")["jobs"]] == ["test"]

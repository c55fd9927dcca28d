"""Test jobs with the same name, gate jobs, and jobs and steps that never ran."""

import time

import pytest

from tests.fakes.github_world import job

YESTERDAY = int(time.time()) - 86400
NO_RUNNER = {"runner_name": None, "runner_id": None, "steps": [], "labels": []}
FAILS = job("check", 100, "failure")


def flakes(laptime):
    return [(job["name"], job["flakes"]) for job in laptime.data("flaky acme/widgets")["jobs"]]


def test_a_same_named_job_that_always_fails_is_not_a_flake_and_one_that_recovers_is(repo, laptime):
    repo.run(job("check"), FAILS, at=YESTERDAY).rerun(job("check"), FAILS)
    assert flakes(laptime) == []

    repo.run(job("check"), FAILS, at=YESTERDAY).rerun(job("check"), job("check"))
    assert flakes(laptime) == [("check", 1)]


@pytest.mark.parametrize("others", [[job("check", 20, "failure")], []], ids=["failed", "gone"])
def test_jobs_with_the_same_name_are_compared_only_if_all_passed_in_both(repo, laptime, others):
    repo.run(job("check", 100), job("check", 600), at=YESTERDAY)
    run = repo.run(job("check", 100), *others)

    assert laptime.data(f"run {run.link}")["change_seconds"] is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("issue_comment", "issue_comment"),
        ("workflow_run", "workflow_run"),
        ("repository_dispatch", "repository_dispatch"),
        ("pull_request", "push"),
    ],
)
def test_unrelated_runs_that_share_a_commit_show_no_flake(repo, laptime, first, second):
    repo.run(FAILS, event=first, sha="a" * 40, at=YESTERDAY)
    repo.run(job("check"), event=second, sha="a" * 40)

    assert flakes(laptime) == []


def test_a_gate_job_does_not_count_as_a_second_flake(repo, laptime):
    run = repo.run(FAILS, job("all green", 3, "failure", start=105), at=YESTERDAY)
    run.rerun(job("check"), job("all green", 3, start=65))
    stopped = job("check", 100, "cancelled"), job("all green", 3, "failure", start=105)
    repo.run(*stopped, at=YESTERDAY + 9000)

    assert flakes(laptime) == [("check", 1)]


@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_a_test_report_two_days_on_is_not_part_of_the_run(repo, laptime, conclusion):
    report = job("Test results", 0, conclusion, 2 * 86400, 2 * 86400, raw=NO_RUNNER)
    run = repo.run(job("test", 300), report, conclusion="success")

    found = laptime.data(f"run {run.link}")

    assert (found["elapsed_seconds"], found["failures"]) == (300, [])
    assert laptime.data("digest acme/widgets")["runs"] == 0


def test_a_step_that_is_dated_to_the_year_one_has_no_time(repo, laptime):
    run = repo.run(job("test", 60, steps={"Skipped": 0, "Test": 60}))
    run.jobs[0]["steps"][0] |= {"started_at": "0001-01-01T00:00:00Z", "conclusion": "skipped"}

    (slowest,) = laptime.data(f"slowest {run.link}")["slowest"]

    assert [step["seconds"] for step in slowest["steps"]] == [None, 60]


@pytest.mark.parametrize(
    ("rows", "status", "words"),
    [
        ([job("deploy (eu)", 0, "skipped")], "completed", "skipped"),
        ([job("deploy", 0, "skipped")], "completed", "skipped"),
        ([job("deploy (${{ matrix.zone }})", 0, "skipped")], "completed", "skipped"),
        ([job("deploy (eu)", status="queued")], "in_progress", "queued"),
        ([job("deploy (eu)", status="waiting")], "waiting", "awaiting approval"),
        ([], "in_progress", "not started"),
    ],
)
def test_a_job_that_did_not_run_is_labelled_with_its_status(repo, laptime, rows, status, words):
    earlier = repo.run(job("build"), job("deploy (eu)"), at=YESTERDAY)
    run = repo.run(job("build"), *rows, status=status)

    assert f"Not counted: 1 {words} here" in laptime.text(f"run {run.link}")
    for pair in (run, earlier), (earlier, run):
        jobs = laptime.data(f"compare {pair[0].link} {pair[1].link}")["jobs"]
        assert [job["verdict"] for job in jobs] == ["unknown", "not_comparable"]


def test_a_wait_for_approval_is_not_a_wait_for_a_runner(repo, laptime):
    run = repo.run(job("deploy", status="waiting"), status="waiting", at=YESTERDAY)
    laptime.ask(f"jobs {run.link}")
    held = run.jobs[0]["id"]
    run.finish(job("deploy", start=7200), at=YESTERDAY).jobs[0]["id"] = held

    assert laptime.data(f"jobs {run.link}")["jobs"][0]["queued_seconds"] is None

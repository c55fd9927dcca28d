"""Which artifact of a re-run replaces which, and which tests that makes flaky."""

from bot.model.durations import HOUR
from tests.fakes.github_artifacts import junit
from tests.fakes.github_world import job

LINUX, WINDOWS = "test (linux)", "test (windows)"


def results(laptime, run):
    return sorted(test["result"] for test in laptime.data(f"tests {run.link}")["tests"])


def history(laptime):
    (test,) = laptime.data("tests acme/widgets")["tests"]
    return test["runs"], test["failures"], test["flakes"]


def test_only_the_leg_that_failed_is_flaky_in_an_artifact_with_several(
    github, repo, clock, laptime
):
    run = repo.run(job("test", 90, "failure"), at=int(clock()) - HOUR)
    github.artifacts.add(run, "junit", {"1.xml": junit({"a": "failed"}), "2.xml": junit({"a": 2})})
    run.rerun(job("test"))
    github.artifacts.add(run, "junit", {"1.xml": junit({"a": 3}), "2.xml": junit({"a": 4})})

    assert results(laptime, run) == ["flaky", "passed"]
    assert history(laptime) == (2, 0, 1)


def test_a_merged_artifact_keeps_the_leg_that_was_not_rerun(github, repo, clock, laptime):
    windows = {"windows.xml": junit({"a": 2})}
    jobs = job(LINUX, 60, "failure"), job(WINDOWS), job("merge", 20, start=70)
    run = repo.run(*jobs, at=int(clock()) - HOUR)
    github.artifacts.add(run, "junit", windows | {"linux.xml": junit({"a": "failed"})}, "merge")
    run.rerun(job(LINUX), job("merge", 20, start=70))
    github.artifacts.add(run, "junit", windows | {"linux.xml": junit({"a": 3})}, "merge")

    assert results(laptime, run) == ["flaky", "passed"]


def test_a_pass_in_another_artifact_of_the_job_is_no_flake(github, repo, clock, laptime):
    run = repo.run(job("test", 90, "failure"), at=int(clock()) - HOUR)
    github.artifacts.add(run, "junit-sqlite", junit({"a": 1}))
    github.artifacts.add(run, "junit-postgres", junit({"a": "failed"}))
    run.rerun(job("test", 90, "failure"))
    github.artifacts.add(run, "junit-sqlite", junit({"a": 2}))

    assert results(laptime, run) == ["failed", "passed"]
    assert history(laptime) == (2, 1, 0)


def test_a_name_that_ends_in_the_attempt_matches_when_the_job_is_unknown(
    github, repo, clock, laptime
):
    jobs = job(LINUX, 90, "failure"), job(WINDOWS, 90, "failure")
    run = repo.run(*jobs, at=int(clock()) - HOUR)
    github.artifacts.add(run, f"junit-0-{run.id}-1", junit({"a": "failed"}))
    run.rerun(job(LINUX), job(WINDOWS))
    github.artifacts.add(run, f"junit-0-{run.id}-2", junit({"a": 1}))

    assert results(laptime, run) == ["flaky"]


def test_the_next_shard_is_not_taken_for_the_next_attempt(github, repo, clock, laptime):
    jobs = job(LINUX, 90, "failure"), job(WINDOWS, 90, "failure")
    run = repo.run(*jobs, at=int(clock()) - HOUR)
    github.artifacts.add(run, "junit-1", junit({"a": "failed"}))
    run.rerun(job(LINUX, 90, "failure"), job(WINDOWS))
    github.artifacts.add(run, "junit-2", junit({"a": 1}))

    assert results(laptime, run) == ["failed", "passed"]

"""`pulls` and the digest's time to green, through the fake GitHub."""

from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.live_runs import HOUR, ago

PULL = {"event": "pull_request", "branch": "topic"}


def test_pulls_measures_the_time_to_green_and_the_digest_has_its_median(repo, laptime):
    began = ago(5 * HOUR)
    repo.run(job("test", 300, start=20), at=began, **PULL)
    flaked = repo.run(job("test", 100, "failure", start=10), at=began, **PULL)
    flaked.rerun(job("test", 300, start=30), at=began + 710)
    repo.run(job("test", 60), at=began, sha="b" * 40, **PULL)
    repo.run(at=began, sha="b" * 40, workflow="Slow", status="in_progress", **PULL)
    repo.run(at=began)

    report = laptime.ask("pulls acme/widgets days:2 csv:yes")

    assert report.title.startswith("A push typically goes green in 11m")
    expected = {
        "pushes": 3,
        "green": 2,
        "median_seconds_to_green": 680,
        "p90_seconds_to_green": 1040,
        "first_try_rate": 0.5,
        "seconds": {"running": 700, "waiting_for_runner": 60, "waiting_for_rerun": 600, "other": 0},
        "merge_queue": {"entries": 0, "ejected": 0, "ejections": []},
    }
    assert {key: report.data[key] for key in expected} == expected
    assert ",3,2,680,1040,0.5,700,60,600,0" in report.attachment.text
    assert max((day.passed, day.failed, day.seconds) for day in report.chart.days) == (2, 1, 680)
    assert laptime.data("digest acme/widgets")["median_seconds_to_green"] == 680


def test_pulls_counts_merge_queue_entries_and_diagnoses_their_failures(github, repo, laptime):
    def entry(number, result, **more):
        branch, sha = f"gh-readonly-queue/main/pr-{number}-{'f' * 40}", str(number) * 40
        queued = {"event": "merge_group", "branch": branch, "sha": sha, "at": ago(HOUR)}
        return repo.run(job("test", 60, result), **queued, **more)

    repo.run(job("test"), at=ago(2 * HOUR))
    entry(1, "success")
    entry(2, "success", workflow="Lint")
    failed = entry(2, "failure")
    github.logs.set(failed, "test", pytest_output("test_login"))

    report = laptime.ask("pulls acme/widgets")

    queue = report.data["merge_queue"]
    (ejection,) = queue["ejections"]
    assert (report.data["pushes"], queue["entries"], queue["ejected"]) == (0, 2, 1)
    assert (ejection["pr"], ejection["run_id"], ejection["diagnosis"]) == (2, failed.id, "new")
    assert "test_login" in ejection["reason"]

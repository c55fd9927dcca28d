"""Builds the demo's made-up repository, with a speed-up, a failure and a run in progress."""

import random
from datetime import datetime
from importlib import resources

from bot.cli.demo.samples import TITLES, Json, Sample, SampleRun, job_payload, run_payload
from bot.cli.demo.test_reports import TEST_STEP, UPLOAD_STEP
from bot.github.payloads import iso_timestamp
from bot.model.durations import HOUR, MINUTE

REPO_NAME = "sample/api"
PULL_REQUEST = 900
SPED_UP, BROKE, INHERITED, RUNNING = 578, 605, 606, 607
"""The numbers of the notable runs. Before SPED_UP, the tests waited for the lint job."""

_FIRST_RUN_NUMBER = 546
_FLAKY_RUNS = (583, 592, 598)
"""In these runs of pull requests, the first shard failed and then passed on a re-run."""
_INSTALL_SECONDS = 270
_SHARD_SECONDS = (480, 450, 1200, 510)


def build_story(index: int, now: int) -> Sample:
    repo = {"id": index, "full_name": REPO_NAME, "private": True, "default_branch": "main"}
    sample = Sample(repo, {"id": index, "name": "CI", "path": ".github/workflows/ci.yml"}, [])
    workflow = resources.files("bot.cli.demo").joinpath("api.yml").read_text("utf-8")
    rng, browser_free = random.Random(index), 0
    for number in range(_FIRST_RUN_NUMBER, RUNNING + 1):
        created = _created_at(number, now)
        payload = run_payload(sample, number, created, rng.choice(TITLES)) | _trigger_fields(number)
        jobs = _hosted_jobs(number, created, rng)
        # There is one runner with a browser.
        start = max(created + 5, browser_free)
        browser_free = start + _jitter(540, rng)
        steps = {"Run the browser tests": browser_free - start}
        jobs.append(job_payload("e2e", created, start, steps, ["self-hosted", "browser"]))
        run = _run_as_of(now, payload, jobs)
        sample.runs.append(_with_rerun(run) if number in _FLAKY_RUNS else run)
        waits = "  test:\n    needs: lint\n" if number < SPED_UP else "  test:\n"
        sample.files[payload["head_sha"]] = workflow.replace("  test:\n", waits).encode()
    sample.files["main"] = workflow.encode()
    sample.pulls[PULL_REQUEST] = sample.runs[INHERITED - _FIRST_RUN_NUMBER].attempts[0]
    return sample


def _created_at(number: int, now: int) -> int:
    """Return a run's creation time. Runs come in bursts: two PR pushes, then a merge."""
    if number > BROKE:
        return now - (HOUR if number == INHERITED else 14 * MINUTE)
    burst, place = divmod(BROKE - number, 3)
    return now - 3 * HOUR - burst * 14 * HOUR - place * 3 * MINUTE


def _trigger_fields(number: int) -> Json:
    burst, place = divmod(BROKE - number, 3)
    titles = {
        SPED_UP: "Start the tests without waiting for lint",
        BROKE: "Drop the old parser",
        INHERITED: "Add a search box",
    }
    title = {"display_title": titles[number]} if number in titles else {}
    if not place:
        return title
    branch = f"change-{burst}" if burst >= 0 else f"change-{number}"
    return title | {"event": "pull_request", "head_branch": branch}


def _hosted_jobs(number: int, created: int, rng: random.Random) -> list[Json]:
    def job(name: str, ready: int, step: str, seconds: int, result: str = "success") -> Json:
        steps = {
            "Set up job": 3,
            "Install": _jitter(_INSTALL_SECONDS, rng),
            step: _jitter(seconds, rng),
        }
        return job_payload(name, ready, ready + 5, steps, ["ubuntu-latest"], result)

    lint = job("lint", created, "Lint", 200)
    ready = created + (8 * MINUTE + 30 if number < SPED_UP else 0)
    results = ["success"] * len(_SHARD_SECONDS)
    results[0] = "failure" if number in _FLAKY_RUNS else "success"
    results[2] = "failure" if number in (BROKE, INHERITED) else "success"
    shards = enumerate(zip(_SHARD_SECONDS, results, strict=True), start=1)
    tests = (job(f"test ({n})", ready, TEST_STEP, *shard) for n, shard in shards)
    return [lint, *map(_with_upload, tests)]


def _with_upload(job: Json) -> Json:
    times = dict.fromkeys(("started_at", "completed_at"), job["completed_at"])
    step = {"number": len(job["steps"]) + 1, "name": UPLOAD_STEP, "conclusion": "success", **times}
    return job | {"steps": [*job["steps"], step]}


def _with_rerun(run: SampleRun) -> SampleRun:
    """Add an attempt in which the first shard passes, and the other jobs are carried over."""
    (first,) = run.attempts
    ready = int(datetime.fromisoformat(first["updated_at"]).timestamp()) + 10 * MINUTE
    steps = {"Set up job": 3, "Install": _INSTALL_SECONDS, TEST_STEP: _SHARD_SECONDS[0]}
    passed = _with_upload(job_payload("test (1)", ready, ready + 5, steps, ["ubuntu-latest"]))
    jobs = [
        (passed if job["conclusion"] == "failure" else job)
        | {"id": job["id"] + len(run.jobs), "run_attempt": 2}
        for job in run.jobs
    ]
    times = {"run_started_at": iso_timestamp(ready), "updated_at": passed["completed_at"]}
    second = first | times | {"run_attempt": 2, "conclusion": "success"}
    return SampleRun([first, second], [*run.jobs, *jobs])


def _run_as_of(now: int, payload: Json, jobs: list[Json]) -> SampleRun:
    """Build a run as it looks at `now`: jobs that end later are still in progress."""
    in_progress: Json = {
        "status": "in_progress",
        "conclusion": None,
        "completed_at": None,
        "steps": [],
    }
    rows: list[Json] = []
    for place, job in enumerate(jobs):
        ids = {"id": payload["id"] * 1000 + place, "run_attempt": 1}
        rows.append(job | ids | (in_progress if job["completed_at"] > iso_timestamp(now) else {}))
    results = {row["conclusion"] for row in rows}
    ending = {
        "run_attempt": 1,
        "run_started_at": payload["created_at"],
        "updated_at": min(iso_timestamp(now), max(job["completed_at"] for job in jobs)),
        "status": "in_progress" if None in results else "completed",
        "conclusion": None if None in results else min(results),
    }
    return SampleRun([payload | ending], rows)


def _jitter(seconds: int, rng: random.Random) -> int:
    return round(seconds * rng.uniform(0.94, 1.06))

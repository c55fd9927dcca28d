"""Sample runs, as GitHub would describe them.

Each repository's latest run has the job names and times of a real Usage page. Its timestamps,
steps and results, and all the runs before it, are made up.
"""

import csv
import hashlib
import random
from importlib import resources
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from bot.github.payloads import iso_timestamp
from bot.model.durations import HOUR

Json = dict[str, Any]

SERVER_URL = "https://github.example"
_EARLIER_RUNS = 29
_RUN_INTERVAL_SECONDS = 5 * HOUR
TITLES = (
    "Tidy the imports",
    "Add a test",
    "Update dependencies",
    "Fix a typo",
    "Handle empty input",
)


class _JobRow(Struct, frozen=True):
    repo: str
    attempt: int
    stage: int
    """A job waits for every job of the stage before."""
    name: str
    seconds: int
    result: str


class SampleRun(Struct, frozen=True):
    attempts: list[Json]
    jobs: list[Json]


class Sample(Struct, frozen=True):
    repo: Json
    workflow: Json
    runs: list[SampleRun]
    """The runs, oldest first."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The workflow's file, by commit or branch."""
    pulls: dict[int, Json] = field(default_factory=dict)
    """The latest run of each pull request."""


def build_samples(now: int) -> dict[str, Sample]:
    text = resources.files("bot.cli.demo").joinpath("latest_runs.csv").read_text("utf-8")
    rows = [
        _JobRow(repo, int(attempt), int(stage), name, int(seconds), result)
        for repo, attempt, stage, name, seconds, result in list(csv.reader(text.splitlines()))[1:]
    ]
    workflows = {
        "wheels": "wheels",
        "julia": "Test",
        "python": "CI",
        "cuda": "CUDA",
        "examples": "Examples",
    }
    return {
        f"sample/{name}": _build_sample(index, workflows[name], list(latest), now)
        for index, (name, latest) in enumerate(groupby(rows, attrgetter("repo")), start=1)
    }


def _build_sample(index: int, workflow: str, latest: list[_JobRow], now: int) -> Sample:
    name = f"sample/{latest[0].repo}"
    repo = {"id": index, "full_name": name, "private": False, "default_branch": "main"}
    path = f".github/workflows/{workflow.lower()}.yml"
    sample = Sample(repo, {"id": index, "name": workflow, "path": path}, [])
    rng = random.Random(index)
    for age in range(_EARLIER_RUNS, -1, -1):
        rows = _earlier_run_rows(latest, age, rng) if age else latest
        sample.runs.append(
            _build_run(sample, 162 - age, rows, now - 3 * HOUR - age * _RUN_INTERVAL_SECONDS, rng)
        )
    return sample


def _earlier_run_rows(latest: list[_JobRow], age: int, rng: random.Random) -> list[_JobRow]:
    """Make an earlier run's jobs by varying the latest, adding a slowdown, a failure or a flake."""
    final = {row.name: row for row in latest if row.seconds}
    rows = [
        replace(row, attempt=1, result="success", seconds=round(row.seconds * rng.gauss(1, 0.04)))
        for row in sorted(final.values(), key=lambda row: -row.seconds)
    ]
    slowest, second, *rest = rows
    failed = replace(second, result="failure", seconds=second.seconds * 2 // 3)
    if slowest.repo == "wheels" and age >= 8:
        return [replace(slowest, seconds=slowest.seconds * 3 // 4), second, *rest]
    if slowest.repo == "python" and age == 1:
        return [slowest, failed, *rest]
    if slowest.repo == "julia" and age in (2, 11):
        copies = [replace(row, attempt=2, result="copied") for row in (slowest, *rest)]
        return [slowest, failed, *rest, *copies, replace(second, attempt=2)]
    return rows


def _build_run(
    sample: Sample, number: int, rows: list[_JobRow], created: int, rng: random.Random
) -> SampleRun:
    run, clock = SampleRun([], []), created
    payload = run_payload(sample, number, created, rng.choice(TITLES))
    in_order = sorted(rows, key=attrgetter("attempt", "stage"))
    for attempt, attempt_rows in groupby(in_order, attrgetter("attempt")):
        began, failed = clock, False
        for _, stage in groupby(attempt_rows, attrgetter("stage")):
            ready = clock
            for row in stage:
                start = ready + rng.randint(2, 40)
                earlier = [job for job in run.jobs if job["name"] == row.name]
                job = earlier[-1] if row.result == "copied" else _build_job(row, ready, start)
                ids = {"id": payload["id"] * 1000 + len(run.jobs), "run_attempt": attempt}
                run.jobs.append(job | ids)
                if row.result != "copied":
                    clock = max(clock, start + row.seconds)
                failed |= row.result == "failure"
        times = {"run_started_at": iso_timestamp(began), "updated_at": iso_timestamp(clock)}
        ending = {"run_attempt": attempt, "conclusion": "failure" if failed else "success"}
        run.attempts.append(payload | times | ending)
        clock += 300
    return run


def _build_job(row: _JobRow, created: int, start: int) -> Json:
    set_up, ready = row.seconds // 50, min(row.seconds // 4, 150)
    work = "Build" if row.repo == "wheels" else "Run the tests"
    steps = {
        "Set up job": set_up,
        "Install dependencies": ready - set_up,
        work: row.seconds - ready,
    }
    hosted = "windows-2019" if "windows" in row.name else "ubuntu-latest"
    labels = ["self-hosted", "gpu"] if row.repo in ("cuda", "examples") else [hosted]
    return job_payload(row.name, created, start, steps, labels, row.result)


def run_payload(sample: Sample, number: int, created: int, title: str) -> Json:
    """Build GitHub's JSON for a run started by a push to the default branch."""
    run_id = sample.repo["id"] * 10_000_000 + number
    return {
        "id": run_id,
        "run_number": number,
        "workflow_id": sample.workflow["id"],
        "name": sample.workflow["name"],
        "path": sample.workflow["path"],
        "display_title": title,
        "repository": sample.repo,
        "head_repository": sample.repo,
        "head_branch": "main",
        "head_sha": hashlib.sha256(str(run_id).encode()).hexdigest()[:40],
        "actor": {"login": "sample-user"},
        "event": "push",
        "status": "completed",
        "html_url": f"{SERVER_URL}/{sample.repo['full_name']}/actions/runs/{run_id}",
        "created_at": iso_timestamp(created),
    }


def job_payload(
    name: str,
    created: int,
    start: int,
    steps: dict[str, int],
    labels: list[str],
    result: str = "success",
) -> Json:
    """Build GitHub's JSON for a finished job from its step durations.

    The last step has the job's result, and the others succeed.
    """
    ran = result != "skipped"
    edges = list(accumulate(steps.values(), initial=start))
    rows = [
        {
            "number": number,
            "name": step,
            "conclusion": result if number == len(steps) else "success",
            "started_at": iso_timestamp(edges[number - 1]),
            "completed_at": iso_timestamp(edges[number]),
        }
        for number, step in enumerate(steps, start=1)
    ]
    return {
        "name": name,
        "status": "completed",
        "conclusion": result,
        "created_at": iso_timestamp(created),
        "started_at": iso_timestamp(start),
        "completed_at": iso_timestamp(edges[-1]),
        "runner_name": "sample runner" if ran else None,
        "labels": labels,
        "steps": rows if ran else [],
    }

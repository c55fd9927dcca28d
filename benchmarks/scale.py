"""How time and memory follow the size of the question, and of the cache."""

import asyncio
import gc
import os
import random
import time
import tracemalloc
from contextlib import closing
from unittest import mock

from benchmarks.testbed import Row, matrix_jobs, median
from bot.github.decoding import decode, encode
from bot.github.payloads import WorkflowRun
from bot.model.durations import DAY
from bot.model.job import Job, Step
from bot.report.charts.drawing import draw
from bot.store.cache import Cache
from tests.fakes import github_shapes as shapes
from tests.harness import IN_SLACK, InProcess

_JOBS_A_RUN = 50


def fill_cache(testbed, name, runs_a_week, weeks, steps_a_job=0):
    """Give a repository a history of finished runs, all in the cache, and 90 days on GitHub."""
    repo, rng, now = testbed.github.repo(name), random.Random(1), int(time.time())
    names = [spec.name for spec in matrix_jobs(_JOBS_A_RUN, 1)]

    def row(name, began):
        result = "failure" if rng.random() < 0.002 else "success"
        times = began, began + 5, began + rng.randint(500, 700), now
        steps = tuple(
            Step(n + 1, f"Run step {n}", "success", 30, began + 5 + n * 30)
            for n in range(steps_a_job)
        )
        labels = ("ubuntu-latest",)
        return Job(next(repo.ids), name, 1, "completed", result, *times, True, labels, steps=steps)

    async def fill():
        cache = Cache(testbed.directory / "data", testbed.github.host, time.time)
        for n in reversed(range(runs_a_week * weeks)):
            began = now - 900 - n * 7 * DAY // runs_a_week
            made = repo.run(empty=True, at=began, sha=f"{n // 2:040}", workflow=f"CI {n // 2 % 4}")
            made.attempts[-1]["updated_at"] = shapes.iso(began + 700)
            facts = decode(encode(shapes.run(repo.api, repo, made.facts)), WorkflowRun)
            await cache.runs.save(facts.to_run(now), [row(name, began) for name in names])
            if began < now - 90 * DAY:
                repo.runs.pop()
        await cache.database.close()

    asyncio.run(fill())
    return repo


def large_cache(testbed):
    def questions(repo):
        return {
            f"digest {repo.name} days:7": "400 runs",
            f"trend {repo.name}": "30 runs",
            f"flaky {repo.name} days:7": "flak",
        }

    def measure(repo):
        serve, asked = testbed.serve(), questions(repo)
        first = [testbed.ask(*question) for question in asked.items()]
        later = [median(testbed.ask(*question) for _ in range(5)) for question in asked.items()]
        serve.terminate()
        return zip(asked, first, later, strict=True)

    small = list(measure(fill_cache(testbed, "acme/young", 400, 3)))
    large = list(measure(fill_cache(testbed, "acme/old", 400, 50)))
    for (text, _, later), (*_, young) in zip(large, small, strict=True):
        whole = median(testbed.laptime(*text.split()) for _ in range(3))
        yield Row(
            f"`/ci {text.split()[0]}`, 20,000 jobs a week, 1,060,000 cached",
            f"{later}; {young.seconds * 1000:,.0f} ms with 60,000 cached; "
            f"{whole.seconds * 1000:,.0f} ms as a whole process",
            "1 s",
            later.seconds < 1,
        )
    firsts = "the first period asked for in an hour", "the first chart of a process"
    for (text, first, _), which in zip(large, firsts, strict=False):
        yield Row(f"`/ci {text.split()[0]}` as {which}", first, "1 s", first.seconds < 1)
    size = (testbed.directory / "data" / "history.db").stat().st_size
    yield Row("That cache, which has no steps", f"{size / 10**6:.0f} MB")


def growth(testbed):
    testbed.github.latency = 0
    links = [
        testbed.github.repo(f"acme/jobs-{size}").series(matrix_jobs(size, 5, n) for n in range(7))[
            -1
        ]
        for size in (250, 2500)
    ]
    repos = [fill_cache(testbed, f"acme/runs-{size}", size, 3) for size in (40, 400)]
    cases = {
        "250 to 2,500 jobs in a run": (
            ("compare", "run", "jobs", "slowest", "matrix", "timeline", "cost"),
            [run.link for run in links],
        ),
        "2,000 to 20,000 jobs in a period": (
            ("digest", "flaky", "cost"),
            [f"{repo.name} days:7" for repo in repos],
        ),
    }
    alone = {key: value for key, value in testbed.environment.items() if "_TOKEN" not in key}
    alone["GITHUB_TOKEN"] = testbed.environment["GITHUB_TOKEN"]
    with mock.patch.dict(os.environ, alone, clear=True), closing(InProcess()) as laptime:
        # Keep the fake's objects out of garbage collection, which would count as Laptime's time.
        gc.freeze()
        for work, (verbs, subjects) in cases.items():
            times, sizes = {}, {}
            for verb in verbs:
                small, large = (_cost_of(laptime, f"{verb} {subject}") for subject in subjects)
                times[verb], sizes[verb] = large[0] / small[0], large[1] / small[1]
            slowest, largest = max(times, key=times.get), max(sizes, key=sizes.get)
            yield Row(
                f"From {work}, the worst of {len(verbs)} commands",
                f"{times[slowest]:.1f}× the time (`{slowest}`), "
                f"{sizes[largest]:.1f}× the memory (`{largest}`)",
                "12×",
                max(times[slowest], sizes[largest]) <= 12,
            )


def _cost_of(laptime, text):
    """Return the best of five times to answer from the cache, and the memory at the peak."""

    def answer():
        began = time.monotonic()
        if chart := laptime.ask(text, IN_SLACK).chart:
            draw(chart, None)
        return time.monotonic() - began

    seconds = min(answer() for _ in range(5))
    tracemalloc.start()
    answer()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak

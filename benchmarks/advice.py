"""Benchmarks of `whatif` on a large run and `advise` on two weeks of runs, at two sizes."""

import asyncio
import random
import time

from benchmarks.testbed import Row, matrix_jobs, median
from bot.github.decoding import decode, encode
from bot.github.payloads import WorkflowRun
from bot.model.durations import DAY
from bot.model.job import Job, Step
from bot.store.cache import Cache
from tests.fakes import github_shapes as shapes

_JOBS_A_RUN = 50
_STEPS = ("Set up job", "Run actions/checkout@v5", "Run npm ci", *(f"Step {n}" for n in range(12)))
_FILE = """
    on: [push, pull_request]
    jobs:
      test:
        runs-on: ${{ matrix.os }}
        strategy:
          matrix: ${{ fromJSON(vars.MATRIX) }}
        steps:
          - uses: actions/checkout@v5
          - run: npm ci
          - run: npm test
"""


def _repo(testbed, name):
    repo = testbed.github.repo(name)
    testbed.github.files.put(repo, {".github/workflows/ci.yml": _FILE})
    return repo


def _two_weeks_of_runs(testbed, jobs):
    """Cache this many finished jobs, of 15 steps each, over the last 13 days."""
    repo, rng, now = _repo(testbed, f"acme/advise-{jobs}"), random.Random(1), int(time.time())
    names, runs = [spec.name for spec in matrix_jobs(_JOBS_A_RUN, 1)], jobs // _JOBS_A_RUN

    def row(name, began):
        steps = (Step(n, step, "success", rng.randint(20, 60)) for n, step in enumerate(_STEPS))
        steps = tuple(steps)
        times = began, began + 5, began + 5 + sum(step.seconds for step in steps), now
        facts = next(repo.ids), name, 1, "completed", "success", *times, True, ("ubuntu-latest",)
        return Job(*facts, steps=steps)

    async def fill():
        cache = Cache(testbed.directory / "data", testbed.github.host, time.time)
        for n in reversed(range(runs)):
            began = now - 1000 - n * 13 * DAY // runs
            made = repo.run(empty=True, at=began, event="pull_request", branch=f"fix-{n // 4}")
            made.attempts[-1]["updated_at"] = shapes.iso(began + 900)
            facts = decode(encode(shapes.run(repo.api, repo, made.facts)), WorkflowRun)
            await cache.runs.save(facts.to_run(now), [row(name, began) for name in names])
        await cache.database.close()

    asyncio.run(fill())
    return f"advise {repo.name}"


def _large_run(testbed, jobs):
    return (
        f"whatif {_repo(testbed, f'acme/whatif-{jobs}').run(*matrix_jobs(jobs)).link} test split:2"
    )


def advice(testbed):
    cases = (
        ("`/ci whatif`, with its chart", _large_run, 250, "would", 1),
        ("`/ci advise`", _two_weeks_of_runs, 20_000, "worth making", 1.5),
    )
    asked = [[make(testbed, size * n) for n in (1, 10)] for _, make, size, *_ in cases]
    # Warm the cache first, because that takes longer than the reply timeout.
    for text in (text for texts in asked for text in texts):
        testbed.laptime(*text.split())
    testbed.serve()
    for (work, _, size, expected, limit), texts in zip(cases, asked, strict=True):
        small, large = (median(testbed.ask(text, expected) for _ in range(5)) for text in texts)
        growth = large.seconds / small.seconds
        yield Row(f"{work}, {size:,} cached jobs", small, f"{limit} s", small.seconds < limit)
        yield Row(
            "The same, with ten times as many", f"{growth:.1f}× the time", "12×", growth <= 12
        )

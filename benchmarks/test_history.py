"""The size and speed of the test history of 20,000 tests that run 200 times a day for 30 days.

One day's 200 runs are stored by the code that stores downloaded reports, without the download and
the parsing. SQL then copies that day's rows to the 29 days before it. The times of the copies are
drawn afresh, so that they compress no better than real ones and give the search for slowdowns work.
"""

import asyncio
import random
import sqlite3
import time
import zlib
from array import array
from contextlib import closing

from benchmarks.testbed import Row, median
from bot.model.artifacts import Artifact, Measurements, Upload
from bot.model.durations import DAY
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.model.test_results import CaseResult
from bot.store.cache import FILE, Cache

TESTS, RUNS_PER_DAY, DAYS = 20_000, 200, 30
_COPY_OFFSETS = {"id": 10**6, "run_id": 10**6, "created_at": -DAY, "read_at": -DAY}


def history(testbed):
    repo, rng = testbed.github.repo("acme/monorepo"), random.Random(1)
    # The median test takes 50 ms, and about one in 150 takes over 2 s.
    means = [rng.lognormvariate(-3, 1.5) for _ in range(TESTS)]
    directory = testbed.directory / "data"
    directory.mkdir()
    began = time.monotonic()
    asyncio.run(_store_one_day(Cache(directory, testbed.github.host, time.time), repo, means, rng))
    per_run = (time.monotonic() - began) / RUNS_PER_DAY
    _copy_to_earlier_days(directory / FILE, means, rng)
    size = sum(path.stat().st_size for path in directory.iterdir()) / 10**6
    work = f"{TESTS:,} tests, {RUNS_PER_DAY} runs a day, {DAYS} days"
    yield Row(f"Test history of {work}", f"{size:.0f} MB", "200 MB", size < 200)
    yield Row("Storing one of those runs", f"{per_run * 1000:.0f} ms")
    testbed.serve()
    command = f"tests {repo.name}"
    in_chat = median(testbed.ask(command, f"{TESTS:,} tests") for _ in range(3))
    yield Row("`/ci tests REPO` on that history", in_chat, "1 s", in_chat.seconds <= 1)
    whole = median(testbed.laptime(*command.split()) for _ in range(3))
    yield Row("`laptime tests REPO`, whole process", whole, "1 s", whole.seconds <= 1)


async def _store_one_day(cache, fake, means, rng):
    """Store 200 runs: a quarter on main, the rest on 75 branches, and a fifth with failures."""
    repo = Repo(fake.id, fake.name, True, "main", 0)
    cases = [_case(number) for number in range(TESTS)]
    by_id = {case.id: case for case in cases}
    ids = list(by_id)
    ran, skipped = ids[: TESTS - 200], ids[TESTS - 200 :]
    timings = [
        {test: mean * rng.uniform(0.8, 1.3) for test, mean in zip(ran, means, strict=False)}
        for _ in range(7)
    ]
    yesterday = int(time.time()) // DAY * DAY - DAY
    for number in range(1, RUNS_PER_DAY + 1):
        at = yesterday + number * (DAY // RUNS_PER_DAY) - 1
        branch = f"topic-{rng.randrange(75)}" if number % 4 else "main"
        run = Run(number, repo.id, branch=branch, head_repo_id=repo.id, event="push")
        failed = () if number % 5 else tuple(rng.sample(ran, 5))
        job = Job(number, "test", 1, "completed", "failure", at, at - 900, at, at, ran=True)
        artifact = Artifact(number, "junit", number, at)
        upload = Upload(
            artifact, 1, job, (f"{number:064}",), 1, failed=failed, recovered=failed[:1]
        )
        results = Measurements(number, "test", by_id, timings[number % 7], ran, skipped)
        await cache.test_results.save(repo, run, [upload], [results])
    await cache.database.close()


def _case(number):
    module = f"tests.package_{number // 400}.test_module_{number // 20}"
    file = f"{module.replace('.', '/')}.py"
    return CaseResult(f"test_the_behaviour_number_{number}", "passed", 0, module, module, file)


def _copy_to_earlier_days(path, means, rng):
    def fresh_times():
        times = (round(1000 * mean * (0.8 + rng.random() / 2)) for mean in means[: TESTS - 200])
        return zlib.compress(array("I", times))

    with closing(sqlite3.connect(path)) as db, db:
        db.create_function("fresh_times", 0, fresh_times)
        for table in ("artifacts", "test_counts", "test_times"):
            columns = ", ".join(
                "fresh_times()"
                if name == "milliseconds"
                else f"{name} + days * {_COPY_OFFSETS[name]}"
                if name in _COPY_OFFSETS
                else name
                for _, name, *_ in db.execute(f"PRAGMA table_info({table})")
            )
            days = " UNION ".join(f"SELECT {day} AS days" for day in range(1, DAYS))
            db.execute(f"INSERT INTO {table} SELECT {columns} FROM {table}, ({days})")

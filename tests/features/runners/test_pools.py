"""Test the wait statistics and forecasts of runner pools."""

import random
import statistics
from collections import deque
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from bot.features.runners.forecast import WaitForecast
from bot.features.runners.hosted import PlanLimit
from bot.features.runners.pools import HourlyWaits, find_pools
from tests.timed_runs import as_seen, timed_job, timed_run

UTC = ZoneInfo("UTC")
HOUR, DAY = 3600, 86_400


def pools_of(*jobs, zone=UTC):
    return find_pools([timed_run(*jobs)], zone)


def random_arrivals(seed, count, apart, lasting):
    rng, now, jobs = random.Random(seed), 0, []
    for _ in range(count):
        now += round(rng.expovariate(1 / apart))
        jobs.append((now, rng.randint(lasting // 2, lasting * 3 // 2)))
    return jobs


def simulate(jobs, runners, pickup=0):
    """Step a clock from event to event, handing the head of a queue to any idle runner."""
    arrivals, queue, busy, waits, now = deque(jobs), deque(), [], [], 0
    while arrivals or queue:
        busy = [end for end in busy if end > now]
        while arrivals and arrivals[0][0] <= now:
            queue.append(arrivals.popleft())
        while queue and len(busy) < runners:
            created, seconds = queue.popleft()
            waits.append(now + pickup - created)
            busy.append(now + pickup + seconds)
        now = min([*busy, arrivals[0][0]] if arrivals else busy)
    return waits


def simulated_jobs(jobs, runners, *pools, pickup=0):
    waits = simulate(jobs, runners, pickup)
    return [
        timed_job("test", seconds, created, wait, labels=pools[index % len(pools)])
        for index, ((created, seconds), wait) in enumerate(zip(jobs, waits, strict=True))
    ]


def p90(waits):
    return statistics.quantiles(waits, n=10)[-1]


@pytest.mark.parametrize("pickup", [0, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_two_runner_pool_is_recovered_and_three_and_four_are_forecast(seed, pickup):
    jobs = random_arrivals(seed, 1500, apart=640, lasting=1200)

    [pool] = pools_of(*simulated_jobs(jobs, 2, ("gpu",), pickup=pickup))

    waits = simulate(jobs, 2, pickup)
    assert (pool.jobs, pool.peak_running) == (1500, 2)
    assert pool.median_wait_seconds == round(statistics.median(waits))
    assert pool.p90_wait_seconds == pytest.approx(p90(waits), rel=0.01)
    for runners, forecast in zip((2, 3, 4), pool.forecasts, strict=False):
        real = p90(simulate(jobs, runners, pickup))
        assert forecast.runners == runners
        assert forecast.p90_wait_seconds == pytest.approx(real, rel=0.1)
    assert len(pool.forecasts) > 3


@pytest.mark.parametrize("seed", range(30))
def test_each_added_runner_shortens_the_waits_until_they_vanish(seed):
    rng = random.Random(seed)
    jobs = random_arrivals(seed, rng.randint(1, 60), rng.choice([1, 30, 300]), rng.choice([2, 200]))
    rows = simulated_jobs(jobs, rng.randint(1, 4), ("a", "b"), ("B", "A"))

    [pool] = pools_of(*rows)

    counts = [forecast.runners for forecast in pool.forecasts]
    waits = [forecast.p90_wait_seconds for forecast in pool.forecasts]
    assert counts == list(range(pool.peak_running, counts[-1] + 1))
    assert waits == sorted(waits, reverse=True)
    assert waits[0] == pool.p90_wait_seconds
    assert not any(simulate(jobs, counts[-1]))
    assert len(counts) == 1 or any(simulate(jobs, counts[-2]))
    assert sum(hour.jobs for hour in pool.hours) == pool.jobs
    assert pools_of(*rng.sample(rows, len(rows))) == [pool]


def test_a_huge_pool_is_replayed_with_a_few_counts_the_nearest_among_them():
    jobs = [timed_job("test", 60, wait=60 * (index // 2)) for index in range(20_000)]

    [pool] = pools_of(*jobs)

    assert [forecast.runners for forecast in pool.forecasts[:5]] == [2, 3, 4, 5, 6]
    assert pool.forecasts[-1] == WaitForecast(20_000, 0)
    assert len(pool.forecasts) <= 8


def test_carried_over_skipped_and_test_report_jobs_are_not_counted():
    [pool] = pools_of(
        timed_job("build", 60, wait=5),
        timed_job("build", 60, wait=5, attempt=2, carried_over=True),
        timed_job("deploy", 1, result="skipped"),
        timed_job("report", 0, labels=(), ran=False),
        timed_job("never reached", 0, result="cancelled", ran=False),
    )

    assert (pool.jobs, pool.peak_running, pool.median_wait_seconds) == (1, 1, 5)


def test_a_job_held_for_approval_takes_a_runner_but_its_wait_is_not_counted():
    deploy = timed_job("deploy", 600, wait=DAY, blocked=True)

    [pool] = pools_of(deploy, timed_job("test", 60, DAY + 100, wait=500))
    [alone] = pools_of(deploy)

    assert (pool.jobs, pool.median_wait_seconds) == (2, 500)
    assert pool.forecasts == (WaitForecast(1, 500), WaitForecast(2, 0))
    assert (alone.p90_wait_seconds, alone.worst_weekday, alone.forecasts) == (None, None, ())


def test_the_wait_of_a_job_that_never_got_a_runner_counts():
    given_up = timed_job("test", 900, result="cancelled", ran=False)
    run = as_seen(timed_run(given_up, timed_job("test", 60, wait=DAY)), HOUR)

    [pool] = find_pools([run], UTC)

    assert (pool.jobs, pool.p90_wait_seconds, pool.peak_running) == (2, HOUR, 0)
    assert pool.forecasts == ()


def test_the_worst_weekday_and_the_hours_are_in_local_time():
    jobs = timed_job("a", 60, 18 * HOUR + 2400, wait=900), timed_job("b", 60, 3 * DAY, wait=30)

    [utc], [india] = pools_of(*jobs), pools_of(*jobs, zone=ZoneInfo("Asia/Kolkata"))

    assert (utc.worst_weekday, india.worst_weekday) == ("monday", "tuesday")
    assert india.hours == (
        HourlyWaits(date(2026, 9, 29), 0, 1, 900),
        HourlyWaits(date(2026, 10, 1), 5, 1, 30),
    )


def test_pools_come_with_the_longest_waits_first():
    pools = pools_of(timed_job("a", 9, labels=("a",)), timed_job("b", 9, wait=9, labels=("b",)))

    assert [pool.labels for pool in pools] == [("b",), ("a",)]
    assert find_pools([], UTC) == []


@pytest.mark.parametrize(
    ("runners", "labels", "expected"),
    [
        (20, ["ubuntu-latest", "windows-latest"], (20, False)),
        (60, ["ubuntu-24.04"], (60, False)),
        (5, ["macos-15", "macos-15-xlarge"], (5, True)),
        (5, ["ubuntu-latest"], None),
        (30, ["ubuntu-latest"], None),
        (20, ["depot-ubuntu-24.04"], None),
    ],
)
def test_waits_are_attributed_to_a_plan_only_at_its_limit(runners, labels, expected):
    jobs = random_arrivals(1, 400, apart=300 / runners, lasting=600)

    pools = pools_of(*simulated_jobs(jobs, runners, *((label,) for label in labels), pickup=3))

    for pool in pools:
        limit = pool.plan_limit
        assert (limit and (limit.jobs, limit.macos)) == expected
        assert pool.hosted == (not labels[0].startswith("depot"))


def test_waits_at_other_times_than_the_limit_are_not_attributed_to_it():
    hosted = ("ubuntu-latest",)
    matrix = [timed_job("test", 600, labels=hosted) for _ in range(20)]
    behind = [timed_job("late", 60, wait=600, labels=hosted) for _ in range(3)]
    outage = [timed_job("slow", 60, DAY, wait=600, labels=hosted) for _ in range(5)]

    assert pools_of(*matrix, *behind)[0].plan_limit == PlanLimit(20, False, 1)
    assert pools_of(*matrix, *behind, *outage)[0].plan_limit is None

"""Test start-up times and surplus runners against simulated pools whose truth is known."""

import heapq
import random
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from bot.features.runners.arrivals import p90, percentile
from bot.features.runners.pools import find_pools, with_other_repos
from bot.features.runners.view_queues import queues_report
from tests.timed_runs import timed_job, timed_run

UNLIMITED = 1000


def demand(seed=0, apart=300, lasting=600, burst=1, boot=(86, 236)):
    """Draw 600 jobs, each as its creation time, its runner's boot time and its duration."""
    rng, now, jobs = random.Random(seed), 0, []
    for _ in range(600 // burst):
        now += round(rng.expovariate(1 / (apart * burst)))
        jobs += [
            (now, rng.randint(*boot), rng.randint(lasting // 2, lasting * 3 // 2))
            for _ in range(burst)
        ]
    return jobs


def serve(jobs, runners, single_use=True):
    """Give each job to the runner that has been free longest, which then boots and runs it."""
    free, served = [(0, runner) for runner in range(runners)], []
    for index, (created, boot, seconds) in enumerate(jobs):
        free_at, runner = heapq.heappop(free)
        start = max(created, free_at) + boot
        heapq.heappush(free, (start + seconds, runner))
        name = f"runner-{index if single_use else runner}"
        served.append(timed_job("test", seconds, created, start - created, runner_name=name))
    return served


def waits(jobs):
    return [job.runner_wait for job in jobs]


def pools_of(jobs):
    return find_pools([timed_run(*jobs)], ZoneInfo("UTC"))


def text_of(pool):
    report = queues_report("", [pool], "UTC", as_csv=False)
    return " ".join(
        span.text for part in report.sections for row in part.rows for span in row.spans
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("limit", "shape"),
    [
        (UNLIMITED, {}),
        (UNLIMITED, {"burst": 30, "lasting": 30}),
        (3, {}),
        (4, {}),
        (8, {"burst": 12}),
        (5, {"apart": 60, "lasting": 100}),
    ],
    ids=str,
)
def test_the_forecast_for_single_use_runners_keeps_their_boot_time(seed, limit, shape):
    jobs = demand(seed, **shape)

    [pool] = pools_of(serve(jobs, limit))

    assert pool.single_use
    assert pool.startup.median_seconds == pytest.approx(161, rel=0.15)
    for forecast in pool.forecasts:
        runners = max(limit, forecast.runners)
        assert forecast.p90_wait_seconds == pytest.approx(p90(waits(serve(jobs, runners))), rel=0.1)
    assert "seems to boot for one job" in text_of(pool)
    assert ("nine in ten would start" in text_of(pool)) == (limit != UNLIMITED)


@pytest.mark.parametrize("single_use", [True, False])
def test_an_overloaded_pool_of_ready_runners_has_no_floor(single_use):
    [pool] = pools_of(serve(demand(apart=320, boot=(1, 4)), 2, single_use))

    assert (pool.startup, pool.surplus, pool.forecasts[-1].p90_wait_seconds) == (None, None, 0)
    assert "boot" not in text_of(pool)


@pytest.mark.parametrize("single_use", [True, False])
def test_other_repositories_do_not_explain_the_boot_time_of_single_use_runners(single_use):
    [pool] = pools_of(serve(demand(), 12, single_use))

    pool = with_other_repos(pool, [timed_run(timed_job("other", 10**6))])

    assert (pool.busy_elsewhere, bool(pool.startup)) == (not single_use, single_use)


def test_a_pool_that_is_too_large_is_told_the_fewest_runners_that_would_do():
    jobs = demand(boot=(0, 0))
    needed = next(n for n in range(1, 20) if percentile(waits(serve(jobs, n)), 95) < 60)

    [large], [right] = (pools_of(serve(jobs, n, single_use=False)) for n in (20, needed + 1))

    assert f"seems to have 20 runners. With {needed}, 19 jobs in 20" in text_of(large)
    assert right.surplus is None


def test_runners_that_are_single_use_shared_or_barely_observed_are_not_called_surplus():
    jobs = demand(boot=(0, 0))
    lasting = serve(jobs, 20, single_use=False)
    other_pool = replace(lasting[0], id=0, labels=("docker",))

    for served in serve(jobs, 20), [*lasting, other_pool], lasting[:45]:
        assert not any(pool.surplus for pool in pools_of(served))

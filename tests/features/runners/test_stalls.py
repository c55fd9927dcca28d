"""Test the detection of hung jobs and stalled runner pools."""

import random

import pytest
from msgspec.structs import replace

from bot.features.runners.stalls import find_hung_jobs, find_stalled_pools
from tests.timed_runs import MONDAY, as_seen, nightly_series, timed_job, timed_run

MINUTE, HOUR, DAY = 60, 3600, 86_400
GPU = ("self-hosted", "gpu")


def history(seconds=5 * MINUTE, wait=10, runs=10, **fields):
    days = range(1, runs + 1)
    return [
        timed_run(timed_job("test", seconds, -n * DAY, wait, labels=GPU, **fields)) for n in days
    ]


def queued(created=0, labels=GPU, **fields):
    return timed_job("test", MINUTE, created, wait=DAY, labels=labels, **fields)


def find_at(finder, seconds, earlier, *runs):
    return finder([as_seen(run, seconds) for run in runs], earlier, MONDAY + seconds)


def test_a_job_of_five_minutes_is_hung_after_an_hour_and_not_after_a_quarter():
    run = timed_run(timed_job("test", DAY))

    [hung] = find_at(find_hung_jobs, HOUR, history(), run)

    assert (hung.run.id, hung.seconds, hung.usual_seconds) == (run.id, HOUR, 5 * MINUTE)
    assert hung.key == find_at(find_hung_jobs, 2 * HOUR, history(), run)[0].key
    assert not find_at(find_hung_jobs, 15 * MINUTE, history(), run)


@pytest.mark.parametrize(
    "earlier",
    [
        [],
        history(runs=2),
        history() + history(40 * MINUTE, runs=1),
        [replace(run, workflow_id=2) for run in history()],
    ],
    ids=["no history", "two runs", "once took as long", "another workflow's job"],
)
def test_a_job_is_not_hung_without_a_history_that_says_so(earlier):
    assert not find_at(find_hung_jobs, HOUR, earlier, timed_run(timed_job("test", DAY)))


@pytest.mark.parametrize("result", ["cancelled", "failure"])
def test_an_earlier_hang_does_not_hide_the_next(result):
    earlier = history() + history(6 * HOUR, runs=1, result=result)

    assert find_at(find_hung_jobs, HOUR, earlier, timed_run(timed_job("test", DAY)))


def test_time_in_the_queue_is_not_part_of_a_hang():
    assert not find_at(
        find_hung_jobs, HOUR, history(), timed_run(timed_job("test", DAY, wait=55 * MINUTE))
    )


def test_hangs_and_stalls_are_found_with_no_update_since_the_start():
    seen = [as_seen(timed_run(timed_job("test", DAY), queued()), 5)]

    assert find_hung_jobs(seen, history(), MONDAY + HOUR)[0].seconds == HOUR
    assert find_stalled_pools(seen, history(), MONDAY + HOUR)[0].longest_wait_seconds == HOUR


def test_many_jobs_behind_one_pool_are_one_finding_with_a_stable_key():
    first = timed_run(queued(), queued(labels=("GPU", "Self-Hosted")))
    second = timed_run(queued(59 * MINUTE), queued(59 * MINUTE, labels=("self-hosted",)))

    [pool] = find_at(find_stalled_pools, HOUR, history(), second, first)

    assert pool.labels == ("gpu", "self-hosted")
    assert [waiting.run.id for waiting in pool.waiting] == [first.id, first.id, second.id]
    assert (pool.longest_wait_seconds, pool.usual_wait_seconds) == (HOUR, 10)
    assert pool.key == find_at(find_stalled_pools, 80 * MINUTE, history(), second)[0].key


@pytest.mark.parametrize(
    ("earlier", "patient", "stalled"),
    [
        ([], 29, 30),
        (history(runs=1), 29, 30),
        (history(), 15, 16),
        (history(wait=HOUR), 119, 120),
        (history() + history(0, wait=20 * HOUR, result="cancelled", ran=False), 15, 16),
    ],
    ids=["no history", "one wait", "quick", "slow", "earlier waits got no runner"],
)
def test_a_pool_is_stalled_after_far_longer_than_it_ever_waits(earlier, patient, stalled):
    assert not find_at(find_stalled_pools, patient * MINUTE, earlier, timed_run(queued()))
    assert find_at(find_stalled_pools, stalled * MINUTE, earlier, timed_run(queued()))


@pytest.mark.parametrize("seconds", [MINUTE, DAY], ids=["ended", "running"])
def test_a_long_queue_that_moves_is_not_stalled(seconds):
    served = timed_run(timed_job("other", seconds, wait=55 * MINUTE, labels=GPU))
    elsewhere = timed_run(timed_job("other", seconds, wait=55 * MINUTE))

    assert not find_at(find_stalled_pools, HOUR, history(), timed_run(queued()), served)
    assert find_at(find_stalled_pools, HOUR, history(), timed_run(queued()), elsewhere)


def test_a_run_that_has_just_ended_shows_that_the_queue_moves():
    ended = timed_run(timed_job("other", MINUTE, 55 * MINUTE, labels=GPU))

    assert not find_at(find_stalled_pools, HOUR, [ended, *history()], timed_run(queued()))


@pytest.mark.parametrize("status", ["waiting", "pending", "action_required"])
def test_waiting_for_an_approval_or_a_concurrency_group_is_not_stuck(status):
    run = as_seen(timed_run(queued()), HOUR)
    runs = [
        replace(run, status=status),
        replace(run, jobs=(replace(run.jobs[0], status=status),)),
        replace(run, jobs=(replace(run.jobs[0], blocked=True),)),
        replace(run, status="completed", conclusion="action_required"),
    ]

    assert not find_stalled_pools(runs, history(), MONDAY + HOUR)
    assert not find_hung_jobs(runs, history(), MONDAY + HOUR)


@pytest.mark.parametrize("seed", range(20))
def test_findings_do_not_depend_on_order_and_last_while_nothing_changes(seed):
    rng = random.Random(seed)
    spans = [[rng.randrange(2 * HOUR) for _ in range(3)] for _ in range(8)]
    pools = [GPU, GPU[::-1], ("arm",), ()]
    jobs = [timed_job("test", *span, labels=rng.choice(pools)) for span in spans]
    runs, earlier = [as_seen(timed_run(job), 2 * HOUR) for job in jobs], history()

    for finder in (find_hung_jobs, find_stalled_pools):
        found = finder(runs, earlier, MONDAY + 2 * HOUR)
        keys = [finding.key for finding in found]
        assert found == finder(runs[::-1], earlier[::-1], MONDAY + 2 * HOUR)
        assert len(set(keys)) == len(keys)
        assert set(keys) <= {finding.key for finding in finder(runs, earlier, MONDAY + 3 * HOUR)}


def test_under_one_in_two_hundred_real_jobs_that_passed_would_have_been_called_hung(shared):
    passed = reported = 0
    for runs in nightly_series(shared):
        for index, run in enumerate(runs[5:], 5):
            # Shift the jobs so that all of them are about to finish at the same moment.
            jobs = tuple(
                replace(job, status="in_progress", started_at=MONDAY - job.seconds)
                for job in run.jobs
                if job.succeeded
            )
            ending = replace(run, status="in_progress", jobs=jobs)
            passed += len(jobs)
            reported += len(find_hung_jobs([ending], runs[max(0, index - 20) : index], MONDAY))

    print(f"{reported} of {passed} called hung: {reported / passed:.2%}")  # noqa: T201
    assert passed > 50_000
    assert reported / passed < 0.005


@pytest.mark.parametrize(("label", "stalled"), [("runs-on={}", True), ("gpu", False)])
def test_a_runner_that_was_started_for_another_run_explains_no_wait(label, stalled):
    busy = timed_run(timed_job("other", DAY, labels=(label.format(1234567),)))
    waiting = [timed_run(queued(labels=(label.format(n),))) for n in (1234568, 1234569)]

    pools = find_at(find_stalled_pools, HOUR, [], busy, *waiting)

    assert [len(pool.waiting) for pool in pools] == ([2] if stalled else [])

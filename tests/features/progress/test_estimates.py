"""Test the estimate of a run's remaining time."""

import random
import statistics
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from bot.features.progress.time_left import estimate_time_left
from bot.model.job import mark_carried_over
from tests.timed_runs import MONDAY, as_seen, nightly_series, timed_job, timed_run

HOUR = 3600
SHARDS = [f"test ({n})" for n in range(4)]
NEEDS = {"lint": [], "build": [], **dict.fromkeys(SHARDS, ("build",)), "deploy": SHARDS}
TIMES = {"lint": 60, "build": 300, **dict.fromkeys(SHARDS, 600), "deploy": 100}


def pipeline(times=None, needs=NEEDS, results=None, wait=0, rng=None, noise=0.0):
    """Simulate a 1,000 s run, in which a job is skipped unless its needs passed."""
    times, results, jobs = TIMES | (times or {}), results or {}, {}
    for name, before in needs.items():
        created = max((jobs[need].completed_at - MONDAY for need in before), default=0)
        usual = "success" if all(jobs[need].succeeded for need in before) else "skipped"
        result, seconds, delay = results.get(name, usual), times[name], wait
        if rng:
            created += rng.randint(0, 4)
            seconds = round(seconds * rng.lognormvariate(0, noise))
            delay += rng.randint(2, 12)
        if result == "skipped":
            seconds = delay = 0
        jobs[name] = timed_job(name, seconds, created, delay, result)
    return timed_run(*jobs.values())


def steady_history(**changes):
    return [pipeline(**changes) for _ in range(10)]


def time_left_at(run, seconds, history, needs=None):
    return estimate_time_left(as_seen(run, seconds), history, needs)


def approx_seconds(seconds):
    return pytest.approx(seconds, abs=35)


class Trial(NamedTuple):
    error: float
    plain_error: float
    """This is the error of predicting the median of the last ten full runs."""
    floored_error: float
    """This is the error of that median when it is raised to at least the elapsed time."""
    held: bool
    width: float


def run_trial(runs, index, share, needs=None):
    history, whole = runs[max(0, index - 20) : index][::-1], runs[index].elapsed_seconds
    gone = int(share * whole)
    found = time_left_at(runs[index], runs[index].started_at - MONDAY + gone, history, needs)
    plain = statistics.median(run.elapsed_seconds for run in history[:10])
    errors = (abs(end - whole) for end in (gone + found.seconds, plain, max(gone, plain)))
    return Trial(*errors, found.low <= whole - gone <= found.high, (found.high - found.low) / whole)


def print_means(label, trials):
    mean = Trial(*map(statistics.fmean, zip(*trials, strict=True)))
    print(  # noqa: T201
        f"{label}: {len(trials)} runs, error {mean.error:.0f} s,",
        f"{mean.error / mean.plain_error:.2f}× plain,",
        f"{mean.error / mean.floored_error:.2f}× floored, range holds {mean.held:.0%}",
    )
    return mean


@pytest.fixture(scope="module")
def series(shared):
    return nightly_series(shared)


@pytest.mark.parametrize(("share", "most"), [(0.5, 0.85), (0.75, 0.65)])
def test_on_real_runs_the_estimate_beats_the_median_and_its_range_covers_80_percent(
    series, share, most
):
    """The constants were chosen on the earlier half of each series."""
    earlier = [run_trial(runs, n, share) for runs in series for n in range(10, len(runs) // 2)]
    later = [run_trial(runs, n, share) for runs in series for n in range(len(runs) // 2, len(runs))]

    for label, trials in ("earlier", earlier), ("later", later), ("all", earlier + later):
        mean = print_means(f"{label} at {share}", trials)
        assert mean.error <= most * mean.plain_error
        assert 0.7 <= mean.held <= 0.9


@pytest.mark.parametrize(("noise", "widest"), [(0.03, 0.12), (0.2, 0.45)])
@pytest.mark.parametrize("needs", [None, NEEDS], ids=["inferred", "file"])
def test_with_stages_the_range_is_neither_too_narrow_nor_too_wide(noise, widest, needs):
    rng = random.Random(1)
    runs = [pipeline(rng=rng, noise=noise) for _ in range(170)]

    trials = [run_trial(runs, index, rng.random(), needs) for index in range(20, len(runs))]

    mean = print_means(f"stages with {noise:.0%} noise", trials)
    assert mean.error < mean.plain_error
    assert 0.7 <= mean.held <= 0.97
    assert 0.02 < mean.width < widest


@pytest.mark.parametrize("needs", [None, NEEDS], ids=["inferred", "file"])
@pytest.mark.parametrize("gone", [0, 100, 300, 600, 950])
def test_jobs_that_do_not_exist_yet_are_counted(gone, needs):
    found = time_left_at(pipeline(), gone, steady_history(), needs)

    assert found.seconds == approx_seconds(1000 - gone)
    assert found.low <= 1000 - gone <= found.high < 1100 - gone
    assert not found.overdue


@pytest.mark.parametrize("status", ["queued", "pending"])
def test_a_run_with_no_jobs_yet_has_all_its_time_left(status):
    run = timed_run(status=status, seen_at=MONDAY + 200)

    assert estimate_time_left(run, steady_history()).seconds == approx_seconds(1000)


def test_the_next_stage_is_expected_in_the_moment_before_github_creates_it():
    run = as_seen(pipeline(), 310)

    assert estimate_time_left(
        replace(run, jobs=run.jobs[:2]), steady_history()
    ).seconds == approx_seconds(700)


def test_a_slow_first_stage_delays_the_rest():
    assert time_left_at(pipeline({"build": 900}), 1000, steady_history()).seconds == approx_seconds(
        600
    )


def test_the_waits_for_runners_are_counted():
    assert time_left_at(pipeline(wait=200), 50, steady_history(wait=200)).seconds == approx_seconds(
        1550
    )


def test_a_job_that_is_queued_for_longer_than_ever_still_has_to_run():
    found = time_left_at(pipeline(wait=3 * HOUR), HOUR, steady_history(wait=5))

    assert found.low > 1000
    assert found.overdue


def test_a_job_that_exceeds_its_fast_duration_is_expected_to_take_its_slow_duration():
    history = [timed_run(timed_job("build", 900 if n % 3 == 2 else 100)) for n in range(12)]
    run = timed_run(timed_job("build", 900))

    assert time_left_at(run, 10, history).seconds == approx_seconds(90)
    assert time_left_at(run, 300, history).seconds == approx_seconds(600)


@pytest.mark.parametrize("gone", [500, 1200, 6 * HOUR, 30 * 24 * HOUR])
def test_a_job_far_past_its_usual_time_is_overdue_with_time_still_left(gone):
    found = time_left_at(pipeline({"build": 10**7}), gone, steady_history())

    assert found.overdue
    assert 700 < found.low < found.seconds < found.high < 900 + 3 * gone


def test_a_run_whose_jobs_have_all_ended_has_a_moment_left():
    found = time_left_at(pipeline(), 1001, steady_history())

    assert 0 < found.low <= found.seconds <= 10


@pytest.mark.parametrize(("one_in", "expected"), [(5, 300), (1, 900)])
def test_a_job_counts_as_often_as_it_runs(one_in, expected):
    history = [
        pipeline({"deploy": 600}, results={"deploy": "skipped" if (n + 1) % one_in else "success"})
        for n in range(20)
    ]

    found = time_left_at(pipeline(), 600, history)

    assert found.seconds == approx_seconds(expected)
    assert found.high > 850


def test_a_job_that_every_run_has_had_since_it_was_added_is_expected():
    history = steady_history()[:2] + steady_history(
        needs={n: NEEDS[n] for n in NEEDS if n != "deploy"}
    )

    assert time_left_at(pipeline(), 600, history).seconds == approx_seconds(400)


def test_a_job_that_would_have_been_created_by_now_is_not_expected():
    history = steady_history(
        needs=NEEDS | {"docs": [], "e2e": ["build"]}, times={"docs": HOUR, "e2e": HOUR}
    )

    assert time_left_at(pipeline(), 400, history).seconds == approx_seconds(600)


def test_the_jobs_of_a_skipped_matrix_are_not_expected():
    skipped = timed_job("test", 0, 300, result="skipped")
    run = timed_run(*pipeline().jobs[:2], skipped, timed_job("deploy", 100, 300))

    assert time_left_at(run, 310, steady_history()).seconds == approx_seconds(90)


@pytest.mark.parametrize("needs", [None, NEEDS], ids=["inferred", "file"])
def test_a_failure_takes_away_only_the_jobs_that_need_it(needs):
    shard = pipeline({"test (0)": 20}, results={"test (0)": "failure"})
    lint = pipeline(results={"lint": "failure"})

    assert time_left_at(shard, 400, steady_history(), needs).seconds == approx_seconds(500)
    assert time_left_at(lint, 100, steady_history(), needs).seconds == approx_seconds(900)


def test_a_job_that_has_run_after_a_failure_is_expected_after_one():
    always = pipeline({"test (0)": 20}, results={"test (0)": "failure", "deploy": "success"})

    assert time_left_at(always, 400, [*steady_history(), always]).seconds == approx_seconds(600)


def test_earlier_runs_cut_short_by_a_job_that_has_now_passed_do_not_shorten_this_one():
    history = steady_history(results={"build": "failure"}) + steady_history()[:3]

    assert time_left_at(pipeline(), 400, history).seconds == approx_seconds(600)


def test_a_new_shard_takes_as_long_as_the_others_and_holds_up_what_follows():
    run = timed_run(*pipeline().jobs[:-1], timed_job("test (4)", 600, 300, wait=500))

    assert time_left_at(run, 1000, steady_history()).seconds == approx_seconds(500)


def test_a_new_stage_does_not_hide_those_after_it():
    needs = {"build": [], "scan": ["build"], **dict.fromkeys(SHARDS, ("scan",)), "deploy": SHARDS}
    run = pipeline({"scan": 400}, needs)

    assert time_left_at(run, 400, steady_history()).low > 700
    assert time_left_at(run, 100, steady_history(), needs).seconds > 1000


def test_the_file_overrules_the_order_of_earlier_runs():
    needs = NEEDS | {"deploy": ["build"]}

    assert time_left_at(
        pipeline(needs=needs), 100, steady_history(), needs
    ).seconds == approx_seconds(800)


def rerun(copies):
    first = pipeline(results={"test (0)": "failure"})
    again = [timed_job("test (0)", 600, HOUR), timed_job("deploy", 100, HOUR + 600)]
    again += [replace(j, created_at=MONDAY + HOUR) for j in first.jobs if copies and j.succeeded]
    jobs = mark_carried_over([*first.jobs, *(replace(job, attempt=2) for job in again)])
    return timed_run(*jobs, attempt=2, started_at=MONDAY + HOUR)


@pytest.mark.parametrize("copies", [True, False])
@pytest.mark.parametrize("gone", [10, 500])
def test_a_partial_rerun_has_only_its_own_jobs_and_those_after_them_left(copies, gone):
    found = time_left_at(rerun(copies), HOUR + gone, steady_history())

    assert found.seconds == approx_seconds(700 - gone)
    assert not found.overdue


def test_a_full_rerun_has_everything_left():
    again = (replace(job, attempt=2) for job in pipeline().jobs)
    earlier = [timed_job(name, 60, -HOUR) for name in NEEDS]
    run = timed_run(*earlier, *again, attempt=2, started_at=MONDAY)

    assert time_left_at(run, 100, steady_history()).seconds == approx_seconds(900)


def test_an_earlier_partial_rerun_counts_by_its_whole_attempt():
    history = [rerun(copies=True)] * 2 + steady_history()[:3]

    assert time_left_at(pipeline(), 400, history).seconds == approx_seconds(600)


def test_there_is_no_estimate_with_too_little_history_or_for_an_approval_or_after_the_end():
    run = as_seen(pipeline(), 900)
    held = (*run.jobs[:-1], replace(run.jobs[-1], status="waiting"))

    assert estimate_time_left(run, steady_history()[:5])
    assert estimate_time_left(run, [*steady_history()[:4], timed_run()]) is None
    assert estimate_time_left(replace(run, status="waiting"), steady_history()) is None
    assert estimate_time_left(replace(run, jobs=held), steady_history()) is None
    assert estimate_time_left(pipeline(), steady_history()) is None


@pytest.mark.parametrize("seed", range(5))
def test_random_jobs_and_needs_give_a_repeatable_positive_ordered_estimate(seed):
    rng = random.Random(seed)
    names = ["a", "b", "c (1)", "c (2)", "c", "d / e"]

    def random_run():
        jobs = []
        for name in rng.choices(names, k=rng.randint(1, 7)):
            times = rng.choices([0, 1, 40, 700, 90_000], k=3)
            result = rng.choice(["success", "success", "failure", "skipped", "cancelled"])
            jobs.append(timed_job(name, *times, result, blocked=rng.random() < 0.1))
        return timed_run(*jobs)

    for _ in range(30):
        history, run = (
            [random_run() for _ in range(12)],
            as_seen(random_run(), rng.choice([0, 50, 10**5])),
        )
        needs = {name: rng.sample([*names, "gone"], 2) for name in rng.sample([*names, "new"], 3)}
        for given in None, needs:
            found = estimate_time_left(run, history, given)
            assert 0 < found.low <= found.seconds < found.high < 10**7
            assert found == estimate_time_left(run, history, given)

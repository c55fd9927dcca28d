"""Test the detection of lasting changes in a job's duration."""

import itertools
import random
import statistics

import pytest

from bot.features.runs.usual_range import usual_range
from bot.features.trends.rank_sum import rank_sum_p_values
from bot.features.trends.shifts import find_change_points
from tests.fakes.github_world import job, noisy
from tests.real_data import job_histories


@pytest.fixture(scope="module")
def shuffled_windows(shared):
    """Return windows of 30 real durations (median 2m or more), shuffled to remove any shift."""
    rng, windows = random.Random(2026), []
    for times in job_histories(shared):
        for start in range(0, len(times) - 29, 10):
            window = times[start : start + 30]
            if statistics.median(window) >= 120:
                windows.append(rng.sample(window, 30))
    assert len(windows) > 2000
    return windows


def true_fraction(found):
    found = list(found)
    return sum(found) / len(found)


def has_slowdown(times):
    return any(
        level.after > level.before and level.is_ongoing for level in find_change_points(times)
    )


def test_real_noise_seldom_raises_a_slowdown_and_a_real_one_mostly_does(shuffled_windows):
    false_alarms = true_fraction(map(has_slowdown, shuffled_windows))
    found = true_fraction(
        has_slowdown([*w[:25], *(round(t * 1.3) for t in w[25:])]) for w in shuffled_windows
    )

    print(
        f"{len(shuffled_windows):,} windows: {false_alarms:.1%} raised falsely, {found:.1%} found"
    )
    assert false_alarms <= 0.01
    assert found >= 0.80


def test_real_noise_is_seldom_slower_and_a_50_percent_increase_mostly_is(shuffled_windows):
    trials = [(usual_range(w[:20]), time) for w in shuffled_windows for time in w[20:]]

    false_alarms = true_fraction(usual.verdict(time) == "slower" for usual, time in trials)
    found = true_fraction(usual.verdict(round(time * 1.5)) == "slower" for usual, time in trials)

    print(f"{len(trials):,} times: {false_alarms:.1%} raised falsely, {found:.1%} found")
    assert false_alarms <= 0.05
    assert found >= 0.80


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(600, 20), (900, 10)], [(20, True)]),
        ([(900, 20), (600, 10)], [(20, True)]),
        ([(600, 27), (6000, 3)], []),
        ([(600, 15), (6000, 1), (600, 14)], []),
        ([(600, 20), (630, 20)], []),
        ([(5, 20), (9, 20)], []),
        ([(600, 20), (900, 20), (1400, 20)], [(20, True), (40, True)]),
        ([(600, 20), (900, 20), (600, 20)], [(20, False), (40, False)]),
        ([(600, 4)], []),
        ([(600, 6), (300, 14), (600, 10)], [(6, False), (20, True)]),
        ([(300, 12), (600, 8), (300, 10)], [(12, False), (20, False)]),
        ([(300, 15), (600, 15), (420, 15)], [(15, True), (30, True)]),
    ],
    ids=[
        "slower",
        "faster",
        "three spikes",
        "one spike",
        "5%",
        "seconds",
        "twice",
        "undone",
        "few",
        "slow again",
        "a patch",
        "partly undone",
    ],
)
def test_only_a_lasting_change_of_some_size_is_a_shift(levels, expected):
    assert [
        (level.index, level.is_ongoing) for level in find_change_points(noisy(*levels))
    ] == expected


def test_the_rank_test_agrees_with_counting_every_ordering():
    rng = random.Random(4)
    for _ in range(30):
        times = rng.sample(range(10), 10)
        for split, chance in rank_sum_p_values(times, 3).items():
            sums = [sum(ranks) for ranks in itertools.combinations(range(10), 10 - split)]
            seen = sum(times[split:])
            tails = (
                sum(rank_sum >= seen for rank_sum in sums),
                sum(rank_sum <= seen for rank_sum in sums),
            )
            assert chance == pytest.approx(min(tails) / len(sums))


def test_trend_names_the_run_the_commits_and_the_step(repo, laptime):
    jobs = [
        [job("test", t, steps={"Install": t - 500, "Test": 500}), job("lint", 30)]
        for t in noisy((600, 22), (900, 8))
    ]
    runs = repo.series(jobs)

    (shift,) = laptime.data("trend acme/widgets")["shifts"]

    shas = [run.facts["head_sha"] for run in runs[21:23]]
    assert (shift["job"], shift["run_id"], shift["step"]) == ("test", runs[22].id, "Install")
    assert shift["compare_url"] == f"https://github.com/acme/widgets/compare/{shas[0]}...{shas[1]}"
    assert (shift["before_seconds"], shift["after_seconds"]) == pytest.approx((600, 900), rel=0.03)


def test_a_shift_in_the_digest_needs_more_evidence_than_trend(repo, laptime):
    times = noisy((600, 25), (800, 5))
    times[3] = 1000
    repo.series([[job("test", seconds)] for seconds in times], every=1200)

    assert len(laptime.data("trend acme/widgets")["shifts"]) == 1
    assert laptime.data("digest acme/widgets")["shifts"] == []

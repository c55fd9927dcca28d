"""Test `compare`, both of two runs and of the runs before and after a change."""

import random
import time

import pytest

from bot.features.trends.before_after import RunSample, compare_samples
from bot.model.errors import LaptimeError
from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job, noisy

EVERY = 6 * 3600


def test_since_takes_the_nearest_runs_before_and_the_latest_after(repo, laptime):
    times = [9000] * 21 + [1200] * 20 + [900] * 21 + [600] * 20
    runs = repo.series([job("a", seconds), job("b", 60)] for seconds in times)
    repo.run(job("a", 5, "failure"))

    data = laptime.data("compare acme/widgets since:#42")

    assert data == laptime.data(f"compare acme/widgets since:{runs[41].facts['created_at']}")
    assert data["before"] == {
        "runs": 20,
        "elapsed_seconds": 1200,
        "executed_seconds": 1260,
        "usd": 0.126,
        "unpriced_minutes": 0,
    }
    assert data["after"] == {
        "runs": 20,
        "elapsed_seconds": 600,
        "executed_seconds": 660,
        "usd": 0.066,
        "unpriced_minutes": 0,
    }
    assert data["verdict"] == "faster"


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(600, 10), (600, 10)], "usual"),
        ([(600, 10), (700, 10)], "slower"),
        ([(600, 10), (300, 1)], "unknown"),
    ],
)
def test_run_n_is_the_first_after_and_the_verdict_allows_for_noise(repo, laptime, levels, expected):
    repo.series([job("a", seconds)] for seconds in noisy(*levels))

    data = laptime.data("compare acme/widgets since:#11")

    assert (data["before"]["runs"], data["after"]["runs"]) == (10, levels[1][1])
    assert data["verdict"] == expected


def test_noise_alone_seldom_gets_a_verdict():
    rng = random.Random(2)

    def sample():
        return RunSample((), {"elapsed_seconds": [rng.lognormvariate(6, 0.3) for _ in range(20)]})

    assert (
        sum(compare_samples(sample(), sample(), "elapsed_seconds") != "usual" for _ in range(500))
        <= 20
    )


def test_a_bad_since_gets_a_clear_error(repo, laptime):
    repo.series([[job("a")]] * 3)
    cases = [
        ("since:yesterday", "takes a run's number"),
        ("since:#9", "has no run #9"),
        ("since:#1", "no passing run on main before run #1"),
        (f"since:{iso(time.time() + 2 * 86400)[:10]}", "no passing run on main since"),
        ("since:0001-01-01", "no passing run on main before"),
        ("since:#2 base:#1", "does not go with base:"),
    ]

    for words, complaint in cases:
        with pytest.raises(LaptimeError, match=complaint):
            laptime.ask(f"compare acme/widgets {words}")


def test_compare_shows_elapsed_time_and_waits(repo, laptime):
    repo.series([[job("a", 600, start=5)], [job("a", 590, start=4560)]], every=EVERY)

    data, text = laptime.data("compare acme/widgets"), laptime.text("compare acme/widgets")

    assert (data["base_elapsed_seconds"], data["elapsed_seconds"]) == (605, 5150)
    assert (data["base_wait_seconds"], data["wait_seconds"]) == (5, 4560)
    assert "waiting for runners or an approval 5s → 1h 16m 0s" in text


def test_compare_calls_a_skipped_job_skipped(repo, laptime):
    repo.series([[job("a"), job("b")], [job("a"), job("b", 0, "skipped")]])

    assert "b · passed then, skipped now" in laptime.text("compare acme/widgets")

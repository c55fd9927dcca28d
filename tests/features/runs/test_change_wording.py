"""A change from the previous run never seems to contradict the comparison with the usual range."""

import pytest

from tests.fakes.github_world import job
from tests.live_runs import HOUR, ago


@pytest.mark.parametrize(
    ("previous_seconds", "expected"),
    [
        (300, "±0s against run #11; both runs were faster than usual"),
        (600, "(−50%) against run #11, faster than usual"),
    ],
)
def test_a_fast_run_says_whether_the_previous_run_was_fast_too(
    repo, laptime, previous_seconds, expected
):
    for hours, seconds in enumerate([600] * 10 + [previous_seconds, 300]):
        run = repo.run(job("test", seconds), at=ago((20 - hours) * HOUR))

    assert expected in laptime.text(f"compare {run.link}")

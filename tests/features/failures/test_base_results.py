"""Test which job names count as shards of one job."""

import pytest

from bot.features.failures.base_results import are_shards


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ("test (1)", "test (4)", True),
        ("test (3/4)", "test (5/6)", True),
        ("e2e shard 7", "e2e shard 9", True),
        ("rspec-0", "rspec-3", True),
        ("test (ubuntu-24.04, 1, 4)", "test (ubuntu-24.04, 3, 4)", True),
        ("test (20)", "test (22)", False),
        ("test (3.11)", "test (3.12)", False),
        ("test (py2)", "test (py3)", False),
        ("test (20, 1)", "test (22, 2)", False),
        ("test (linux, 1/2)", "test (windows, 2/2)", False),
        ("test (1)", "lint (2)", False),
        ("test", "test (1)", False),
    ],
)
def test_shards_differ_only_in_a_number_that_counts_from_about_one(name, other, expected):
    assert are_shards(name, other, []) == are_shards(other, name, []) == expected


def test_the_other_jobs_show_that_high_numbers_belong_to_shards():
    assert are_shards("test (7)", "test (8)", [f"test ({number})" for number in range(1, 9)])
    assert not are_shards("test (7)", "test (8)", ["lint (1)", "test"])

"""Test which runner labels belong to one pool."""

from zoneinfo import ZoneInfo

import pytest

from bot.features.runners.labels import pool_labels
from bot.features.runners.pools import find_pools
from tests.timed_runs import timed_job, timed_run


def count_pools(*labels):
    runs = [timed_run(timed_job("test", 60, labels=(label,))) for label in labels]
    return len(find_pools(runs, ZoneInfo("UTC")))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("runs-on=1234567", "runs-on=1234568"),
        ("runs-on=17-1-lint/runner=2cpu", "runs-on=18-2-test/runner=2cpu"),
        ("codebuild-app-17000000001-1", "codebuild-app-17000000002-2"),
        ("gpu_17000000001_attempt_1", "gpu_17000000002_attempt_2"),
        ("Run17000000001", "run17000000002"),
        ("job-id=170000000001", "job-id=170000000002"),
        ("17000000001", "17000000002"),
        ("vm-0b9c1c1e-7d0a-4b53-9a3e-1f2a3b4c5d6e", "vm-12345678-0000-4b53-9a3e-123456789012"),
    ],
)
def test_labels_that_differ_only_in_an_id_are_one_pool(first, second):
    assert count_pools(first, second) == 1
    assert pool_labels(pool_labels([first])) == pool_labels([second])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("runs-on=1234567/runner=2cpu", "runs-on=1234567/runner=8cpu"),
        ("vm-17000000001-2cpu", "vm-17000000001-8cpu"),
        ("windows-2022", "windows-2025"),
        ("android-20260115", "android-20260301"),
        ("aws-123456789012", "aws-210987654321"),
        ("ami-0a1234567b", "ami-0a7654321b"),
    ],
)
def test_labels_that_name_different_machines_are_different_pools(first, second):
    assert count_pools(first, second) == 2

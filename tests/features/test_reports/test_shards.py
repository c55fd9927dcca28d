"""Shard plans and pytest-split's timing file."""

import random

import pytest

from bot.features.test_reports.durations import pytest_durations
from bot.features.test_reports.shards import plan_shards
from bot.model.test_results import CaseResult
from tests.features.test_reports.best_split import has_split_below


def files(*times):
    return [CaseResult("t", "passed", time, file=f"{n}.py") for n, time in enumerate(times)]


def test_a_plan_beats_giving_the_longest_file_to_the_shortest_shard():
    assert [shard.seconds for shard in plan_shards([files(5, 5, 4, 4, 3, 3, 3)], 3)] == [9, 9, 9]


def test_a_plan_lists_each_file_once_and_is_within_five_percent_of_the_best():
    rng = random.Random(21)
    for _ in range(300):
        times = [rng.randint(rng.choice([0, 30]), 100) for _ in range(rng.randint(1, 13))]
        cases, count = files(*times), rng.randint(1, 5)

        shards = plan_shards([cases], count)

        listed = [file for shard in shards for file in shard.files]
        assert sorted(listed) == sorted(case.file for case in cases)
        assert all(shard.files for shard in shards)
        assert [shard.runs_unlisted for shard in shards].count(True) == 1
        assert not has_split_below(times, count, shards[0].seconds / 1.05), (times, count)


def test_a_test_counts_once_across_matrix_legs_and_go_subtests():
    def leg(seconds):
        return [CaseResult(name, "passed", seconds, "p", "p") for name in ("TestA", "TestA/sub")]

    (shard,) = plan_shards([leg(2), leg(4)], 3)

    assert (shard.seconds, shard.files) == (3, ("p",))


@pytest.mark.parametrize(
    ("classname", "file", "node_id"),
    [
        ("tests.sub.test_a", "", "tests/sub/test_a.py::test_p[x.y]"),
        ("tests.test_a.TestK.TestInner", "", "tests/test_a.py::TestK::TestInner::test_p[x.y]"),
        ("checks.Odd.lower", "", "checks/Odd.py::lower::test_p[x.y]"),
        ("spec.Thing.Case", "spec/Thing.py", "spec/Thing.py::Case::test_p[x.y]"),
        ("com.acme.CircleTest", "", None),
    ],
)
def test_a_node_id_ends_the_module_where_the_file_does(classname, file, node_id):
    case = CaseResult("test_p[x.y]", "passed", 2, classname, classname, file)

    assert pytest_durations([case], "checks/Odd.py".__eq__) == ({node_id: 2} if node_id else {})


def test_durations_include_doctests():
    doctest = CaseResult("cart.total", "passed", 2, classname="shop.cart")

    assert pytest_durations([doctest], "shop/cart.py".__eq__) == {"shop/cart.py::cart.total": 2}

"""`flaky` and the weekly digest list flaky tests, with their cost and their owners."""

import pytest

from bot.features.test_reports.view_tests import id_span
from tests.fakes.github_artifacts import junit
from tests.fakes.github_logs import pytest_output
from tests.features.failures.cases.table import World

SHARDS = "test (1)", "test (2)"


@pytest.fixture
def world(github, laptime):
    world = World(github, laptime, "acme/shop")
    github.files.put(world.repo, {"CODEOWNERS": "/tests/ @acme/qa", "tests/test_app.py": ""})
    return world


def flake(world, shard, *names, with_reports):
    passes = dict.fromkeys(SHARDS)

    def upload(result):
        if with_reports:
            report = junit(dict.fromkeys(names, result))
            world.github.artifacts.add(run, "junit", report, job=shard)

    run = world.run(passes | {shard: pytest_output(*names)})
    upload("failed")
    world.rerun(run, {shard: None})
    upload("passed")


def figures(tests):
    return [
        (test["id"].rpartition("::")[2], test["flakes"], test["lost_seconds"], test["owners"])
        for test in tests
    ]


@pytest.mark.parametrize("reports", [(True, True), (True, False), (False, False)])
def test_a_test_counts_once_across_shards_and_sources(world, laptime, reports):
    flake(world, SHARDS[0], "test_a", with_reports=reports[0])
    flake(world, SHARDS[1], "test_a", "test_b", with_reports=reports[1])

    found = laptime.data("flaky acme/shop")

    assert figures(found["tests"]) == [
        ("test_a", 2, 90, ["@acme/qa"]),
        ("test_b", 1, 30, ["@acme/qa"]),
    ]
    assert sorted(job["name"] for job in found["jobs"]) == list(SHARDS)


def test_a_retry_in_a_passing_job_is_a_flake_that_lost_no_job(world, laptime):
    report = junit({"test_a": "flaky"})
    world.github.artifacts.add(world.run(), "junit", report)

    found = laptime.data("flaky acme/shop")

    assert (found["jobs"], figures(found["tests"])) == ([], [("test_a", 1, 0, ["@acme/qa"])])


def test_the_weekly_digest_names_the_three_costliest(world, laptime):
    flake(world, SHARDS[0], "test_d", with_reports=True)
    flake(world, SHARDS[1], "test_a", "test_b", "test_c", "test_d", with_reports=True)

    assert figures(laptime.data("digest acme/shop days:7")["flaky_tests"]) == [
        ("test_d", 2, 75, ["@acme/qa"]),
        ("test_a", 1, 15, ["@acme/qa"]),
        ("test_b", 1, 15, ["@acme/qa"]),
    ]
    assert laptime.data("digest acme/shop days:2")["flaky_tests"] == []


@pytest.mark.parametrize(
    ("test_id", "shown"),
    [
        ("tests.shop.test_cart::test_add[a::b]", "test_add[a::b] in test_cart"),
        ("tests/test_cart.py::TestCart::test_add", "test_add in TestCart"),
        ("[webkit] cart.spec.ts::adds an item", "adds an item in [webkit] cart.spec.ts"),
        ("example.com/shop/cart::TestAdd", "TestAdd in cart"),
        ("cart adds an item", "cart adds an item"),
    ],
)
def test_chat_shows_the_name_of_a_test_first(test_id, shown):
    assert (id_span(test_id).text, id_span(test_id).full_text) == (shown, test_id)

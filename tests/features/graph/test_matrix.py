"""Test the detection of matrix axes and their duration ratios."""

import random
import re

import pytest

from bot.features.graph.matrix import find_matrices
from bot.model.job import Job
from tests.fakes.github_world import job
from tests.real_data import page_path


@pytest.fixture
def matrices_of_page(shared, cli):
    return lambda name: {
        f["name"]: f for f in cli("matrix", page_path(shared, name), "--json").json["families"]
    }


def axes(family):
    return [
        {v["value"]: v["ratio"] and round(v["ratio"], 2) for v in axis["values"]}
        for axis in family["axes"]
    ]


def axes_by_matrix(repo, laptime, times):
    run = repo.run(*(job(name, seconds) for name, seconds in times.items()))
    return {
        family["name"]: axes(family) for family in laptime.data(f"matrix {run.link}")["families"]
    }


def test_wheels_has_four_axes_and_windows_takes_147_percent(matrices_of_page):
    (family,) = matrices_of_page("wheels").values()

    assert axes(family)[0] == {"windows-2019": 1.47, "ubuntu-20.04": 1}
    assert [len(axis) for axis in axes(family)] == [2, 4, 2, 2]


def test_versions_outside_the_brackets_are_compared_like_for_like(matrices_of_page):
    families = matrices_of_page("test")

    assert {name: axes(family)[0]["1.11"] for name, family in families.items()} == {
        "DI": 1.30,
        "DIT": 1.21,
    }
    assert all(axes(family)[0]["1.10"] == 1 for family in families.values())


def test_values_in_another_order_do_not_mix_axes(shared, matrices_of_page):
    families = matrices_of_page("ci")

    assert set(families) == {"base-tests", "tf-tests", "torch-tests", "rf-tests"}
    for axis in (axis for family in families.values() for axis in axes(family)):
        assert all(value.startswith("TEST=") for value in axis) or all(
            re.fullmatch(r"[\d.]+", v) for v in axis
        )


def test_where_names_show_no_matrix_it_says_so(repo, laptime):
    run = repo.run(job("lint"), job("deploy 1"), job("deploy 2"), job("test (${{ matrix.os }})"))

    assert "The job names show no matrix." in laptime.text(f"matrix {run.link}")


def test_slashes_and_commas_inside_brackets_stay_in_their_value(repo, laptime):
    times = {
        "t (a / b, [x, y])": 20,
        "t (c / d, [x, y])": 10,
        "t (${{ matrix.a }}, ${{ matrix.b }})": 1,
    }

    assert axes_by_matrix(repo, laptime, times) == {"t": [{"a / b": 2, "c / d": 1}]}


def test_a_name_truncated_at_100_characters_is_left_out_of_the_ratios(repo, laptime):
    times = {"t (linux, a)": 10, "t (windows, a)": 30, f"{'t (windows, ' + 'b' * 99:.97}...": 999}

    assert axes_by_matrix(repo, laptime, times) == {"t": [{"windows": 3, "linux": 1}]}


def test_known_factors_are_recovered_whatever_cells_are_missing(repo, laptime):
    rng = random.Random(5)
    for _ in range(10):
        factors = {"linux": 1, "macos": rng.randint(2, 5), "windows": rng.randint(6, 9)}
        suites = {f"suite-{letter}": rng.randint(10, 500) for letter in "abcdef"}
        cells = [
            (system, suite)
            for system in factors
            for suite in suites
            if suite == "suite-a" or rng.random() < 0.8
        ]
        times = {
            f"t ({system}, {suite})": factors[system] * suites[suite]
            for system, suite in rng.sample(cells, len(cells))
        }

        assert axes_by_matrix(repo, laptime, times)["t"][0] == factors


def test_a_star_is_a_value_and_a_value_is_not_found_inside_a_word(repo, laptime):
    names = [f"Node {version}" for version in ("18.x", "20.x", "*")]
    names += [f"ci ({os}) / {callee}" for os in ("mac", "win") for callee in ("macos-pack", "lint")]
    link = repo.run(*(job(name, 90) for name in names), job("Node 22.x", 4, "failure")).link

    report = laptime.ask(f"matrix {link}")

    found = {f["name"]: len(f["axes"][0]["values"]) for f in report.data["families"]}
    assert found == {"Node": 4, "ci / macos-pack": 2, "ci / lint": 2}
    assert "1 of these jobs did not pass, which can skew a ratio." in report.notes


def test_any_names_can_be_read():
    rng = random.Random(5)
    bits = ["*", "3.9", "a", "(", ")", " ", " ", " / ", ", ", "...", "ubuntu", "[", "-", "${{"]
    for _ in range(1500):
        names = ["".join(rng.choices(bits, k=rng.randint(0, 6))) for _ in range(8)]
        jobs = [Job(1, name, 1, "completed", "success", 0, 0, 60, 0, True) for name in names]

        assert sum(family.seconds for family in find_matrices(jobs)) <= 8 * 60

"""Run the table of verdicts. Each case has a twin that differs in one fact and in its verdict."""

import pytest

from tests.features.failures.cases.table import World, all_cases

CASES = all_cases()


@pytest.mark.parametrize("name", CASES)
def test_a_case_and_its_twin_get_opposite_verdicts(name, github, laptime):
    case = CASES[name]

    verdict = case.observe(World(github, laptime, "acme/case"), twin=False)
    twin_verdict = case.observe(World(github, laptime, "acme/twin"), twin=True)

    assert (verdict, twin_verdict) == (case.expected, case.twin)

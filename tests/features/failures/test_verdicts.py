"""Run the table of verdicts. Each case has a twin that differs in one fact and in its verdict."""

import pytest

from tests.features.failures.cases.table import World, all_cases

CASES, CHANNEL_CASES = all_cases(), all_cases("channel")
PEOPLE = '[people]\nalice = ["slack:UALICE"]\nbob = ["slack:UBOB"]\ncarol = ["slack:UCAROL"]'


@pytest.mark.parametrize("name", CASES)
def test_a_case_and_its_twin_get_opposite_verdicts(name, github, configure, start, request):
    case, slack = CASES[name], None
    if name in CHANNEL_CASES:
        slack = request.getfixturevalue("slack")
        configure(PEOPLE)
    laptime = start()

    verdict = case.observe(World(github, laptime, "acme/case", slack), twin=False)
    twin_verdict = case.observe(World(github, laptime, "acme/twin", slack), twin=True)

    assert (verdict, twin_verdict) == (case.expected, case.twin)

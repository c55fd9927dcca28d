"""Diagnose simulated repositories, in which the cause of every failure is known."""

from tests.simulation.scoring import EXCUSES, recognised, simulate, wrongly_excused


async def test_real_failures_name_their_author_and_most_other_failures_are_recognised():
    verdicts = await simulate(600)

    assert sum(verdict.truth == "real" for verdict in verdicts) > 100
    assert wrongly_excused(verdicts) == []
    assert [verdict for verdict in verdicts if verdict.missing_suspects] == []
    for excuse in EXCUSES:
        right, with_evidence = recognised(verdicts, excuse)
        assert right >= 0.85 * with_evidence > 10, excuse

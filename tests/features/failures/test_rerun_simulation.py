"""Apply the re-run rule in a simulated repository, in which every failure's cause is known."""

from tests.simulation.reruns import Experiment


async def test_no_real_failure_is_rerun():
    experiment = await Experiment(automatic=True).run(2)

    assert experiment.causes["real"] == 0
    assert experiment.passed > 0

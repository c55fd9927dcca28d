"""The accuracy of diagnoses in simulated repositories, where every failure's cause is known."""

import asyncio
from typing import get_args

from benchmarks.testbed import Row
from bot.model.failure import Diagnosis
from tests.simulation.scoring import (
    DISGUISED_DEFINITION,
    EXCUSES,
    confusion_matrix,
    recognised,
    simulate,
    wrongly_excused,
)

FAILURES = 10_000


def confusion(testbed):
    verdicts = asyncio.run(simulate(FAILURES))
    matrix = confusion_matrix(verdicts)
    for truth in ("real", "disguised", *EXCUSES):
        counts = (f"{matrix[truth, diagnosis]} {diagnosis}" for diagnosis in get_args(Diagnosis))
        yield Row(f"Diagnoses of {truth} failures", ", ".join(counts))
    excused = len(wrongly_excused(verdicts))
    label = f"Real failures excused, of {FAILURES:,} failures, with disguised bugs counted apart"
    yield Row(label, str(excused), "0", not excused)
    disguised = [verdict.diagnosis for verdict in verdicts if verdict.truth == "disguised"]
    yield Row(
        f"Disguised bugs excused ({DISGUISED_DEFINITION})",
        f"{sum(diagnosis in EXCUSES for diagnosis in disguised)} of {len(disguised)}",
    )
    missed = sum(bool(verdict.missing_suspects) for verdict in verdicts)
    yield Row("Failures whose author is not a suspect", str(missed), "0", not missed)
    for excuse in EXCUSES:
        right, total = recognised(verdicts, excuse)
        measured = f"{right / total:.1%} of {total}"
        yield Row(f"Recognised as {excuse}, given evidence", measured, "85%", right >= 0.85 * total)

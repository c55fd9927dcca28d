"""The stored diagnosis of a failed attempt, which all messages about that attempt read."""

from typing import Literal, NamedTuple

from msgspec import Struct

from bot.model.failure import Failures

Phase = Literal["first_failure", "final"]
"""Commit messages and watches report the first failed job before its attempt has ended."""

Novelty = Literal["new", "persistent", "repeat", "outage", "unclear"]
"""How a failure compares with the previous failure of its series.

`persistent` means that a failure which was called flaky has happened again and no longer is.
"""

DIAGNOSIS_WAIT_SECONDS = 8
"""How long a message waits for its diagnosis. This leaves time to post it within 10 seconds."""


class DiagnosisKey(NamedTuple):
    repo_id: int
    run_id: int
    attempt: int
    phase: Phase = "final"


class StoredDiagnosis(Struct, frozen=True):
    failures: Failures
    """The verdicts and their evidence, stored as JSON. The runs in it have no jobs."""
    novelty: Novelty

    @property
    def is_excused(self) -> bool:
        """Whether nobody needs to act. A persistent failure counts although it is inherited."""
        if self.novelty == "outage":
            return True
        return self.failures.unrelated and self.novelty != "persistent"

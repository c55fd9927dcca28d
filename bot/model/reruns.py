"""The stored state of automatic re-runs, and the attempts that a re-run button refers to."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from bot.model.diagnoses import DiagnosisKey

SkipReason = Literal[
    "fork",
    "comment",
    "merge_queue",
    "billing",
    "not_excused",
    "failed_tests",
    "workflow_unreadable",
    "may_deploy",
    "superseded",
    "already_rerun",
    "budget",
    "paused",
    "too_old",
    "no_rule",
    "refused",
    "unconfirmed",
]
"""Why a failed attempt was not re-run. The names appear in logs, metrics and `why --json`."""

RerunState = Literal["pending", "requesting", "skipped", "started", "passed", "failed", "cancelled"]
"""`requesting` means that the intent is recorded, and that GitHub may or may not have received it.

The last three states are the results of the new attempt.
"""
UNDECIDED_STATES: tuple[RerunState, ...] = ("pending", "requesting")
STARTED_STATES: tuple[RerunState, ...] = ("started", "passed", "failed", "cancelled")

DEFAULT_RERUNS_PER_DAY = 20


class Skip(NamedTuple):
    reason: SkipReason
    detail: str = ""
    """The name of the job that the reason is about, or GitHub's explanation."""


class Rerun(Struct, frozen=True):
    """The decision about one run. A run is re-run automatically at most once."""

    repo_id: int
    run_id: int
    attempt: int
    """The attempt that failed."""
    failed_at: int
    state: RerunState = "pending"
    reason: SkipReason | None = None
    detail: str = ""
    requests: int = 0
    """How many times GitHub may have been asked."""
    requested_at: int = 0
    finished_at: int = 0

    @property
    def has_started(self) -> bool:
        return self.state in STARTED_STATES


class RerunCounts(Struct, frozen=True):
    started: int = 0
    passed: int = 0


def saved_attempts(attempts: Iterable[DiagnosisKey], channel: str = "") -> str:
    """Build the saved request of a button that re-runs several attempts.

    A button in a direct message names the `channel` whose access rules apply.
    """
    ids = sorted({(key.repo_id, key.run_id, key.attempt) for key in attempts})
    return json.dumps([{"attempts": json.dumps(ids), "channel": channel}, {}])


def parse_attempts(text: str) -> list[DiagnosisKey]:
    """Read the `attempts` value of a request from `saved_attempts`."""
    return [DiagnosisKey(*ids) for ids in json.loads(text)]

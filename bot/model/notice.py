"""What a channel is owed. These are stored, so a new field needs a default."""

from dataclasses import dataclass
from typing import Literal

from bot.model.run import Run

Outcome = Literal["passed", "failed", "timeout", "superseded", "other"]
BAD: tuple[Outcome, ...] = ("failed", "timeout")

Turn = Literal["broke", "fixed", ""]


@dataclass(frozen=True)
class Standing:
    """How a lane stood just before a run finished in it."""

    broken_since: int | None = None
    overtaken: bool = False
    """A newer run has finished already, so this one changes nothing."""

    def turn(self, outcome: Outcome) -> Turn:
        if self.overtaken:
            return ""
        if self.broken_since is None:
            return "broke" if outcome in BAD else ""
        return "fixed" if outcome == "passed" else ""


def outcome_of(run: Run) -> Outcome:
    """Read an outcome from the conclusion. Why a run was cancelled takes a closer look."""
    return "passed" if run.succeeded else "failed" if run.failed else "other"


def is_wanted(triggers: tuple[str, ...], outcome: Outcome, turn: Turn) -> bool:
    return (
        ("all" in triggers and outcome != "superseded")
        or ("failures" in triggers and outcome in BAD)
        or ("changes" in triggers and bool(turn))
    )


@dataclass(frozen=True)
class RunNotice:
    repo_id: int
    run_id: int
    attempt: int
    outcome: Outcome
    workflow: str = ""
    number: int = 0
    url: str = ""
    turn: Turn = ""
    broken_for: int | None = None
    pings: tuple[str, ...] = ()
    wanted: bool = True
    """False if it is to be posted only for a slowdown."""
    watch_slow: bool = False
    kind: Literal["run"] = "run"


@dataclass(frozen=True)
class CatchUp:
    notices: tuple[RunNotice, ...]
    kind: Literal["catch_up"] = "catch_up"


@dataclass(frozen=True)
class DigestNotice:
    repos: tuple[str, ...]
    since: int
    until: int
    tz: str = "UTC"
    kind: Literal["digest"] = "digest"


Notice = RunNotice | CatchUp | DigestNotice


@dataclass(frozen=True)
class Delivery:
    key: str
    """Unique for good: a second delivery with this key is never made."""
    channel: str
    notice: Notice
    tries: int = 0
    unsure: bool = False
    """An earlier try may have been posted."""

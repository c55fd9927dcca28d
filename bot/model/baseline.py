"""What a run is measured against."""

from dataclasses import dataclass
from typing import Literal

from bot.model.run import Run

BaseKind = Literal["previous", "last_success", "default_branch", "chosen"]
BaselineSource = Literal["branch", "default_branch", "any"]


@dataclass(frozen=True)
class Baseline:
    base: Run | None = None
    kind: BaseKind = "chosen"
    history: tuple[Run, ...] = ()
    """The earlier runs that usual ranges come from, newest first."""
    source: BaselineSource = "branch"

"""The earlier runs that a run is compared with."""

from typing import Literal

from msgspec import Struct

from bot.model.run import Run

BaseKind = Literal["previous", "last_success", "default_branch", "chosen"]
BaselineSource = Literal["branch", "default_branch", "any"]


class Baseline(Struct, frozen=True):
    base: Run | None = None
    kind: BaseKind = "chosen"
    history: tuple[Run, ...] = ()
    """The earlier runs that usual ranges come from, newest first."""
    source: BaselineSource = "branch"

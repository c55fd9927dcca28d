"""Postpones Python's full garbage collections while large reports are in memory."""

import asyncio
import gc

_POSTPONE_SECONDS = 5.0
_LONGEST_POSTPONEMENT_SECONDS = 120.0
_NEVER = 2**31 - 1


class CollectionPostponer:
    """Postpones full garbage collections, and resumes them after a quiet period.

    A full collection stops every thread while it visits the objects of a large report. They
    have no cycles and are freed with the report, so a collection is short a moment later.
    Collections of young objects go on as usual.
    """

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._thresholds = gc.get_threshold()
        self._deadline = 0.0

    def postpone(self) -> None:
        """Postpone full collections for a few more seconds, up to a limit that bounds memory."""
        loop = asyncio.get_running_loop()
        if self._timer and loop.time() >= self._deadline:
            return
        if self._timer:
            self._timer.cancel()
        else:
            self._thresholds = gc.get_threshold()
            self._deadline = loop.time() + _LONGEST_POSTPONEMENT_SECONDS
            gc.set_threshold(*self._thresholds[:2], _NEVER)
        self._timer = loop.call_later(_POSTPONE_SECONDS, self._expire)

    def resume(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            gc.set_threshold(*self._thresholds)

    def _expire(self) -> None:
        self.resume()
        # Under constant load, the next read would postpone the collection again before it had run.
        if asyncio.get_running_loop().time() >= self._deadline:
            gc.collect()

"""Finds diagnoses that were already made, so that a report on many runs reads no log twice."""

from collections.abc import Awaitable, Callable

from bot.model.clock import Clock
from bot.model.diagnoses import DiagnosisKey
from bot.model.failure import Failures

_MAX_REMEMBERED = 1000


class KnownDiagnoses:
    """Reads the stored diagnoses, and remembers those that this process made for a report.

    A report's diagnosis has a short time limit, so it is never stored where messages and re-runs
    would act on it.
    """

    def __init__(
        self, find_stored: Callable[[DiagnosisKey], Awaitable[Failures | None]], clock: Clock
    ) -> None:
        self._find_stored = find_stored
        self._clock = clock
        self._remembered: dict[DiagnosisKey, tuple[float, Failures]] = {}

    async def find(self, key: DiagnosisKey) -> Failures | None:
        if stored := await self._find_stored(key):
            return stored
        expires_at, failures = self._remembered.get(key, (0, None))
        return failures if self._clock() < expires_at else None

    def remember(self, key: DiagnosisKey, failures: Failures, seconds: float) -> None:
        self._remembered[key] = self._clock() + seconds, failures
        if len(self._remembered) > _MAX_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]

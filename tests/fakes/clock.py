"""A clock that a test can advance, shared by Laptime and the fake GitHub."""

import time


class FakeClock:
    """Real time plus an offset, so that time still passes while a test waits."""

    def __init__(self):
        self._offset = 0.0

    def __call__(self):
        return time.time() + self._offset

    def advance(self, seconds):
        self._offset += seconds

    def set(self, now):
        self._offset = now - time.time()


class FakeSleep:
    """A replacement for sleeping, which advances a clock and runs the events that fall due."""

    def __init__(self, clock):
        self._clock, self._events = clock, []
        self.slept = 0

    def after(self, seconds, event):
        self._events.append((seconds, event))

    async def __call__(self, seconds):
        self._clock.advance(seconds)
        self.slept += seconds
        while self._events and self._events[0][0] <= self.slept:
            self._events.pop(0)[1]()

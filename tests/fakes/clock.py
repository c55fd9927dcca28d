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

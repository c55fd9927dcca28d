"""The sliding-window rate limit that the fake Slack and Discord share."""

import time
from collections import defaultdict


class Rate:
    """Allows `calls` calls per key in any window of `seconds`."""

    def __init__(self, calls, seconds):
        self.calls, self.seconds = calls, seconds
        self._made = defaultdict(list)

    def remaining(self, key):
        """Return how many calls are left, and the seconds until there is one more."""
        now = time.monotonic()
        made = self._made[key] = [at for at in self._made[key] if at > now - self.seconds]
        return self.calls - len(made), min(made, default=now) + self.seconds - now

    def spend(self, key):
        """Count a call, or give the seconds that it has to wait."""
        left, wait = self.remaining(key)
        if not left:
            return wait
        self._made[key].append(time.monotonic())
        return 0

"""The share of GitHub's quota that each kind of work leaves alone. People's commands leave none."""

DELIVERING = 0.1
POLLING = 0.2
SPARE_TIME = 0.5
"""The sweep for re-runs, and filling in history."""

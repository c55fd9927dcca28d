"""Replays of runs with a change applied: `whatif` and `advise`."""

"""The type of the clock that is passed to everything that needs the current time."""

from collections.abc import Callable

Clock = Callable[[], float]
"""A function that returns the current time, in seconds since the Unix epoch."""

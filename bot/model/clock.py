"""The type of the clock that is passed to everything that needs the current time."""

from collections.abc import Awaitable, Callable

Clock = Callable[[], float]
"""A function that returns the current time, in seconds since the Unix epoch."""
Sleep = Callable[[float], Awaitable[None]]
"""A function that returns once that many seconds have passed on the clock."""

"""What is kept of a failed job's log."""

from msgspec import Struct

MAX_LINES = 10
MAX_MORE_LINES = 40
MAX_LINE_LENGTH = 200
MAX_TESTS = 100


class Excerpt(Struct, frozen=True):
    """Every string is masked, and none is longer than `MAX_LINE_LENGTH`."""

    lines: tuple[str, ...] = ()
    """In the log's order, without timestamps, colours or the runner's marks."""
    reason: str | None = None
    """The one of `lines` that says most."""
    more_lines: tuple[str, ...] = ()
    """`lines`, with what surrounds them and the further errors."""
    tests: tuple[str, ...] = ()
    """The first `MAX_TESTS` that failed, as their runner names them."""
    signature: tuple[str, ...] = ()
    """To be compared as a set. An empty one matches nothing and differs from nothing."""
    step: str | None = None
    """The failing step's heading in the log, such as `Run pytest`."""
    infrastructure: bool = False
    """The runner, the network or the disk failed, and no test or compiler did."""
    timed_out: bool = False
    """The step or the job reached its time limit."""

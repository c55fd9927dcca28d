"""Split a log into steps, and keep the steps that may have failed the job."""

import math
import re
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from bot.logs.blocks import STEP_HEADING, line_bounds
from bot.logs.lines import TIMESTAMP, Line, parse_lines
from bot.logs.output_buffer import OutputBuffer

_CLEANUP_HEADINGS = (b"Post job cleanup.", b"Cleaning up orphan processes")
_ERROR_MARK = b"##[error]"
_RUNNER_FAILURE_MESSAGE = (
    rb"Process completed with exit code|The operation was canceled|The action .{1,300} timed out"
    rb"|The runner has received|The process .{1,300} failed with exit code"
)
_MORE_OUTPUT = rb"\dZ (?!##\[|\n)"
# How a composite action ends a step that has `continue-on-error`.
_CONTINUE_ON_ERROR_MARK = b";outcome=failure;conclusion=success"
_MAX_BOUNDARIES = 5000
_MAX_CANDIDATE_BYTES = 5_000_000
_BUILD_FAILURE_MESSAGES = (
    b": *** [",
    b"ninja: build stopped",
    b"error: could not compile",
    b"BUILD FAIL",
)

MAX_FAILED_STEPS = 5


class StepHint(Struct, frozen=True):
    """A failed step as GitHub's API describes it. Times are epoch seconds."""

    name: str = ""
    started_at: int | None = None
    completed_at: int | None = None


class LogStep(Struct):
    heading: str | None = None
    echoes_script: bool = False
    """The runner printed a script or inputs after the heading, as it does for a real step."""
    is_cleanup: bool = False
    started_at: int | None = None
    ended_at: int | None = None
    last_error_at: int | None = None
    has_error: bool = False
    runner_reported_failure: bool = False
    """The runner printed one of its own failure messages, such as an exit code."""
    ends_in_error: bool = False
    has_next_step: bool = False
    number: int = 0
    has_build_failure: bool = False
    earlier_build: "LogStep | None" = None
    """The latest earlier step that passed although a build failed in it."""
    output: OutputBuffer = field(default_factory=OutputBuffer)

    @property
    def failed(self) -> bool:
        """Tell whether the step failed. An error in mid-step may be only an annotation."""
        return self.runner_reported_failure or self.ends_in_error

    def add(self, block: bytes) -> None:
        if not block.strip():
            return
        self.output.add(block)
        self.has_build_failure |= any(message in block for message in _BUILD_FAILURE_MESSAGES)
        at = block.rfind(_ERROR_MARK)
        start, end = line_bounds(block, at)
        if at >= 0 and _is_line_prefix(block[start:at]):
            self.has_error = self.ends_in_error = True
            self.last_error_at = _parse_timestamp(block[start:at])
            self.runner_reported_failure |= bool(
                re.match(_RUNNER_FAILURE_MESSAGE, block[at + len(_ERROR_MARK) : end])
            )
            block = block[end:]
        if self.ends_in_error and re.search(_MORE_OUTPUT, block):
            self.ends_in_error = False
        if self.has_error and _CONTINUE_ON_ERROR_MARK in block:
            self.runner_reported_failure = self.ends_in_error = False

    def lines(self) -> list[Line]:
        """Parse the step's output, without the runner's echo of its script and environment."""
        lines = parse_lines(self.output.contents())
        if self.echoes_script:
            for index, line in enumerate(lines):
                if line.mark in ("endgroup", "error"):
                    return lines[index:] if line.mark == "endgroup" else lines
            return []
        return lines


class _Rank(NamedTuple):
    """The signs that a step is the one that failed the job, the strongest first."""

    matches_hint: bool
    has_error: bool
    failed: bool
    has_hinted_name: bool
    started_after_hint_began: bool
    erred_as_hint_ended: bool
    started_before_hint_ended: bool
    is_not_cleanup: bool


class StepSplitter:
    def __init__(self, hint: StepHint | None) -> None:
        self._hint = hint or StepHint()
        self._current = LogStep()
        self._candidates: list[LogStep] = []
        self._boundary_count = 0
        self._tie_count = 0

    def add(self, block: bytes) -> None:
        consumed = 0
        for start, end in self._find_boundaries(block):
            self._current.add(block[consumed:start])
            consumed = start
            if step := self._step_at(block, start, end):
                self._current.has_next_step = True
                self._current.ended_at = step.started_at
                self._consider_candidate(self._current)
                step.number = self._current.number + 1
                step.earlier_build = self._current.earlier_build
                if self._current.has_build_failure and not self._current.failed:
                    step.earlier_build = replace(self._current, earlier_build=None)
                self._current, consumed = step, end
        self._current.add(block[consumed:])

    def finish(self) -> list[LogStep]:
        """Return the steps that most likely failed the job, in log order."""
        self._consider_candidate(self._current)
        return self._candidates

    @property
    def has_dropped_candidate(self) -> bool:
        return self._tie_count > len(self._candidates)

    def matches_hint(self, step: LogStep) -> bool:
        start, end = self._hint.started_at, self._hint.completed_at or math.inf
        if start is None:
            return False
        if step.last_error_at is not None and start <= step.last_error_at <= end + 1:
            return True
        # A container action, or a step whose runner died, fails with no message from the runner.
        started_on_time = step.started_at is not None and 0 <= step.started_at - start <= 1
        return (started_on_time and (step.ended_at or end) >= end - 1) or (
            not step.has_next_step and start <= (step.started_at or 0) <= end
        )

    def _find_boundaries(self, block: bytes) -> list[tuple[int, int]]:
        found = set()
        for heading in (STEP_HEADING, *_CLEANUP_HEADINGS):
            at = block.find(heading) if self._boundary_count < _MAX_BOUNDARIES else -1
            while at >= 0:
                start, end = line_bounds(block, at)
                self._boundary_count += 1
                if _is_line_prefix(block[start:at]):
                    found.add((start, end))
                at = block.find(heading, end)
        return sorted(found)

    def _step_at(self, block: bytes, start: int, end: int) -> LogStep | None:
        """Start the step whose heading is at these offsets, or return None if it is no step."""
        following_end = line_bounds(block, end)[1]
        line, following, *_ = *parse_lines(block[start:following_end]), Line("")
        started_at = _parse_timestamp(block[start:end])
        if line.mark != "group":
            return LogStep(is_cleanup=True, started_at=started_at)
        echoed = (
            following.mark == "endgroup"
            or following.text.startswith(("with:", "env:", "shell: "))
            or following.text.startswith(line.text.removeprefix("Run ")[:40])
            or b"\x1b[36;1m" in block[end : end + 50]
        )
        if not echoed and self._current.echoes_script and not self._current.failed:
            # The script itself printed `::group::Run the tests`.
            return None
        return LogStep(line.text, echoed, started_at=started_at)

    def _consider_candidate(self, step: LogStep) -> None:
        rank = self._rank(step)
        best = self._rank(self._candidates[0]) if self._candidates else ()
        if rank > best or (rank == best and not step.has_error):
            self._candidates, self._tie_count = [step], 1
        elif rank == best:
            tied = [*self._candidates[: MAX_FAILED_STEPS - 1], step]
            if sum(step.output.size for step in tied) <= _MAX_CANDIDATE_BYTES:
                self._candidates = tied
            self._tie_count += 1

    def _rank(self, step: LogStep) -> _Rank:
        fits = self.matches_hint(step)
        started_at = step.started_at or 0
        hint_start, hint_end = self._hint.started_at or 0, self._hint.completed_at or 0
        # The API's times are whole seconds, so a neighbour can fit too, though less well.
        return _Rank(
            matches_hint=fits and (step.has_error or not step.is_cleanup),
            has_error=step.has_error,
            failed=step.failed,
            has_hinted_name=step.heading == self._hint.name,
            started_after_hint_began=fits and started_at >= hint_start,
            erred_as_hint_ended=fits and (step.last_error_at or 0) >= hint_end - 1,
            started_before_hint_ended=fits and started_at < hint_end,
            is_not_cleanup=not step.is_cleanup,
        )


def _is_line_prefix(start: bytes) -> bool:
    """Tell whether only a timestamp, `gh`'s columns or nothing comes before a mark."""
    return start.endswith((b"Z ", b"\t", "\ufeff".encode())) or not start


def _parse_timestamp(line: bytes) -> int | None:
    found = re.search(TIMESTAMP.encode(), line[:600])
    try:
        return int(datetime.fromisoformat(found[0].decode()).timestamp()) if found else None
    except ValueError:
        return None

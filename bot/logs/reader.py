"""From a failed job's log, or failing that its annotations, to an excerpt."""

import copy
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.logs.blocks import BlockSplitter
from bot.logs.classify import classify_lines
from bot.logs.failed_tests import find_failed_tests
from bot.logs.lines import MAX_LINE_CHARS, Line, parse_lines
from bot.logs.outages import is_infrastructure, mark_outages
from bot.logs.roles import TEST_ROLES, Role
from bot.logs.selection import display_text, select_lines
from bot.logs.signature import build_signature, signature_parts
from bot.logs.steps import LogStep, StepHint, StepSplitter
from bot.model.excerpt import MAX_TESTS, Excerpt

_MAX_ANNOTATIONS = 50
_GITHUB_MAX_ERROR_ANNOTATIONS = 10


class _StepAnalysis(Struct, frozen=True):
    excerpt: Excerpt
    signature_parts: set[str]
    evidence_level: int
    """2 for failed tests, 1 for a compiler's or a linter's errors, else 0."""


class LogReader:
    """Reads a log of any size in a few megabytes, and leaves the matching to `excerpt`."""

    def __init__(self, step: StepHint | None = None) -> None:
        self._blocks = BlockSplitter()
        self._steps = StepSplitter(step)

    def feed(self, chunk: bytes) -> None:
        for block in self._blocks.feed(chunk):
            self._steps.add(block)

    @property
    def is_text(self) -> bool:
        """Tell whether the bytes so far are text. If they are not, the excerpt is empty."""
        return self._blocks.is_text

    def excerpt(
        self, passing: Collection[int] = frozenset(), *, truncated: bool = False
    ) -> Excerpt:
        """Sum up what was fed. `cut_short` says that the log goes on beyond it."""
        if not self.is_text:
            return Excerpt()
        steps = copy.deepcopy(self._steps)
        steps.add(self._blocks.remainder)
        candidates = steps.finish()
        readings = [
            self._analyze_step(
                step, passing, not truncated or (step.has_next_step and steps.matches_hint(step))
            )
            for step in candidates
        ]
        # Which of several failed the job is a guess, so only what holds for all may excuse it.
        all_read = not steps.has_dropped_candidate
        known = all_read and all(analysis.signature_parts for analysis in readings)
        parts = (
            set().union(*(analysis.signature_parts for analysis in readings)) if known else set()
        )
        return replace(
            max(readings, key=lambda analysis: analysis.evidence_level).excerpt,
            signature=build_signature(parts),
            infrastructure=all_read
            and all(analysis.excerpt.infrastructure for analysis in readings),
            timed_out=any(analysis.excerpt.timed_out for analysis in readings),
        )

    def _analyze_step(self, step: LogStep, passing: Collection[int], whole: bool) -> _StepAnalysis:
        lines = step.lines()
        errors = [line.text for line in lines if line.mark == "error"]
        by_an_action = bool(errors) and not errors[-1].startswith("Process completed with")
        reading = _analyze_lines(lines, passing, step.heading or "", by_an_action)
        excerpt = replace(reading.excerpt, step=step.heading and display_text(step.heading))
        breaks_off = step.heading and not step.has_next_step and not step.failed
        cancelled = "The operation was canceled." in errors
        if whole and not breaks_off and not step.output.overflowed:
            return replace(
                reading,
                excerpt=excerpt,
                signature_parts=set() if cancelled else reading.signature_parts,
            )
        return replace(
            reading, excerpt=replace(excerpt, infrastructure=False), signature_parts=set()
        )


def excerpt_from_annotations(messages: Sequence[str]) -> Excerpt:
    """Make what can be made of a job's failure annotations, where there is no log."""
    lines: list[Line] = []
    for message in messages[:_MAX_ANNOTATIONS]:
        first, *rest = parse_lines(message.strip()[: 10 * MAX_LINE_CHARS].encode(errors="replace"))
        lines.append(replace(first, mark="error"))
        lines += (replace(line, indent=line.indent + 1) for line in rest)
    reading = _analyze_lines(lines, frozenset(), "", is_action_step=False)
    # GitHub keeps only a step's first errors, and a bare message could be any test's.
    whole = len(messages) < _GITHUB_MAX_ERROR_ANNOTATIONS and reading.evidence_level
    return replace(
        reading.excerpt, signature=build_signature(reading.signature_parts) if whole else ()
    )


def _analyze_lines(
    lines: Sequence[Line], passing: Collection[int], command: str, is_action_step: bool
) -> _StepAnalysis:
    entries = classify_lines(lines)
    tests = find_failed_tests(entries)
    failed = set(tests.names)
    for entry in entries:
        if entry.role in TEST_ROLES and entry.test in tests.passed_on_retry:
            entry.role = Role.NOISE
        elif entry.role is Role.TEST and entry.test not in failed:
            entry.role = Role.TEST_MENTION
    mark_outages(entries, command, is_action_step)
    choice = select_lines(entries, passing)
    roles = {entry.role for entry in entries}
    excerpt = Excerpt(
        lines=choice.lines,
        reason=choice.reason,
        more_lines=choice.more_lines,
        tests=tuple(map(display_text, tests.names[:MAX_TESTS])),
        infrastructure=is_infrastructure(entries, is_action_step),
        timed_out=Role.LIMIT in roles,
    )
    evidence = 2 if tests.names else int(Role.DIAGNOSTIC in roles)
    return _StepAnalysis(excerpt, signature_parts(entries, tests), evidence)

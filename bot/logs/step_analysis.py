"""Analyse the output of one failed step."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from bot.logs.classify import classify_lines
from bot.logs.error_kinds import ErrorKinds
from bot.logs.failed_tests import FailedTests, find_failed_tests
from bot.logs.lines import Line
from bot.logs.measurements import find_measurements
from bot.logs.outages import infrastructure_kind, mark_outages
from bot.logs.patterns import phrases
from bot.logs.pull_request_checks import checks_pull_request
from bot.logs.roles import TEST_ROLES, Entry, Role
from bot.logs.selection import SelectedLines, display_text, select_lines
from bot.logs.signature import build_signature, part_for_test, signature_parts
from bot.logs.source_files import diagnostic_files, file_of_test
from bot.logs.steps import LogStep
from bot.model.excerpt import MAX_FILES, MAX_TESTS, FailedStep, FailedTest


class EvidenceLevel(IntEnum):
    """The most specific kind of failure that a step's output names."""

    NONE = 0
    DIAGNOSTICS = 1
    """The output has a compiler's or a linter's errors."""
    FAILED_TESTS = 2


class StepAnalysis(Struct, frozen=True):
    step: FailedStep = FailedStep()
    selected: SelectedLines = SelectedLines()
    signature_parts: frozenset[str] = frozenset()
    evidence_level: EvidenceLevel = EvidenceLevel.NONE
    timed_out: bool = False

    def without_signature(self) -> "StepAnalysis":
        return replace(self, step=replace(self.step, signature=()), signature_parts=frozenset())


def analyze_step(step: LogStep, passing: Collection[int], *, is_whole: bool) -> StepAnalysis:
    """Analyse a step of a log. A step that was not read in full gets no signature and no excuse."""
    lines = step.lines()
    errors = [line.text for line in lines if line.mark == "error"]
    is_action = bool(errors) and not errors[-1].startswith("Process completed with")
    analysis = analyze_lines(lines, passing, step.heading, is_action=is_action)
    if step.earlier_build and _lacks_build_output(analysis):
        with_build = [*step.earlier_build.lines(), *lines]
        extended = analyze_lines(with_build, passing, step.heading, is_action=is_action)
        if extended.evidence_level is EvidenceLevel.DIAGNOSTICS:
            analysis = extended
    breaks_off = step.heading and not step.has_next_step and not step.failed
    if not is_whole or breaks_off or step.output.overflowed:
        unexcused = replace(analysis.step, infrastructure_kind=None)
        return replace(analysis, step=unexcused).without_signature()
    return analysis.without_signature() if "The operation was canceled." in errors else analysis


def analyze_lines(
    lines: Sequence[Line], passing: Collection[int], heading: str | None, *, is_action: bool
) -> StepAnalysis:
    """Analyse a step's lines. `is_action` means that an action, not a script, printed them."""
    entries = classify_lines(lines)
    tests = find_failed_tests(entries)
    failed_names = {entry.test for entry in tests.entries}
    for entry in entries:
        if entry.role in TEST_ROLES and entry.test in tests.passed_on_retry:
            entry.role = Role.NOISE
        elif entry.role is Role.TEST and entry.test not in failed_names:
            entry.role = Role.TEST_MENTION
    command = heading or ""
    mark_outages(entries, command, is_action)
    selected = select_lines(entries, passing)
    roles = {entry.role for entry in entries}
    evidence_level = _evidence_level(tests, roles)
    parts = signature_parts(entries, tests)
    step = FailedStep(
        heading=heading and display_text(heading),
        reason=selected.reason,
        tests=_describe_tests(tests, entries),
        signature=build_signature(parts),
        infrastructure_kind=infrastructure_kind(entries, is_action),
        measurements=find_measurements(entries, has_tests=bool(tests.entries)),
        files=tuple(map(display_text, diagnostic_files(entries)[:MAX_FILES])),
        checks_pull_request=not evidence_level and checks_pull_request(command, selected.lines),
    )
    return StepAnalysis(step, selected, frozenset(parts), evidence_level, Role.LIMIT in roles)


def _evidence_level(tests: FailedTests, roles: Collection[Role]) -> EvidenceLevel:
    if tests.entries:
        return EvidenceLevel.FAILED_TESTS
    return EvidenceLevel.DIAGNOSTICS if Role.DIAGNOSTIC in roles else EvidenceLevel.NONE


def _describe_tests(tests: FailedTests, entries: Sequence[Entry]) -> tuple[FailedTest, ...]:
    kinds = ErrorKinds(entries)
    described = []
    for test in tests.entries[:MAX_TESTS]:
        (test_id,) = build_signature({part_for_test(test)})
        kind = kinds.of(test)
        file = file_of_test(test, entries)
        described.append(
            FailedTest(
                id=test_id,
                name=display_text(test.test or ""),
                error_kind=kind and display_text(kind),
                file=file and display_text(file),
            )
        )
    return tuple(described)


def _lacks_build_output(analysis: StepAnalysis) -> bool:
    """Tell whether a step failed only because something that it needs was never built."""
    if analysis.evidence_level or analysis.step.infrastructure:
        return False
    return bool(re.search(phrases.MISSING_OUTPUT, (analysis.step.reason or "").lower()))

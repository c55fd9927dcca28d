"""Build an excerpt from a failed job's log or, if there is no log, from its annotations."""

import copy
from collections.abc import Collection, Sequence
from itertools import chain

from more_itertools import interleave_longest
from msgspec.structs import replace

from bot.logs.blocks import BlockSplitter
from bot.logs.lines import MAX_LINE_CHARS, Line, parse_lines
from bot.logs.signature import build_signature, number_duplicates
from bot.logs.step_analysis import StepAnalysis, analyze_lines, analyze_step
from bot.logs.steps import MAX_FAILED_STEPS, LogStep, StepHint, StepSplitter
from bot.model.excerpt import MAX_LINES, MAX_MORE_LINES, MAX_TESTS, PARSER_VERSION, Excerpt

_MAX_ANNOTATIONS = 50
_GITHUB_MAX_ERROR_ANNOTATIONS = 10


class LogReader:
    """Reads a log of any size in bounded memory. Pattern matching is left to `excerpt`."""

    def __init__(self, step: StepHint | None = None, later_steps: Sequence[StepHint] = ()) -> None:
        """Take the API's first failed step, and any that failed after it."""
        hints = [step, *later_steps]
        self._blocks = BlockSplitter()
        self._splitters = [StepSplitter(hint) for hint in hints[:MAX_FAILED_STEPS]]
        self._failed_step_count = len(hints)

    def feed(self, chunk: bytes) -> None:
        for block in self._blocks.feed(chunk):
            for splitter in self._splitters:
                splitter.add(block)

    @property
    def is_text(self) -> bool:
        """Tell whether the bytes so far are text. If they are not, the excerpt is empty."""
        return self._blocks.is_text

    def excerpt(
        self, passing: Collection[int] = frozenset(), *, truncated: bool = False
    ) -> Excerpt:
        """Summarize the log so far. `truncated` means that its end was not read."""
        if not self.is_text:
            return Excerpt()
        steps: dict[int, LogStep] = {}
        whole_steps = set()
        splitters = copy.deepcopy(self._splitters)
        for splitter in splitters:
            splitter.add(self._blocks.remainder)
            for step in splitter.finish():
                steps[step.number] = step
                if not truncated or (step.has_next_step and splitter.matches_hint(step)):
                    whole_steps.add(step.number)
        analyses = [
            analyze_step(steps[number], passing, is_whole=number in whole_steps)
            for number in sorted(steps)
        ]
        has_dropped_step = any(splitter.has_dropped_candidate for splitter in splitters)
        if has_dropped_step or len(steps) < self._failed_step_count:
            # An empty analysis stands for the steps that were not read, so nothing excuses the job.
            analyses.append(StepAnalysis())
        return _combine_steps(analyses)


def excerpt_from_annotations(messages: Sequence[str]) -> Excerpt:
    """Build an excerpt from a job's failure annotations."""
    lines: list[Line] = []
    for message in messages[:_MAX_ANNOTATIONS]:
        first, *rest = parse_lines(message.strip()[: 10 * MAX_LINE_CHARS].encode(errors="replace"))
        lines.append(replace(first, mark="error"))
        lines += (replace(line, indent=line.indent + 1) for line in rest)
    analysis = analyze_lines(lines, frozenset(), None, is_action=False)
    # GitHub keeps only a step's first errors, and a bare message could be from any test.
    is_complete = len(messages) < _GITHUB_MAX_ERROR_ANNOTATIONS and analysis.evidence_level
    return _combine_steps([analysis if is_complete else analysis.without_signature()])


def _combine_steps(analyses: Sequence[StepAnalysis]) -> Excerpt:
    """Merge the failed steps. The job has a signature or an excuse only if each step has one."""
    shown = [analysis for analysis in analyses if analysis.selected.lines]
    if not shown:
        return Excerpt()
    lead = max(
        shown, key=lambda analysis: (analysis.evidence_level, not analysis.step.infrastructure)
    )
    steps = tuple(analysis.step for analysis in analyses)
    reasons = [analysis.step.reason for analysis in (lead, *shown) if analysis.step.reason]
    lines = _share_lines([analysis.selected.lines for analysis in shown], reasons, MAX_LINES)
    more_lines = [analysis.selected.more_lines for analysis in shown]
    step_parts = [analysis.signature_parts for analysis in analyses]
    parts = number_duplicates(chain.from_iterable(step_parts)) if all(step_parts) else set()
    return Excerpt(
        lines=lines,
        reason=lead.step.reason,
        more_lines=_share_lines(more_lines, lines, MAX_MORE_LINES),
        tests=tuple(dict.fromkeys(test.name for step in steps for test in step.tests))[:MAX_TESTS],
        signature=build_signature(parts),
        step=lead.step.heading,
        infrastructure=all(step.infrastructure for step in steps),
        timed_out=any(analysis.timed_out for analysis in analyses),
        failed_steps=steps,
        parser_version=PARSER_VERSION,
    )


def _share_lines(
    lines_by_step: Sequence[Sequence[str]], required: Sequence[str], limit: int
) -> tuple[str, ...]:
    """Keep the required lines, and share the rest of the limit equally between the steps."""
    kept = list(dict.fromkeys(chain(required, interleave_longest(*lines_by_step))))[:limit]
    return tuple(dict.fromkeys(line for line in chain(*lines_by_step) if line in kept))

"""Choose the two findings about a run that involve the most time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.features.failures.flakes import find_flaky_jobs
from bot.features.graph.critical_path import infer_critical_path, job_spans
from bot.features.graph.matrix import MatrixGroup
from bot.features.runs.view_job_labels import JobLabels
from bot.features.runs.view_run import run_link
from bot.features.trends.shifts import find_job_shifts
from bot.model.durations import MINUTE, format_duration, format_rough
from bot.model.run import Run
from bot.report.report import Row, Span, pluralize, row


class _Finding(NamedTuple):
    seconds: float
    """The time that the finding involves, by which findings are ranked."""
    row: Row


def finding_rows(
    run: Run, history: Sequence[Run], matrices: Sequence[MatrixGroup], labels: JobLabels
) -> list[Row]:
    largest_of_each_kind = [
        max(kind, key=lambda finding: finding.seconds, default=None)
        for kind in (
            _slowdowns(run, history, labels),
            _flakes(run, labels),
            _slow_matrix_values(run, matrices),
            _bottlenecks(run, labels),
        )
    ]
    ranked = sorted(filter(None, largest_of_each_kind), key=lambda finding: -finding.seconds)
    return [row("💡 ", *text.spans) for _, text in ranked[:2]]


def wait_row(run: Run) -> Row | None:
    """Report a long wait for runners on the critical path, which job times do not include."""
    elapsed = run.elapsed_seconds if run.finished else None
    if not elapsed or not (path := infer_critical_path(job_spans(run))):
        return None
    waited = sum(span.job.runner_wait or 0 for span in path.spans)
    if waited < _noticeable_seconds(elapsed):
        return None
    cause = "runners or an approval" if path.maybe_blocked else "runners"
    return row(Span(f"It waited about {format_rough(waited)} for {cause}", "strong"))


def _noticeable_seconds(elapsed: int) -> float:
    return max(2 * MINUTE, elapsed / 4)


def _slowdowns(run: Run, history: Sequence[Run], labels: JobLabels) -> Iterator[_Finding]:
    for shift in find_job_shifts([*reversed(history), run]):
        if shift.should_alert:
            text = f" has taken {format_duration(shift.seconds)} longer since run "
            # It has cost this much in every run since.
            cost_seconds = shift.seconds * len(shift.after)
            yield _Finding(cost_seconds, row(labels(shift.name), text, run_link(shift.first_run)))


def _flakes(run: Run, labels: JobLabels) -> Iterator[_Finding]:
    if flaky := find_flaky_jobs([run]):
        lost = sum(job.lost_seconds for job in flaky)
        if lost < MINUTE:
            return
        who = labels(flaky[0].name) if len(flaky) == 1 else pluralize(len(flaky), "job")
        yield _Finding(
            lost,
            row(who, f" failed, then passed on the same commit: {format_duration(lost)} lost"),
        )


def _slow_matrix_values(run: Run, matrices: Sequence[MatrixGroup]) -> Iterator[_Finding]:
    for matrix in matrices:
        if not all(job.succeeded or run.is_saved_page for job in matrix.jobs):
            continue
        for axis in matrix.axes:
            slow, fast = axis.values[0], axis.values[-1]
            # An axis with few, often repeated values is a setting. Others select different work.
            if (
                slow.ratio
                and slow.ratio >= 1.2
                and axis.comparable_jobs >= max(3, len(axis.values))
            ):
                text = f"{slow.value} takes {slow.ratio:.2f}× as long as {fast.value}"
                cost_seconds = slow.seconds * (1 - 1 / slow.ratio)
                if cost_seconds >= MINUTE:
                    where = f" in {matrix.name}" if len(matrices) > 1 else ""
                    yield _Finding(cost_seconds, row(f"{text}{where}, all else equal"))


def _bottlenecks(run: Run, labels: JobLabels) -> Iterator[_Finding]:
    elapsed = run.elapsed_seconds if run.finished else None
    if not elapsed or not (path := infer_critical_path(job_spans(run))):
        return
    # The duration of a job that failed or hung says nothing about its speed.
    worked = run.is_saved_page or path.longest.job.succeeded
    if (
        worked
        and _noticeable_seconds(elapsed) <= path.max_saving_seconds
        and len(run.final_jobs) > len(path.spans)
    ):
        text = (
            " seems to hold the run up: it could end up to "
            f"{format_duration(path.max_saving_seconds)} sooner"
        )
        yield _Finding(path.max_saving_seconds, row(labels(path.longest.job.name), text))

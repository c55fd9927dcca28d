"""Build the report for the `compare` command."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.features.graph.critical_path import infer_critical_path, job_spans
from bot.features.runs import view_run
from bot.features.runs.comparison import Comparison, JobChange, compare, most_changed_step
from bot.features.runs.view_change import baseline_source_note, change_row, range_note
from bot.features.runs.view_job_labels import JobLabels
from bot.features.trends.view_before_after import metric_change_row
from bot.model.baseline import Baseline
from bot.model.durations import MINUTE, format_duration, format_signed
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, aside, row, section

_NOTABLE_SECONDS = 30


def compare_report(run: Run, baseline: Baseline, paging: view_run.Paging) -> Report:
    base = baseline.base
    comparison = compare(run, base, baseline.history)
    ids = view_run.action_ids(run)
    figures, base_figures = _elapsed_and_wait(run), _elapsed_and_wait(base)
    if base and baseline.kind == "chosen":
        ids |= {"base_repo": base.repo_id, "base": base.id, "base_attempt": base.attempt}
    report = replace(
        view_run.base_report(run, "Comparison"),
        notes=(baseline_source_note(baseline), _history_note(run, baseline)),
        repeat_action=Action("", "compare", ids),
        data={
            "run": view_run.run_data(run),
            "base": view_run.run_data(base),
            "change_seconds": comparison.change_seconds,
            **figures,
            **{f"base_{key}": value for key, value in base_figures.items()},
            "jobs": [
                {
                    "id": view_run.job_id(run, change.job),
                    "name": change.name,
                    "seconds": change.job.seconds if change.job else None,
                    "base_seconds": change.base.seconds if change.base else None,
                    "queued_seconds": change.job.queued_seconds if change.job else None,
                    "base_queued_seconds": change.base.queued_seconds if change.base else None,
                    "verdict": change.verdict,
                }
                for change in comparison.jobs
            ],
        },
    )
    # Each job can take two lines.
    half_pages = replace(paging, size=paging.size // 2 if paging.size else None)
    shown, report = half_pages.apply(comparison.jobs if base else (), report)
    labels = view_run.job_labels_for(run, base)
    biggest = comparison.jobs[:3]
    return replace(
        report,
        sections=(
            section(
                "",
                [
                    *_time_rows(run, base, figures, base_figures),
                    _total_change_row(comparison, baseline),
                ],
            ),
            section(
                "",
                (
                    job_row
                    for job_change in shown
                    for job_row in _job_change_rows(
                        job_change, labels, is_top_change=job_change in biggest
                    )
                ),
            ),
        ),
    )


def _elapsed_and_wait(run: Run | None) -> dict[str, int | None]:
    """Return a run's elapsed time, and how long the jobs on its critical path waited."""
    path = infer_critical_path(job_spans(run)) if run and not run.is_saved_page else None
    return {
        "elapsed_seconds": run.elapsed_seconds if run else None,
        "wait_seconds": path.wait_seconds if path else None,
    }


def _time_rows(
    run: Run, base: Run | None, figures: dict[str, int | None], base_figures: dict[str, int | None]
) -> Iterator[Row]:
    if not (base and base.finished and run.finished):
        return
    for figure, new in figures.items():
        old = base_figures[figure]
        if (
            old is None
            or new is None
            or (figure == "wait_seconds" and max(old, new) < _NOTABLE_SECONDS)
        ):
            continue
        if figure == "wait_seconds" and any(job.maybe_blocked for job in (*run.jobs, *base.jobs)):
            figure = "uncertain_wait_seconds"
        is_partial = run.is_partial_rerun or base.is_partial_rerun
        partial = aside("a re-run of only some jobs" if is_partial else None)
        yield row(*metric_change_row(figure, old, new, format_duration).spans, partial)


def _total_change_row(comparison: Comparison, baseline: Baseline) -> Row:
    if not (change := change_row(comparison, baseline)):
        return row("There is no earlier run to compare with. Name one with base:")
    return row("All jobs added up " if comparison.comparable_jobs else None, *change.spans)


def _history_note(run: Run, baseline: Baseline) -> str:
    if baseline.base is None or baseline.history:
        return ""
    if run.is_saved_page:
        return "A saved page lists no results, so every job is taken to have passed."
    return "Too little history to tell a change from noise: that takes 5 earlier runs in the cache."


def _job_change_rows(change: JobChange, labels: JobLabels, *, is_top_change: bool) -> list[Row]:
    job, base = change.job, change.base
    name = labels(change.name)
    if change.verdict == "not_comparable":
        return [row(name, aside(f"{change.base_state} then, {change.state} now"), lead="–")]
    if not (job and base and change.change_seconds is not None):
        only = job or base
        return [
            row(
                name,
                aside(format_duration(only.listed_seconds) if only else None),
                lead=change.verdict,
            )
        ]
    old_wait, new_wait = base.queued_seconds or 0, job.queued_seconds or 0
    waited = None
    if abs(new_wait - old_wait) >= MINUTE:
        waited = f"waited {format_duration(old_wait)} → {format_duration(new_wait)}"
    times = f"{format_duration(base.listed_seconds)} → {format_duration(job.listed_seconds)}"
    rows = [
        row(
            name,
            aside(times, range_note(change), waited),
            lead=format_signed(change.change_seconds),
        )
    ]
    notable = range_note(change) or (
        is_top_change and abs(change.change_seconds) >= _NOTABLE_SECONDS
    )
    if notable and (step := most_changed_step([base], [job], change.change_seconds)):
        rows.append(
            row(
                f"{format_signed(step.seconds)} in {truncate(one_line(step.name), 60)}", nested=True
            )
        )
    return rows

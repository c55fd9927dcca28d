"""The answer to `run`: the verdict, then a few lines of evidence."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.failures import view_failure
from bot.features.graph.matrix import find_matrices
from bot.features.progress.time_left import TimeLeft
from bot.features.progress.view_time_left import time_left_data, time_left_text, watch_buttons
from bot.features.runs import view_run
from bot.features.runs.comparison import Comparison, compare
from bot.features.runs.view_change import (
    baseline_source_note,
    change_explains_verdict,
    change_row,
    range_note,
)
from bot.features.runs.view_job_labels import JobLabels
from bot.features.summary.view_findings import finding_rows, wait_row
from bot.model.baseline import Baseline
from bot.model.durations import format_duration, format_rough, format_signed
from bot.model.failure import Failures
from bot.model.job import Job, describe_status
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, pluralize, row, section

MAX_SLOWEST_JOBS = 5
_MAX_FAILED_JOBS = 8


def summary_report(
    failures: Failures,
    baseline: Baseline,
    time_left: TimeLeft | None = None,
    *,
    brief: bool = False,
) -> Report:
    """Summarize a run. A `brief` summary, for notifications, has fewer jobs and no findings."""
    run = failures.run
    comparison = compare(run, baseline.base, baseline.history)
    labels = view_run.job_labels_for(run)
    matrices = find_matrices(run.final_jobs)
    slowest = run.final_jobs[: 3 if brief else MAX_SLOWEST_JOBS]
    # A job that is still running has no time to compare yet.
    too_early = not (run.finished or comparison.comparable_jobs)
    facts = [
        _unfinished_row(run, time_left),
        wait_row(run),
        rerun_row(run),
        total_row(run),
        None if too_early else change_row(comparison, baseline),
    ]
    ranking = _slowest_rows(slowest, comparison, labels)
    if len(run.final_jobs) < 2:
        ranking = []
    return Report(
        title=view_run.headline(run),
        url=run.url,
        subtitle=view_run.byline(run),
        sections=(
            *view_failure.failure_sections(failures),
            undiagnosed_section(failures, labels),
            section("", facts),
            section("Slowest", ranking),
            section("", [] if brief else finding_rows(run, baseline.history, matrices, labels)),
        ),
        notes=(
            *view_failure.missing_log_notes(failures),
            baseline_source_note(baseline) if comparison.comparable_jobs else "",
            saved_page_note(run),
        ),
        tone="good" if run.succeeded else "bad" if run.failed or failures.jobs else "plain",
        actions=(
            *watch_buttons(run),
            *view_failure.more_lines_button(failures),
            *_actions(run, baseline, has_matrix=bool(matrices)),
        ),
        repeat_action=Action("", "run", view_run.action_ids(run)),
        data={
            "run": view_run.run_data(run),
            "total_seconds": run.total_seconds,
            "executed_seconds": view_run.executed_seconds(run),
            "elapsed_seconds": run.elapsed_seconds,
            "slowest": [
                {"id": view_run.job_id(run, job), "name": job.name, "seconds": job.seconds}
                for job in slowest
            ],
            "previous": view_run.run_data(baseline.base),
            "change_seconds": comparison.change_seconds,
            **time_left_data(time_left),
            **view_failure.failures_data(failures),
        },
    )


def undiagnosed_section(failures: Failures, labels: JobLabels) -> Section:
    """List failed jobs that have no diagnosis, such as those allowed to fail."""
    run = failures.run
    jobs = [] if failures.jobs else run.failed_jobs
    rows = (
        row(
            labels(job.name),
            aside(
                f"at {truncate(one_line(job.failed_step.name), 60)}" if job.failed_step else None
            ),
            *view_run.log_link(run, job),
            lead=format_duration(job.listed_seconds),
        )
        for job in sorted(jobs, key=lambda job: (job.completed_at or 0, job.name))
    )
    return section("Failed, but allowed to" if run.succeeded else "Failed", rows, _MAX_FAILED_JOBS)


def total_row(run: Run) -> Row:
    if not run.jobs:
        return row("No jobs ran." if run.finished else "No jobs yet.")
    total = f"Total run time {format_duration(run.total_seconds)}"
    if len(run.jobs) > 1:
        attempts = len({job.attempt for job in run.jobs})
        spread = f" in {attempts} attempts" if attempts > 1 and not run.is_saved_page else ""
        total += f" (the sum of {pluralize(len(run.jobs), 'job')}{spread})"
    if run.total_seconds == run.executed_seconds:
        return row(total)
    executed = format_duration(run.executed_seconds)
    if run.is_saved_page:
        return row(
            f"{total} as GitHub lists it; an estimated {executed} really ran, as the rest looks "
            "copied from earlier attempts"
        )
    idle = [job for job in run.jobs if job.listed_seconds and not job.executed]
    rest = " or ".join(sorted(set(map(_not_executed_reason, idle))))
    return row(f"{total} as GitHub lists it; {executed} really ran, the rest {rest}")


def _not_executed_reason(job: Job) -> str:
    if job.carried_over:
        return "is copied from earlier attempts"
    return (
        f"was spent waiting for {job.wait_cause}"
        if job.runner_wait
        else "is in jobs that never ran"
    )


def rerun_row(run: Run) -> Row | None:
    if run.attempt == 1 or run.is_saved_page:
        return None
    text = view_run.icon_and_state(run.status, run.conclusion)[1].capitalize()
    gap = format_rough((run.ended_at or run.seen_at) - run.created_at)
    return row(f"{text} on attempt {run.attempt}, {gap} after the first began")


def saved_page_note(run: Run) -> str:
    if run.is_saved_page and run.attempt > 1:
        return "A saved page has no timestamps, so a repeated name is taken to be a re-run."
    return ""


def _unfinished_row(run: Run, time_left: TimeLeft | None) -> Row | None:
    states = Counter(
        describe_status(job.status, None) for job in run.latest_jobs if not job.finished
    )
    text = ", ".join(
        f"{pluralize(number, 'job')} {state}" for state, number in states.most_common()
    )
    text = " · ".join(filter(None, (text, time_left_text(time_left))))
    return row(text) if text else None


def _slowest_rows(jobs: Sequence[Job], comparison: Comparison, labels: JobLabels) -> list[Row]:
    changes = {change.job.id: change for change in comparison.jobs if change.job}
    rows = []
    for job in jobs:
        change = changes[job.id]
        verdict = range_note(change)
        seconds = change.change_seconds or 0
        show_change = verdict and change_explains_verdict(seconds, change.verdict)
        remarks = aside(
            view_run.job_state_text(job), format_signed(seconds) if show_change else None, verdict
        )
        rows.append(row(labels(job.name), remarks, lead=format_duration(job.listed_seconds)))
    return rows


def _actions(run: Run, baseline: Baseline, *, has_matrix: bool) -> tuple[Action, ...]:
    offered = (
        ("All jobs", "jobs", run.jobs),
        ("Compare", "compare", run.jobs and baseline.base),
        ("Timeline", "timeline", len(run.final_jobs) > 1),
        ("Matrix", "matrix", has_matrix),
    )
    return tuple(
        Action(label, verb, view_run.action_ids(run)) for label, verb, use in offered if use
    )


def with_rerun_button(report: Report, run: Run, offered: bool) -> Report:
    # A re-run cannot put an entry back in the merge queue.
    if not (offered and run.failed and run.jobs) or run.queued_pr:
        return report
    button = Action("Re-run failed jobs", "rerun", view_run.action_ids(run))
    return replace(report, actions=(button, *report.actions))

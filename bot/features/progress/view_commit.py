"""Build the live message that shows the progress of all of a commit's runs."""

from collections.abc import Sequence

from msgspec import Struct

from bot.features.failures.view_failure import add_repo_to_title
from bot.features.progress.time_left import TimeLeft
from bot.features.progress.view_time_left import progress_text
from bot.features.runs import view_run
from bot.features.runs.comparison import Comparison
from bot.features.runs.outcome import FAILED_OUTCOMES, outcome_of
from bot.features.runs.view_change import percent_change_text
from bot.model.durations import format_duration, format_signed
from bot.model.run import Repo, Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, aside, pluralize, row, section

_MAX_ROWS = 20
_MAX_BUTTONS = 3


class RunProgress(Struct, frozen=True):
    run: Run
    time_left: TimeLeft | None = None
    comparison: Comparison | None = None


def live_report(repo: Repo, progresses: Sequence[RunProgress]) -> Report:
    runs = [progress.run for progress in progresses]
    failed = list(filter(_has_failure, runs))
    unfinished = [run for run in runs if not run.is_final]
    passed = not (failed or unfinished) and all(
        run.succeeded or run.conclusion == "skipped" for run in runs
    )
    if failed:
        icon = "❌"
    elif unfinished:
        icon = "⏳"
    else:
        icon = "✅" if passed else "⏹️"
    # A scheduled run's title is its workflow's name.
    first = min(runs, key=lambda run: run.title == run.workflow)
    title = first.sha[:7] if first.title == first.workflow else truncate(one_line(first.title), 70)
    facts = (
        repo.name,
        view_run.branch_label(first),
        first.sha[:7],
        view_run.actor_label(first),
    )
    is_complete = not unfinished and all(run.jobs_cached for run in runs)
    names = [run.workflow for run in runs]
    # If the runs do not all fit, list the failed and unfinished ones first.
    shown = sorted(
        progresses,
        key=lambda item: len(runs) > _MAX_ROWS and item.run.is_final and item.run not in failed,
    )
    rows = (_run_row(progress, names.count(progress.run.workflow) > 1) for progress in shown)
    return Report(
        add_repo_to_title(f"{icon} {title}", repo.name),
        first.url and f"{first.url.rpartition('/actions/runs/')[0]}/commit/{first.sha}",
        " · ".join(filter(None, facts)),
        (
            section("", rows, _MAX_ROWS),
            section("", [_total_row(progresses) if is_complete else None]),
        ),
        tone="bad" if failed else "good" if passed else "plain",
        actions=tuple(
            Action(
                f"Why {truncate(one_line(run.workflow), 24)} failed",
                "why",
                view_run.action_ids(run),
            )
            for run in failed[:_MAX_BUTTONS]
        ),
    )


def _has_failure(run: Run) -> bool:
    if run.is_final:
        return outcome_of(run) in FAILED_OUTCOMES
    return any(job.failed for job in run.latest_jobs)


def _run_row(progress: RunProgress, show_event: bool) -> Row:
    run = progress.run
    icon, state = view_run.icon_and_state(run.status, run.conclusion)
    if run.is_final and outcome_of(run) == "timeout":
        icon, state = "⏱️", "likely timed out"
    failed = 0 if run.is_final else sum(job.failed for job in run.latest_jobs)
    seconds = run.elapsed_seconds if run.is_final and run.executed_jobs else None
    return row(
        f"{'❌' if failed else icon} {truncate(one_line(run.workflow), 40)} ",
        view_run.run_link(run),
        aside(
            run.event if show_event else None,
            f"attempt {run.attempt}" if run.attempt > 1 else None,
            f"{pluralize(failed, 'job')} failed" if failed else None,
            None if run.succeeded or (state == "running" and run.latest_jobs) else state,
            None if run.finished else progress_text(run, progress.time_left),
            None if seconds is None else format_duration(seconds),
        ),
    )


def _total_row(progresses: Sequence[RunProgress]) -> Row:
    total = (
        "Total run time "
        f"{format_duration(sum(progress.run.total_seconds for progress in progresses))} "
        "(the sum of all jobs)"
    )
    compared = [
        progress.comparison
        for progress in progresses
        if progress.comparison and progress.comparison.comparable_jobs
    ]
    # A failed run stops early, so comparing it would show a false speed-up.
    if not compared or any(_has_failure(progress.run) for progress in progresses):
        return row(total)
    change = sum(comparison.change_seconds or 0 for comparison in compared)
    share = percent_change_text(change, sum(comparison.base_seconds for comparison in compared))
    runs = "run" if len(compared) == 1 else "runs"
    return row(total, aside(f"{format_signed(change)}{share} against the previous {runs}"))

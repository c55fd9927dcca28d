"""Answers that list runs: `runs`, and the workflows of one commit."""

from collections.abc import Sequence
from typing import Any

from bot.features.runs import view_run
from bot.model.durations import format_duration, format_rough
from bot.model.run import Repo, Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, aside, pluralize, row, section

_MAX_BUTTONS = 20


def runs_report(scope: str, runs: Sequence[Run], now: int) -> Report:
    rows = [
        _run_row(
            run,
            None if run.title == run.workflow else truncate(one_line(run.title), 50),
            view_run.branch_label(run),
            view_run.actor_label(run),
            f"{format_rough(now - run.created_at)} ago",
            several_repos=run.repo != scope,
        )
        for run in runs
    ]
    return Report(
        f"Recent runs of {scope}",
        sections=(section("", rows or [row("No run matches.")]),),
        actions=tuple(map(_open_run_button, runs[:4])),
        data={"repo": scope, "runs": list(map(_listed_run_data, runs))},
    )


def commit_report(repo: Repo, subject: str, title: str, runs: Sequence[Run]) -> Report:
    failed = sum(run.failed for run in runs)
    unfinished = sum(not run.is_final for run in runs)
    counts = {"failed": failed, "not finished": unfinished}
    verdict = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
    verdict = verdict or "none failed"
    total = sum(run.total_seconds for run in runs)
    return Report(
        f"{subject}: {pluralize(len(runs), 'workflow')}, {verdict}",
        subtitle=" · ".join(
            filter(None, (truncate(one_line(title), 100), repo.name, runs[0].sha[:7]))
        ),
        sections=(
            section(
                "",
                (
                    _run_row(
                        run,
                        view_run.branch_label(run) if run.queued_pr else None,
                        f"{format_duration(run.total_seconds)} of job time",
                        view_run.result_date(run),
                    )
                    for run in runs
                ),
            ),
            section("", [row(f"Total run time {format_duration(total)} (the sum of all jobs)")]),
        ),
        tone="bad" if failed else "plain" if unfinished else "good",
        actions=tuple(map(_open_run_button, runs[:_MAX_BUTTONS])),
        data={"repo": repo.name, "runs": list(map(_listed_run_data, runs))},
    )


def _run_row(run: Run, *remarks: str | None, several_repos: bool = False) -> Row:
    icon, state = view_run.icon_and_state(run.status, run.conclusion)
    return row(
        f"{icon} {view_run.workflow_label(run, several_repos)} ",
        view_run.run_link(run),
        aside(
            None if run.succeeded else state,
            f"attempt {run.attempt}" if run.attempt > 1 else None,
            "time of the re-run only" if run.is_partial_rerun else None,
            *remarks,
        ),
        lead="–" if run.elapsed_seconds is None else format_duration(run.elapsed_seconds),
    )


def _open_run_button(run: Run) -> Action:
    label = f"{truncate(one_line(run.workflow), 24)} #{run.number}"
    return Action(label, "run", {"repo": run.repo_id, "run": run.id})


def _listed_run_data(run: Run) -> dict[str, Any]:
    return {
        **(view_run.run_data(run) or {}),
        "elapsed_seconds": run.elapsed_seconds,
        "total_seconds": run.total_seconds if run.has_jobs else None,
    }

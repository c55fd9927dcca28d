"""Show the workflows that are broken, with each distinct failure under its own first run."""

from collections.abc import Iterator
from typing import Any

from bot.features.digest.status import BrokenWorkflow, Status
from bot.features.failures.view_failure import without_workspace
from bot.features.failures.view_suspects import (
    group_by_origin,
    origin_text,
    origins_data,
    suspect_names,
)
from bot.features.runs import view_run
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_rough
from bot.model.run import Run
from bot.report.report import Row, aside, pluralize, row

_MAX_ORIGINS = 3


def series_label(run: Run, several_repos: bool) -> str:
    label = f"{view_run.workflow_label(run, several_repos)} on {run.branch} "
    return label if run.event == "push" else f"{label}({run.event}) "


def broken_rows(workflow: BrokenWorkflow, status: Status) -> Iterator[Row]:
    run, first = workflow.run, workflow.first_failure
    red_for = aside(f"red for {format_rough(status.now - workflow.since)}")
    yield row(series_label(run, status.several_repos), view_run.run_link(run), red_for)
    labels = view_run.job_labels_for(run)
    origins = group_by_origin(workflow.failures)
    for origin, names in origins[:_MAX_ORIGINS]:
        jobs = join_names(map(labels.text, names), 2)
        yield row(f"{jobs}: ", *origin_text(origin), nested=True, lines=_lines(origin.reason))
    if len(origins) > _MAX_ORIGINS:
        yield row(f"and {pluralize(len(origins) - _MAX_ORIGINS, 'more failure')}", nested=True)
    if origins:
        return
    if workflow.failures and all(failure.is_outage for failure in workflow.failures):
        yield row("probably the infrastructure", nested=True)
    if first.id != run.id:
        yield row("since run ", view_run.run_link(first), nested=True)
    jobs = join_names((labels.text(job.name) for job in workflow.newly_failing), 2)
    if jobs or _reason(workflow):
        text = f"newly failing: {jobs}" if jobs else "now fails with"
        yield row(text, nested=True, lines=_lines(_reason(workflow)))


def broken_data(workflow: BrokenWorkflow) -> dict[str, Any]:
    return streak_data(workflow.run, workflow.first_failure) | {
        "reason": _reason(workflow),
        "suspects": suspect_names(origin for origin, _ in group_by_origin(workflow.failures)),
        "failures": [
            {
                "name": failure.job.name,
                "reason": failure.excerpt.reason,
                **origins_data(failure.origins),
            }
            for failure in workflow.failures
        ],
    }


def streak_data(run: Run, first: Run) -> dict[str, Any]:
    return {**(view_run.run_data(run) or {}), "first_failed": view_run.run_data(first)}


def _reason(workflow: BrokenWorkflow) -> str | None:
    """Return the error of the oldest failure, which goes with the workflow's first failed run."""
    reasons = (
        *(origin.reason for origin, _ in group_by_origin(workflow.failures)),
        *(failure.excerpt.reason for failure in workflow.failures),
    )
    return next(filter(None, reasons), None)


def _lines(reason: str | None) -> list[str]:
    return [without_workspace(reason)] if reason else []

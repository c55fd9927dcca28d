"""Formats the part of the `advise` report that says where the time goes."""

from collections.abc import Sequence

from msgspec import to_builtins

from bot.features.advice.recommendation import round_up_to_minutes
from bot.features.advice.time_use import TimeUse
from bot.report.fitting import one_line, truncate
from bot.report.report import Section, Span, aside, pluralize, row, section

_MAX_SHOWN = 3


def time_use_sections(workflows: Sequence[TimeUse]) -> tuple[Section, ...]:
    """Show the first workflow's bottlenecks, and the costliest steps of all the workflows."""
    bottlenecks = workflows[0].bottlenecks[:_MAX_SHOWN] if workflows else ()
    steps = sorted(
        (step for workflow in workflows for step in workflow.costliest_steps),
        key=lambda step: -step.seconds,
    )
    job_rows = (
        row(Span(_short(job.job), "strong"), f" ends last in {job.last_share:.0%} of runs")
        for job in bottlenecks
    )
    step_rows = (
        row(
            Span(_short(step.step), "strong"),
            f" in {_short(step.job)}: ",
            pluralize(round_up_to_minutes(step.seconds), "job minute"),
            aside(_short(step.workflow) if len(workflows) > 1 else None),
        )
        for step in steps[:_MAX_SHOWN]
    )
    heading = f"What {_short(bottlenecks[0].workflow)} waits for" if bottlenecks else ""
    return section(heading, job_rows), section("Costliest steps", step_rows)


def time_use_data(workflows: Sequence[TimeUse]) -> dict[str, object]:
    jobs = (job for workflow in workflows for job in workflow.bottlenecks)
    steps = (step for workflow in workflows for step in workflow.costliest_steps)
    return {
        "bottlenecks": to_builtins(sorted(jobs, key=lambda job: -job.last_share)),
        "costliest_steps": to_builtins(sorted(steps, key=lambda step: -step.seconds)),
    }


def _short(name: str) -> str:
    return truncate(one_line(name), 60)

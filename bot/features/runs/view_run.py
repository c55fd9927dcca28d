"""Text, JSON fields and buttons that all answers about a run share."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bot.features.runs.view_job_labels import JobLabels
from bot.model.durations import DAY, format_duration
from bot.model.events import MERGE_QUEUE_BOT
from bot.model.job import FAILED_CONCLUSIONS, Job, describe_status
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Span, link

T = TypeVar("T")


def icon_and_state(status: str, conclusion: str | None) -> tuple[str, str]:
    """Give the icon and the words for a result."""
    state = describe_status(status, conclusion)
    icons = {"passed": "✅", "cancelled": "⏹️", "skipped": "⏭️", "awaiting approval": "✋"}
    if state in icons:
        return icons[state], state
    if status != "completed":
        return "⏳", state
    return "❌" if conclusion in FAILED_CONCLUSIONS else "▫️", state


def job_state_text(job: Job) -> str | None:
    """Say how a job went, unless it simply passed."""
    if job.finished and job.conclusion in ("success", None):
        return None
    return icon_and_state(job.status, job.conclusion)[1]


def run_name(run: Run) -> str:
    workflow = truncate(one_line(run.workflow), 60) or ("Saved run" if run.is_saved_page else "Run")
    return f"{workflow} #{run.number}" if run.number else workflow


def headline(run: Run) -> str:
    """Write a run's title, such as `✅ wheels #162 passed in 26m 10s`."""
    if run.is_saved_page:
        return run_name(run)
    icon, state = icon_and_state(run.status, run.conclusion)
    if run.cancelled_as == "timeout":
        icon, state = "⏱️", "likely timed out"
    elif run.finished and state in ("cancelled", "skipped"):
        state = f"was {state}"
    elif not run.is_final:
        state = f"is {state}" if run.elapsed_seconds is None else f"has been {state}"
    if run.elapsed_seconds is not None:
        preposition = "in" if run.succeeded else "after" if run.finished else "for"
        state += f" {preposition} {format_duration(run.elapsed_seconds)}"
        if run.is_partial_rerun:
            state += " (re-run of some jobs)"
    if date := result_date(run):
        state += f" {date}"
    return f"{icon} {run_name(run)} {state}"


def result_date(run: Run) -> str:
    """Say when a run ended, such as `on 3 May 2026`, if that was more than a day ago."""
    if not run.finished or run.is_saved_page or run.seen_at - run.approximate_end <= DAY:
        return ""
    ended = datetime.fromtimestamp(run.approximate_end, UTC)
    return f"on {ended.day} {ended:%B %Y}"


def branch_label(run: Run) -> str:
    if run.queued_pr:
        return f"merge queue, #{run.queued_pr}"
    return f"{run.branch} (fork)" if run.from_fork else run.branch


def steps_note(jobs: Sequence[Job]) -> str:
    if not jobs or any(job.steps or job.conclusion is None for job in jobs):
        return ""
    return "No steps: GitHub gave none, or they are older than Laptime keeps."


def byline(run: Run) -> str:
    """Write the subtitle of a report about a run: title, repository, branch, commit, actor."""
    title = "" if run.title == run.workflow else truncate(one_line(run.title), 100)
    facts = (title, run.repo, branch_label(run), run.sha[:7], actor_label(run))
    return " · ".join(filter(None, facts))


def actor_label(run: Run) -> str:
    """Say who started a run. A schedule's actor is only the last person who edited it."""
    if run.event == "schedule":
        return "scheduled"
    return "" if run.actor in ("", MERGE_QUEUE_BOT) else f"by {run.actor}"


def base_report(run: Run, topic: str) -> Report:
    """Create an empty report about a run, titled with `topic`."""
    return Report(f"{topic} of {run_name(run)}", run.url, byline(run), data={"run": run_data(run)})


def run_link(run: Run) -> Span:
    return link(f"#{run.number}" if run.number else "the saved page", run.url)


def run_reference(run: Run) -> tuple[str, Span]:
    """Refer to a run in a sentence, as `run #12`. A bare number looks like a pull request."""
    return "run " if run.number else "", run_link(run)


def log_link(run: Run, job: Job) -> tuple[str, Span] | tuple[()]:
    step = job.failed_step
    url = run.job_url(job) + (f"#step:{step.number}:1" if step else "")
    return (" · ", link("log", url)) if run.url else ()


def job_labels_for(*runs: Run | None) -> JobLabels:
    return JobLabels({job.name for run in runs if run for job in run.jobs})


def action_ids(run: Run) -> dict[str, int]:
    """Return the ids that a button stores to find this attempt again."""
    return {"repo": run.repo_id, "run": run.id, "attempt": run.attempt}


def run_data(run: Run | None) -> dict[str, Any] | None:
    if run is None:
        return None
    fields = "id", "number", "attempt", "repo", "workflow", "title", "branch", "event", "status"
    data = {key: getattr(run, key) or None for key in (*fields, "conclusion", "url", "actor")}
    return data | {"attempt": None, "status": None} if run.is_saved_page else data


def steps_data(job: Job) -> list[dict[str, Any]]:
    fields = "number", "name", "conclusion", "seconds"
    return [{key: getattr(step, key) for key in fields} for step in job.steps]


def job_id(run: Run, job: Job | None) -> int | None:
    return None if job is None or run.is_saved_page else job.id


def executed_seconds(run: Run) -> int | None:
    """Return the time that jobs really ran, or None if it would be a guess.

    A saved page does not show whether a job was copied from an earlier attempt or took the same
    time again.
    """
    guessed = run.is_saved_page and any(job.carried_over for job in run.jobs)
    return None if guessed else run.executed_seconds


class Paging(Struct, frozen=True):
    number: int = 1
    size: int | None = None
    """The number of items on a page, or None to show all items."""

    def apply(self, items: Sequence[T], report: Report) -> tuple[Sequence[T], Report]:
        """Pick this page's items, and give the report the buttons to its neighbours."""
        if not self.size or len(items) <= self.size or not report.repeat_action:
            return items, report
        last = math.ceil(len(items) / self.size)
        number = min(self.number, last)
        repeat = report.repeat_action
        page_buttons = [
            Action(label, repeat.verb, {**repeat.ids, "page": page})
            for label, page in (("Previous", number - 1), ("Next", number + 1))
            if 1 <= page <= last
        ]
        return items[(number - 1) * self.size : number * self.size], replace(
            report,
            notes=(f"Page {number} of {last}", *report.notes),
            actions=(*page_buttons, *report.actions),
            repeat_action=replace(repeat, ids={**repeat.ids, "page": number}),
        )


def workflow_label(run: Run, several_repos: bool) -> str:
    """Name a run's workflow in a list that mixes them."""
    workflow = truncate(one_line(run.workflow), 40)
    repo = run.repo.partition("/")[2]
    says_more = several_repos and repo.lower() != workflow.lower()
    return f"{repo} / {workflow}" if says_more else workflow

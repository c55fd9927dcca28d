"""Show a failure's diagnosis, its log lines and the run in which it began."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from bot.features.failures.diagnosis import group_similar_failures
from bot.features.failures.view_evidence import TextParts, evidence_text, short_branch
from bot.features.failures.view_suspects import (
    commits_between_url,
    commits_link,
    group_by_origin,
    origin_text,
    origins_data,
    own_origin_rows,
)
from bot.features.runs import view_run
from bot.features.runs.outcome import failing_jobs
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_duration
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Row, Section, Span, aside, link, pluralize, row, section

_NO_JOB_FAILED = "The workflow file may have a mistake, which the run's page names."
_MAX_FAILURE_GROUPS = 4
_MAX_BRIEF_EXCERPT_CHARS = 450
"""The longest excerpt that leaves room on a phone's screen for the rest of a message."""
_CODE_CHANGE_EVENTS = ("push", "pull_request", "pull_request_target", "merge_group")
_DIAGNOSIS_LABELS = {
    "new": "new",
    "unknown": "cause unclear",
    "infrastructure": "probably the infrastructure",
    "flaky": "probably flaky",
    "inherited": "probably not this change",
}


def title_with_repo(run: Run) -> str:
    """`❌ api · CI #607 failed after 3m 2s`, for where nothing else names the repository."""
    return add_repo_to_title(view_run.headline(run), run.repo)


def add_repo_to_title(headline: str, repo: str) -> str:
    icon, _, words = headline.partition(" ")
    return f"{icon} {truncate(repo.partition('/')[2], 30)} · {words}"


def failure_sections(failures: Failures, *, detailed: bool = False) -> tuple[Section, ...]:
    """Describe a run's failures, the most urgent first.

    Unless `detailed` is set, the other groups of failures show only one log line each.
    """
    since = since_rows(failures)
    if not failures.jobs:
        hint = row(_NO_JOB_FAILED) if _failed_outside_its_jobs(failures.run) else None
        return (section("", [hint, *since]),)
    first, *others = group_similar_failures(failures.jobs)
    excerpt = first[0].excerpt
    lines = list(map(without_workspace, excerpt.lines))
    if not detailed:
        reason = without_workspace(excerpt.reason or "")
        lines = trim_lines(lines, _MAX_BRIEF_EXCERPT_CHARS, [reason])
    # Directly under a flake's verdict, the streak's start would read as the flake's history.
    since_comes_last = first[0].diagnosis in ("flaky", "infrastructure")
    rows = (_other_group_row(failures.run, group, detailed) for group in others)
    return (
        section("", [verdict_row(failures), *([] if since_comes_last else since)]),
        section("", [row(*job_description(failures.run, first), lines=lines)]),
        section("", rows, None if detailed else _MAX_FAILURE_GROUPS - 1),
        section("", since if since_comes_last else []),
    )


def without_gate_jobs(failures: Failures) -> Failures:
    """Drop the jobs that failed only because another job did, unless no job would be left."""
    causes = tuple(failure for failure in failures.jobs if not failure.is_gate)
    return replace(failures, jobs=causes or failures.jobs)


def _failed_outside_its_jobs(run: Run) -> bool:
    """Judge by all of the run's jobs, since an answer may have looked into only some of them."""
    jobs_are_known = run.has_jobs or run.conclusion == "startup_failure"
    return run.failed and jobs_are_known and not failing_jobs(run)


def without_workspace(line: str) -> str:
    """Make the paths in a log line relative to the repository."""
    # Imported here because the log patterns are slow to load.
    from bot.logs.normalize import WORKSPACE_PATH

    return re.sub(WORKSPACE_PATH, "", line)


def trim_lines(lines: Sequence[str], max_chars: float, needed: Collection[str | None]) -> list[str]:
    """Keep the needed lines, and as many of the nearest other lines as fit."""
    anchors = [index for index, line in enumerate(lines) if line in needed] or [0]
    kept = set()

    def distance(index: int) -> int:
        return min(abs(index - anchor) for anchor in anchors)

    for index in sorted(range(len(lines)), key=distance):
        max_chars -= len(lines[index])
        if max_chars >= 0 or index in anchors:
            kept.add(index)
    return [lines[index] for index in sorted(kept)]


def verdict_row(failures: Failures) -> Row:
    run, failure = failures.run, failures.jobs[0]
    verdict = _diagnosis_label(failure).capitalize()
    if failure.diagnosis == "new" and not failure.is_gate:
        base = failure.base
        changed = (
            base
            and not base.pending_run
            and base.run.sha != run.sha
            and run.event in _CODE_CHANGE_EVENTS
        )
        verdict = "Probably this change" if changed and failure.excerpt.lines else "New failure"
    name = view_run.job_labels_for(run)(failure.job.name)
    return row(Span(f"{verdict}. ", "strong"), "The job ", name, " ", *evidence_text(failure))


def since_rows(failures: Failures) -> list[Row]:
    """Say when each distinct failure began and who may have caused it."""
    origins = group_by_origin(failures.jobs)
    if not origins:
        return _streak_rows(failures)
    run = failures.run
    origin, _ = origins[0]
    if len(origins) == 1 and origin.first_run.id == run.id:
        return own_origin_rows(origin)
    if len(origins) == 1:
        return [row(f"Red on {short_branch(origin.first_run)} ", *origin_text(origin))]
    labels = view_run.job_labels_for(run)
    # A job's name identifies a failure, unless that job was broken more than once.
    needs_error = any(len(failure.origins) > 1 for failure in failures.jobs)
    return [
        row(
            f"{join_names(map(labels.text, names), 2)}: ",
            *origin_text(origin),
            lines=[without_workspace(origin.reason)] if origin.reason and needs_error else [],
        )
        for origin, names in origins[::-1][:_MAX_FAILURE_GROUPS]
    ]


def _streak_rows(failures: Failures) -> list[Row]:
    """Name the run that started the streak, for failures that were not traced one by one."""
    if not failures.streak:
        return []
    first, url = failures.streak.first, commits_url(failures)
    if first.id == failures.run.id:
        if failures.unrelated or not url:
            return []
        return [row(link("Commits since the last pass", url))]
    since = f"Red on {short_branch(first)} since run "
    return [row(since, view_run.run_link(first), *commits_link(url))]


def commits_url(failures: Failures) -> str:
    if not (failures.streak and failures.streak.last_pass):
        return ""
    return commits_between_url(failures.streak.last_pass.sha, failures.streak.first)


def job_description(run: Run, group: Sequence[Failure]) -> TextParts:
    """Describe a group of jobs: `test (3) and 11 more jobs · at “Run pytest” · log`."""
    failure, more = group[0], len(group) - 1
    job, step = failure.job, failed_step_name(failure)
    causes = (member for member in group if not member.is_gate)
    owners = join_names(dict.fromkeys(owner for member in causes for owner in member.owners))
    timed_out = failure.excerpt.timed_out or job.conclusion == "timed_out"
    ending = "timed out" if timed_out else "stopped" if job.conclusion == "cancelled" else ""
    return (
        view_run.job_labels_for(run)(job.name),
        f" and {pluralize(more, 'more job')}" if more else "",
        aside(
            step and f"at “{truncate(one_line(step), 60)}”",
            ending and f"{ending} after {format_duration(job.listed_seconds)}",
            owners and f"owned by {owners}",
        ),
        *view_run.log_link(run, job),
    )


def failed_step_name(failure: Failure) -> str | None:
    job = failure.job
    stopped = (step for step in job.steps if step.conclusion in (None, "cancelled"))
    step = job.failed_step or next(stopped, None)
    return step.name if step else failure.excerpt.step


def missing_log_notes(*failures: Failures) -> tuple[str, ...]:
    """List the distinct reasons why logs are missing."""
    reasons = (
        failure.missing_reason
        for run_failures in failures
        for failure in run_failures.jobs
        if failure.missing_reason
    )
    return tuple(dict.fromkeys(reasons))[:3]


def more_lines_button(failures: Failures, job: Job | None = None) -> tuple[Action, ...]:
    """Offer a longer excerpt, if the brief message leaves out any log lines."""
    if not failures.jobs:
        return ()
    first, *others = (group[0].excerpt for group in group_similar_failures(failures.jobs))
    is_trimmed = sum(map(len, first.lines)) > _MAX_BRIEF_EXCERPT_CHARS
    has_more = first.more_lines != first.lines or any(other.lines for other in others)
    if not (is_trimmed or has_more):
        return ()
    ids = view_run.action_ids(failures.run) | ({"job": job.id} if job else {})
    return (Action("More lines", "more-lines", ids),)


def failures_data(failures: Failures) -> dict[str, Any]:
    return {
        "first_failed": view_run.run_data(failures.first_failed),
        "commits_url": commits_url(failures) or None,
        "failures": [_failure_data(failures.run, failure) for failure in failures.jobs],
    }


def _failure_data(run: Run, failure: Failure) -> dict[str, Any]:
    job, excerpt = failure.job, failure.excerpt
    words = row(job.name, " ", *evidence_text(failure)).spans
    url = next((span.url for span in words if span.url), run.job_url(job))
    return {
        "id": view_run.job_id(run, job),
        "name": job.name,
        "run_id": run.id or None,
        "step": failed_step_name(failure),
        "reason": excerpt.reason,
        "lines": list(excerpt.lines),
        "tests": list(excerpt.tests),
        "diagnosis": failure.diagnosis,
        "evidence": "".join(span.text for span in words) + (f": {url}" if url else ""),
        "timed_out": excerpt.timed_out,
        "gate": failure.is_gate,
        "owners": list(failure.owners),
        "missing": failure.missing_reason or None,
        **origins_data(failure.origins),
    }


def _other_group_row(run: Run, group: Sequence[Failure], detailed: bool) -> Row:
    failure = group[0]
    if failure.is_gate:
        return row(*job_description(run, group), aside(f"probably {_diagnosis_label(failure)}"))
    reason = [failure.excerpt.reason] if failure.excerpt.reason else []
    lines = failure.excerpt.lines if detailed else reason
    return row(
        *job_description(run, group),
        " · ",
        Span(f"{_diagnosis_label(failure)}: ", "strong"),
        "it ",
        *evidence_text(failure),
        lines=map(without_workspace, lines),
    )


def _diagnosis_label(failure: Failure) -> str:
    if failure.matches_unrelated_legs:
        return "probably the same"
    if failure.is_gate:
        return "failed because another job did"
    return _DIAGNOSIS_LABELS[failure.diagnosis]

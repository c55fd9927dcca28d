"""The answers to `why`: for a run, for a commit's workflows, and for a log in a file."""

import math
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from bot.features.failures import view_failure
from bot.features.failures.diagnosis import group_similar_failures
from bot.features.runs import view_run
from bot.features.runs.outcome import all_skipped, failing_jobs, stopped_runs
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, pluralize, row, section

_MAX_BUTTONS = 4
_MAX_CHAT_EXCERPT_CHARS = 3000


def why_report(failures: Failures, job: Job | None = None, fixed_by: Run | None = None) -> Report:
    """Explain why a run failed, or only why `job` failed if it is given."""
    run = failures.run
    fixed = row("It has passed since, in run ", view_run.run_link(fixed_by)) if fixed_by else None
    earlier = (attempt for attempt in run.attempts()[-2:-1] if attempt.failed and not failures.jobs)
    offers = (
        Action(f"Why attempt {attempt.attempt} failed", "why", view_run.action_ids(attempt))
        for attempt in earlier
    )
    return Report(
        view_failure.title_with_repo(run),
        run.url,
        view_run.byline(run),
        sections=(
            section("", [None if failures.jobs else _nothing_failed_row(run, job)]),
            *view_failure.failure_sections(failures, detailed=True),
            section("", [fixed]),
        ),
        notes=view_failure.missing_log_notes(failures),
        tone="good" if run.succeeded else "bad" if failures.jobs or run.failed else "plain",
        actions=(*view_failure.more_lines_button(failures, job), *offers),
        repeat_action=Action(
            "", "why", view_run.action_ids(run) | ({"job": job.id} if job else {})
        ),
        data={"run": view_run.run_data(run), **view_failure.failures_data(failures)},
    )


def no_failure_report(repo: str, *, filtered: bool) -> Report:
    return Report(
        f"{repo} has no failed run{' like that' if filtered else ''}",
        tone="good",
        data={"run": None, **view_failure.failures_data(Failures(Run()))},
    )


def with_more_lines(report: Report, failures: Sequence[Failures], *, in_chat: bool) -> Report:
    """Replace a report's sections with longer log excerpts."""
    groups = [
        (found.run, group) for found in failures for group in group_similar_failures(found.jobs)
    ]
    room = _MAX_CHAT_EXCERPT_CHARS / max(1, len(groups)) if in_chat else math.inf
    sections = tuple(_long_excerpt_section(run, group, room) for run, group in groups)
    return replace(report, sections=sections, actions=(), repeat_action=None) if groups else report


def commit_failures_report(
    subject: str, title: str, runs: Sequence[Run], failures: Sequence[Failures]
) -> Report:
    red = sorted(
        (run_failures for run_failures in failures if run_failures.jobs or run_failures.run.failed),
        key=attrgetter("unrelated"),
    )
    unfinished = sum(not run.is_final for run in runs)
    # With `name:`, the failures are those of only some workflows, and the title is about them all.
    failed = {run_failures.run.id for run_failures in red} | {
        run.id for run in runs if run.failed or failing_jobs(run)
    }
    workflows = pluralize(len(runs), "workflow")
    verdict = f"{len(failed)} of {workflows} failed" if red else "nothing failed"
    no_result: Sequence[Run] = ()
    if not red:
        no_result = runs if all_skipped(runs) else stopped_runs(runs)
    icon = "❌" if red else "⏳" if unfinished else "⏹️" if no_result else "✅"
    date = view_run.result_date(max(runs, key=attrgetter("approximate_end")))
    lead = view_failure.failures_data(red[0] if red else Failures(runs[0]))
    return Report(
        f"{icon} {subject}: {verdict}"
        + (f", {unfinished} not finished" if unfinished else "")
        + (f", {len(no_result)} ended with no result" if no_result else ""),
        subtitle=" · ".join(
            filter(None, (truncate(one_line(title), 100), runs[0].repo, runs[0].sha[:7], date))
        ),
        sections=tuple(
            part for run_failures in red for part in _workflow_sections(run_failures, len(red) == 1)
        ),
        notes=view_failure.missing_log_notes(*red),
        tone="bad" if red else "plain" if unfinished or no_result else "good",
        actions=_commit_buttons(red),
        data={
            "run": view_run.run_data(red[0].run if red else None),
            "runs": [view_run.run_data(failures.run) for failures in red],
            **lead,
            "failures": [
                failure
                for failures in red
                for failure in view_failure.failures_data(failures)["failures"]
            ],
        },
    )


def _commit_buttons(red: Sequence[Failures]) -> tuple[Action, ...]:
    """Offer more log lines if one workflow failed, or else a button for each failed workflow."""
    if len(red) == 1:
        return view_failure.more_lines_button(red[0])
    runs = (failures.run for failures in red[:_MAX_BUTTONS])
    return tuple(
        Action(f"More on {truncate(one_line(run.workflow), 24)}", "why", view_run.action_ids(run))
        for run in runs
    )


def log_file_report(name: str, failures: Failures) -> Report:
    data = view_failure.failures_data(failures)
    for failure, facts in zip(failures.jobs, data["failures"], strict=True):
        facts["evidence"] = _log_file_evidence(failure)
    notes = (
        note
        for failure in failures.jobs
        for note in (
            failure.missing_reason,
            _log_file_evidence(failure) if failure.unrelated else "",
        )
    )
    return Report(
        f"Why {one_line(name)} failed",
        sections=tuple(
            section(
                one_line(failure.job.name) if failure.job.name != name else "",
                [row(failure.excerpt.step, lines=failure.excerpt.lines)],
            )
            for failure in failures.jobs
        ),
        notes=tuple(dict.fromkeys(notes)),
        tone="bad",
        data={"run": None, **data},
    )


def _log_file_evidence(failure: Failure) -> str:
    return {
        "infrastructure": "The runner, the network or the disk seems to be to blame.",
        "new": "The other log passed.",
    }.get(failure.diagnosis, "A log alone does not show what is to blame for a failure.")


def _workflow_sections(failures: Failures, detailed: bool) -> tuple[Section, ...]:
    run = failures.run
    first, *rest = view_failure.failure_sections(failures, detailed=detailed)
    facts = (
        view_run.run_name(run),
        view_run.branch_label(run) if run.queued_pr else "",
        view_run.result_date(run) if run.finished else "still running",
    )
    heading = ", ".join(filter(None, facts))
    return (replace(first, title=heading), *rest)


def _nothing_failed_row(run: Run, job: Job | None) -> Row:
    if job:
        return row(
            view_run.job_labels_for(run)(job.name),
            " has not failed",
            aside(view_run.job_state_text(job)),
        )
    return row("No job failed." if run.is_final else "No job has failed so far.")


def _long_excerpt_section(run: Run, group: Sequence[Failure], room: float) -> Section:
    lines = view_failure.trim_lines(group[0].excerpt.more_lines, room, group[0].excerpt.lines)
    return section("", [row(*view_failure.job_description(run, group), lines=lines)])

"""The answers to `why`: for a run, for a commit's workflows, and for a log in a file."""

import math
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from bot.features.failures import view_failure
from bot.features.failures.diagnosis import group_similar_failures
from bot.features.runs import view_run
from bot.features.runs.outcome import failing_jobs
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, pluralize, row, section

_MAX_BUTTONS = 4
_MAX_CHAT_EXCERPT_CHARS = 3000


def why_report(found: Failures, job: Job | None = None, fixed_by: Run | None = None) -> Report:
    """With a `job`, it is about that one alone."""
    run = found.run
    fixed = row("It has passed since, in run ", view_run.run_link(fixed_by)) if fixed_by else None
    earlier = (each for each in run.attempts()[-2:-1] if each.failed and not found.jobs)
    offers = (
        Action(f"Why attempt {e.attempt} failed", "why", view_run.action_ids(e)) for e in earlier
    )
    return Report(
        view_failure.title_with_repo(run),
        run.url,
        view_run.byline(run),
        sections=(
            section("", [None if found.jobs else _nothing_failed_row(run, job)]),
            *view_failure.failure_sections(found, detailed=True),
            section("", [fixed]),
        ),
        notes=view_failure.missing_log_notes(found),
        tone="good" if run.succeeded else "bad" if found.jobs or run.failed else "plain",
        actions=(*view_failure.more_lines_button(found, job), *offers),
        repeat_action=Action(
            "", "why", view_run.action_ids(run) | ({"job": job.id} if job else {})
        ),
        data={"run": view_run.run_data(run), **view_failure.failures_data(found)},
    )


def no_failure_report(repo: Repo, *, filtered: bool) -> Report:
    return Report(
        f"{repo.name} has no failed run{' like that' * filtered}",
        tone="good",
        data={"run": None, **view_failure.failures_data(Failures(Run()))},
    )


def with_more_lines(report: Report, failures: Sequence[Failures], *, in_chat: bool) -> Report:
    """Put the longer excerpts in place of an answer's own."""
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
        (each for each in failures if each.jobs or each.run.failed), key=attrgetter("unrelated")
    )
    going = sum(not run.is_final for run in runs)
    # With `name:`, the failures are those of only some workflows, and the title is about them all.
    failed = {found.run.id for found in red} | {r.id for r in runs if r.failed or failing_jobs(r)}
    workflows = pluralize(len(runs), "workflow")
    verdict = f"{len(failed)} of {workflows} failed" if red else "nothing failed"
    lead = view_failure.failures_data(red[0] if red else Failures(runs[0]))
    return Report(
        f"{'❌' if red else '⏳' if going else '✅'} {subject}: {verdict}"
        + f", {going} not finished" * bool(going),
        subtitle=" · ".join(
            filter(None, (truncate(one_line(title), 100), runs[0].repo, runs[0].sha[:7]))
        ),
        sections=tuple(each for found in red for each in _workflow_sections(found, len(red) == 1)),
        notes=view_failure.missing_log_notes(*red),
        tone="bad" if red else "plain" if going else "good",
        actions=tuple(
            Action(
                f"More on {truncate(one_line(failures.run.workflow), 24)}",
                "why",
                view_run.action_ids(failures.run),
            )
            for failures in red[:_MAX_BUTTONS]
        )
        if red[1:]
        else tuple(
            button for failures in red for button in view_failure.more_lines_button(failures)
        ),
        data={
            "run": view_run.run_data(red[0].run if red else None),
            "runs": [view_run.run_data(failures.run) for failures in red],
            **lead,
            "failures": [
                one for failures in red for one in view_failure.failures_data(failures)["failures"]
            ],
        },
    )


def log_file_report(name: str, found: Failures) -> Report:
    data = view_failure.failures_data(found)
    for each, facts in zip(found.jobs, data["failures"], strict=True):
        facts["evidence"] = _log_file_evidence(each)
    notes = (
        note
        for one in found.jobs
        for note in (one.missing_reason, _log_file_evidence(one) * one.unrelated)
    )
    return Report(
        f"Why {one_line(name)} failed",
        sections=tuple(
            section(
                one_line(each.job.name) * (each.job.name != name),
                [row(each.excerpt.step, lines=each.excerpt.lines)],
            )
            for each in found.jobs
        ),
        notes=tuple(dict.fromkeys(notes)),
        tone="bad",
        data={"run": None, **data},
    )


def _log_file_evidence(found: Failure) -> str:
    return {
        "infrastructure": "The runner, the network or the disk seems to be to blame.",
        "new": "The other log passed.",
    }.get(found.diagnosis, "A log alone does not show what is to blame for a failure.")


def _workflow_sections(found: Failures, whole: bool) -> tuple[Section, ...]:
    run = found.run
    first, *rest = view_failure.failure_sections(found, detailed=whole)
    heading = view_run.run_name(run) + ", still running" * (not run.finished)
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

"""Build the notifications for a finished run, a slowdown and a backlog of runs."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.features.failures.view_failure import (
    add_repo_to_title,
    failure_sections,
    missing_log_notes,
    more_lines_button,
    title_with_repo,
    without_gate_jobs,
)
from bot.features.runs import view_run
from bot.features.runs.outcome import FAILED_OUTCOMES
from bot.features.summary.view_summary import rerun_row, summary_report, undiagnosed_section
from bot.features.trends.shifts import JobShift
from bot.features.trends.view_trend import shift_rows, trend_chart
from bot.model.baseline import Baseline
from bot.model.diagnoses import Novelty
from bot.model.durations import format_rough
from bot.model.failure import Failures
from bot.model.messages import RunNotice
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, link, pluralize, row, section

_MAX_CATCH_UP_PINGS = 20


def shows_timings(notice: RunNotice) -> bool:
    return not (notice.failed or notice.transition == "fixed")


def run_notice(
    run: Run,
    baseline: Baseline | None,
    notice: RunNotice,
    failures: Failures,
    *,
    novelty: Novelty = "unclear",
) -> Report:
    """Build the notification for a finished run.

    Only a notice that `shows_timings` has a baseline.
    """
    run = replace(run, cancelled_as=notice.outcome)
    failures = without_gate_jobs(replace(failures, run=run))
    if baseline is None:
        report = _report_without_timings(failures)
    else:
        report = summary_report(failures, baseline, brief=True)
    title = title_with_repo(run)
    lead: list[Section] = []
    if notice.transition == "fixed":
        title += ": fixed"
        lead.append(section("", [row(f"It was broken for {format_rough(notice.broken_for or 0)}")]))
    if novelty == "new":
        title += ", in a new way"
    elif novelty == "persistent":
        title += ": it keeps failing, so "
        if any(failure.finding == "recurring_flake" for failure in failures.jobs):
            title += "it is probably not a flake"
        else:
            title += "the earlier explanation no longer holds"
    elif notice.transition == "broke" and not (failures.unrelated or run.queued_pr):
        title += f": broke {truncate(one_line(view_run.branch_label(run)), 40)}"
    return replace(report, title=title, sections=(*lead, *report.sections))


def _report_without_timings(failures: Failures) -> Report:
    """Describe a failure or a fix, whose readers want the result and not the job times."""
    run = failures.run
    all_jobs = (Action("All jobs", "jobs", view_run.action_ids(run)),) if run.jobs else ()
    return Report(
        title_with_repo(run),
        run.url,
        view_run.byline(run),
        sections=(
            *failure_sections(failures),
            undiagnosed_section(failures, view_run.job_labels_for(run)),
            section("", [rerun_row(run)]),
        ),
        notes=missing_log_notes(failures),
        tone="good" if run.succeeded else "bad",
        actions=(*more_lines_button(failures), *all_jobs),
        repeat_action=Action("", "run", view_run.action_ids(run)),
    )


def failure_notice(failures: Failures) -> Report:
    """Report the jobs that have failed so far in a run that may still be in progress."""
    failures = without_gate_jobs(failures)
    run = failures.run
    running_title = f"❌ {view_run.run_name(run)} has a failure, and is still running"
    return Report(
        title_with_repo(run) if run.finished else add_repo_to_title(running_title, run.repo),
        run.url,
        view_run.byline(run),
        sections=(
            *failure_sections(failures),
            undiagnosed_section(failures, view_run.job_labels_for(run)),
        ),
        notes=missing_log_notes(failures),
        tone="bad",
        actions=more_lines_button(failures),
    )


def with_pending_diagnosis_note(report: Report) -> Report:
    note = "The logs did not arrive in time. Laptime will add the cause here once it has read them."
    return replace(report, notes=(note, *report.notes))


def late_mention_notice(failures: Failures) -> Report:
    """Give the verdict on a failure that was posted without one, since edits notify nobody."""
    failures = without_gate_jobs(failures)
    return Report(
        add_repo_to_title(f"❌ Why {view_run.run_name(failures.run)} failed", failures.run.repo),
        failures.run.url,
        sections=failure_sections(failures),
        tone="bad",
    )


def fallback_notice(notice: RunNotice, repo: str, why: str) -> Report:
    """Report a run from stored data alone, when its jobs cannot be read from GitHub."""
    icon, ending = {
        "passed": ("✅", "passed"),
        "failed": ("❌", "failed"),
        "timeout": ("⏱️", "likely timed out"),
    }.get(notice.outcome, ("▫️", "ended"))
    suffix = {"broke": ": broke its branch", "fixed": ": fixed", "": ""}[notice.transition]
    return Report(
        add_repo_to_title(
            f"{icon} {truncate(one_line(notice.workflow), 60)} #{notice.number} {ending}{suffix}",
            repo,
        ),
        notice.url,
        repo,
        notes=(why,),
        tone="bad" if notice.outcome in FAILED_OUTCOMES else "plain",
        pings=notice.explicit_pings,
    )


def with_slowdowns(
    report: Report | None, runs: Sequence[Run], shifts: Sequence[JobShift]
) -> Report:
    """Add slowdowns to a run's notice, or make them a message of their own."""
    latest = runs[-1]
    labels = view_run.job_labels_for(*runs)
    slowdowns = pluralize(len(shifts), "lasting slowdown")
    title = add_repo_to_title(
        f"🐢 {truncate(one_line(latest.workflow), 60)}: {slowdowns}", latest.repo
    )
    rows = section(
        "Lasting slowdowns" if report else "",
        (shift_row for shift in shifts for shift_row in shift_rows(shift, labels)),
    )
    report = report or Report(title, latest.url, f"{latest.repo} · {view_run.branch_label(latest)}")
    return replace(report, sections=(*report.sections, rows), chart=trend_chart(runs, shifts))


def catch_up_report(notices: Sequence[RunNotice], repo_names: Mapping[int, str]) -> Report:
    """Summarize a backlog of finished runs in one message."""
    outcomes = Counter(
        "failed" if notice.outcome in FAILED_OUTCOMES else notice.outcome for notice in notices
    )
    transitions = Counter(notice.transition for notice in notices)
    tally = (
        (outcomes["passed"], "passed"),
        (outcomes["failed"], "failed"),
        (outcomes["other"], "cancelled or skipped"),
        (transitions["broke"], "broke a workflow"),
        (transitions["fixed"], "fixed one"),
    )
    notable = [
        notice
        for notice in reversed(notices)
        if notice.transition or notice.outcome in FAILED_OUTCOMES
    ]
    several = len(repo_names) > 1
    pings = tuple(dict.fromkeys(ping for notice in notices for ping in notice.explicit_pings))
    return Report(
        f"Catching up: {pluralize(len(notices), 'run')} finished",
        subtitle=", ".join(sorted(repo_names.values())),
        sections=(
            section("", [row(", ".join(f"{count:,} {label}" for count, label in tally if count))]),
            section(
                "Latest first",
                (
                    _notice_row(notice, repo_names[notice.repo_id] if several else "")
                    for notice in notable
                ),
                15,
            ),
        ),
        tone="bad" if outcomes["failed"] else "plain",
        pings=pings[:_MAX_CATCH_UP_PINGS],
    )


def _notice_row(notice: RunNotice, repo: str) -> Row:
    return row(
        f"{'❌' if notice.outcome in FAILED_OUTCOMES else '✅'} "
        f"{truncate(one_line(notice.workflow), 40)} ",
        link(f"#{notice.number}", notice.url),
        aside(notice.transition or "failed", repo),
    )

"""What a terminal's `watch` shows while it waits, and what it answers when it stops."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.failures.view_why import commit_failures_report
from bot.features.runs import view_run
from bot.features.runs.view_list import commit_report
from bot.features.watches.expected import START_WINDOW_SECONDS
from bot.features.watches.view_watches import Progress, progress_section, terminal_progress_report
from bot.features.watches.wait_status import WaitStatus
from bot.model.durations import format_rough
from bot.model.failure import Failures
from bot.model.run import Repo
from bot.report.report import Report, pluralize


def waiting_report(name: str, repo: Repo, status: WaitStatus, progress: Progress) -> Report:
    return replace(terminal_progress_report(name, repo, progress), notes=_notes(status))


def commit_result_report(
    name: str, repo: Repo, status: WaitStatus, progress: Progress, failures: Sequence[Failures]
) -> Report:
    """Give a commit's result so far, with the reason for each failure."""
    subject = name.capitalize()
    runs = list(status.runs)
    if not runs:
        return Report(
            f"⏳ {subject}: no run yet",
            subtitle=repo.name,
            data={"runs": [], "failures": [], "remaining_seconds": None},
        )
    report = commit_failures_report(subject, runs[0].title, runs, failures)
    estimates = [left.seconds if left else None for run, left in progress if not run.is_final]
    known = [seconds for seconds in estimates if seconds is not None]
    is_known = len(known) == len(estimates) and not status.expected
    return replace(
        report,
        title=report.title if report.tone == "bad" else _title(subject, status),
        tone="bad" if status.state == "failed" else "good" if status.ended else "plain",
        sections=(*report.sections, progress_section(progress)),
        data={
            **commit_report(repo, subject, runs[0].title, runs).data,
            "failures": report.data["failures"],
            "remaining_seconds": max(known, default=0) if is_known else None,
        },
    )


def with_wait_status(report: Report, status: WaitStatus) -> Report:
    """Add the state that a script acts on, and the notes that explain it."""
    return replace(
        report,
        notes=(*_notes(status), *report.notes),
        data={
            "state": status.state,
            "ended": status.ended,
            **report.data,
            "expected": list(status.expected),
            "not_started": list(status.not_started),
        },
    )


def _title(subject: str, status: WaitStatus) -> str:
    if status.stopped:
        return f"⏹️ {subject}: {pluralize(len(status.stopped), 'workflow')} ended with no result"
    if status.ended and status.all_skipped:
        return f"⏹️ {subject}: every workflow was skipped"
    if status.ended:
        return f"✅ {subject}: passed"
    return f"⏳ {subject}: not finished, and nothing has failed so far"


def _notes(status: WaitStatus) -> tuple[str, ...]:
    window = format_rough(START_WINDOW_SECONDS)
    notes = [
        f"{view_run.run_name(run)} was cancelled by a newer push, so this commit has no result."
        if run.cancelled_as == "superseded"
        else f"{view_run.run_name(run)} ended as {run.conclusion}, so it did not pass."
        for run in status.stopped
    ]
    if not status.runs:
        notes.append(f"If no run appears within {window} of the push, probably none will.")
    if status.all_skipped:
        notes.append("Only skipped runs were found. They tested nothing, so this is not a pass.")
    if status.expected:
        notes.append(
            f"Expected from earlier commits, but not started yet: {_join(status.expected)}"
        )
    if status.not_started:
        notes.append(
            "Not started in time, perhaps because of a path or branch filter: "
            f"{_join(status.not_started)}"
        )
    return tuple(notes)


def _join(names: Sequence[str]) -> str:
    return f"{', '.join(names)}."

"""Say which artifacts an answer covers, and what to do when there is no report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.features.runs.view_coverage import join_names
from bot.features.test_reports.runner_hints import RunnerHint, workflow_steps
from bot.model.artifacts import Upload
from bot.model.errors import quoted
from bot.report.report import Report, pluralize, row, section

_MAX_PROBLEMS = 3


def skipped_notes(uploads: Sequence[Upload]) -> Iterator[str]:
    """Write one note for each reason why artifacts gave no results, or only some."""
    by_problem: defaultdict[str, list[str]] = defaultdict(list)
    for upload in uploads:
        if upload.problem or not upload.digests:
            problem = upload.problem or "It holds no test report that Laptime recognises."
            by_problem[problem].append(quoted(upload.artifact.name))
    problems = list(by_problem.items())
    for problem, names in problems[:_MAX_PROBLEMS]:
        subject = "Artifact" if len(names) == 1 else f"Each of {len(names):,} artifacts named"
        yield f"{subject} {join_names(dict.fromkeys(names))}: {problem}"
    if others := sum(len(names) for _, names in problems[_MAX_PROBLEMS:]):
        yield f"Laptime could not fully read {pluralize(others, 'more artifact')}."


def unread_note(unread: int, reason: str) -> str:
    if not unread:
        return reason
    return f"Not read yet: {pluralize(unread, 'artifact')}. {reason} Ask again to read more."


def coverage_notes(uploads: Sequence[Upload]) -> Iterator[str]:
    with_reports = [upload for upload in uploads if upload.reports]
    if runs := len({upload.artifact.run_id for upload in with_reports}):
        yield f"From the reports of {pluralize(runs, 'run')}. Times are medians."
    if any(upload.recovered and not upload.job for upload in with_reports):
        yield "The lost time leaves out flakes whose artifact could not be matched to a job."


def without_reports(
    report: Report, subject: str, hint: RunnerHint | None, other_names: Sequence[str]
) -> Report:
    """Turn an empty answer into instructions for producing a report."""
    advice = (
        f"The tests seem to run with {hint.runner}. Have it write a report, and upload that:"
        if hint
        else "Have the test runner write JUnit XML, TRX or CTRF, and upload that:"
    )
    names = join_names(dict.fromkeys(map(quoted, other_names)))
    note = f"Not tried: {names}. If one holds reports, list it under [tests] artifacts."
    return replace(
        report,
        title="No test reports found",
        subtitle=subject,
        sections=(section("", [row(advice)]),),
        snippet=workflow_steps(hint),
        notes=(*report.notes, note if names else ""),
        data=report.data | {"runner": hint.runner if hint else None},
    )

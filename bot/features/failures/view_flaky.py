"""The answer to `flaky`."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from bot.features.failures.flakes import FlakyJob
from bot.features.failures.flaky_tests import FlakyTest
from bot.features.runs import view_run
from bot.features.runs.view_job_labels import JobLabels
from bot.features.test_reports.view_tests import id_span
from bot.model.durations import MINUTE, format_total_time
from bot.report.csv_file import csv_file
from bot.report.fitting import truncate
from bot.report.report import Report, Row, Span, aside, pluralize, row, section

TestsByJob = Mapping[FlakyJob, Sequence[str]]

_COLUMNS = ("repo", "workflow", "name", "flakes", "lost_seconds", "tests")
_MAX_TESTS_SHOWN = 2
_MAX_TEST_ROWS = 5


def flaky_report(
    scope: str,
    flaky: Sequence[FlakyJob],
    tests: TestsByJob = MappingProxyType({}),
    costliest_tests: Sequence[FlakyTest] = (),
    *,
    several_repos: bool,
    as_csv: bool = False,
) -> Report:
    jobs = [
        {
            "name": job.name,
            "flakes": len(job.failures),
            "lost_seconds": job.lost_seconds,
            "repo": job.failures[-1][0].repo,
            "workflow": job.failures[-1][0].workflow,
            "tests": list(tests.get(job, ())),
        }
        for job in flaky
    ]
    return Report(
        title=_title(flaky, costliest_tests),
        subtitle=scope,
        sections=(
            section("", flaky_rows(flaky, tests, several_repos=several_repos)),
            section(
                "Costliest tests",
                flaky_test_rows(costliest_tests, several_repos=several_repos),
                _MAX_TEST_ROWS,
            ),
        ),
        notes=("A flake is a failure followed by a pass on the same commit.",),
        attachment=csv_file("flaky", _COLUMNS, jobs) if as_csv else None,
        data={"jobs": jobs, "tests": list(map(flaky_test_data, costliest_tests))},
    )


def flaky_rows(
    flaky: Sequence[FlakyJob], tests: TestsByJob = MappingProxyType({}), *, several_repos: bool
) -> list[Row]:
    labels = JobLabels(job.name for job in flaky)
    rows = []
    for flaky_job in flaky:
        run, job = flaky_job.failures[-1]
        remarks = aside(
            view_run.workflow_label(run, several_repos), _lost_time_text(flaky_job.lost_seconds)
        )
        times = f"{len(flaky_job.failures)}×"
        rows.append(row(labels(flaky_job.name), remarks, *view_run.log_link(run, job), lead=times))
        if names := tests.get(flaky_job):
            rows.append(_tests_row(names))
    return rows


def flaky_test_rows(tests: Sequence[FlakyTest], *, several_repos: bool) -> list[Row]:
    return [
        row(
            id_span(flaky.test.id),
            aside(
                flaky.repo if several_repos else "",
                _lost_time_text(flaky.lost_seconds),
                ", ".join(flaky.owners),
            ),
            lead=f"{flaky.flakes}×",
        )
        for flaky in tests
    ]


def flaky_test_data(flaky: FlakyTest) -> dict[str, Any]:
    return {
        "id": flaky.test.id,
        "flakes": flaky.flakes,
        "lost_seconds": flaky.lost_seconds,
        "owners": list(flaky.owners),
        "repo": flaky.repo,
    }


def _title(flaky: Sequence[FlakyJob], tests: Sequence[FlakyTest]) -> str:
    if flaky:
        lost = _lost_time_text(sum(job.lost_seconds for job in flaky))
        return pluralize(len(flaky), "flaky job") + (f", {lost}" if lost else "")
    if tests:
        return f"No flaky jobs, but {pluralize(len(tests), 'flaky test')}"
    return "No flaky jobs"


def _tests_row(names: Sequence[str]) -> Row:
    shown, more = names[:_MAX_TESTS_SHOWN], len(names[_MAX_TESTS_SHOWN:])
    text = Span(", ".join(truncate(name, 100) for name in shown), full_text=", ".join(shown))
    return row(text, f" and {pluralize(more, 'more test')}" if more else "", nested=True)


def _lost_time_text(seconds: int) -> str:
    return f"{format_total_time(seconds)} lost" if seconds >= MINUTE else ""

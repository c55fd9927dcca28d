"""Build the answer to `pulls`: the time from push to green, and the merge queue's failures."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from more_itertools import map_reduce

from bot.features.failures.view_failure import without_workspace
from bot.features.pulls.pushes import TIME_USES, PushFigures
from bot.features.pulls.queue_figures import QueueFailure, QueueFigures
from bot.features.runs import view_run
from bot.features.runs.view_rates import format_rate
from bot.model.durations import format_estimate
from bot.model.timespan import Timespan
from bot.report.charts.shapes import DailyChart, DailyLabels, Day
from bot.report.csv_file import csv_file
from bot.report.report import Report, Row, aside, pluralize, row, section

_USE_LABELS = {
    "running": "running jobs",
    "waiting_for_runner": "waiting for a runner",
    "waiting_for_rerun": "waiting for a re-run to be started",
    "other": "other waits, such as approvals",
}
_CAUSE_LABELS = {
    "new": "probably caused by the change",
    "flaky": "probably flaky",
    "infrastructure": "probably the infrastructure",
    "inherited": "also failing on the base",
    "unknown": "cause unknown",
    None: "not diagnosed",
}
_FIGURES = "pushes", "green", "median_seconds_to_green", "p90_seconds_to_green", "first_try_rate"
_COLUMNS = ("date", *_FIGURES, *(f"{use}_seconds" for use in TIME_USES))
_CHART_LABELS = DailyLabels("Pushes", "passed", "did not pass", "Median time to green")


def pulls_report(
    names: str, timespan: Timespan, figures: PushFigures, queue: QueueFigures, *, as_csv: bool
) -> Report:
    subtitle = f"{names} · {timespan.label}"
    by_date = map_reduce(figures.pushes, lambda push: timespan.date_of(push.began_at))
    days = {day: PushFigures(by_date.get(day, [])) for day in timespan.dates()}
    table = [_table_row(day, day_figures) for day, day_figures in days.items()]
    several_repos = len({run.repo_id for run in queue.runs}) > 1
    failures = (_failure_row(failure, several_repos) for failure in queue.failures)
    return Report(
        _title(figures),
        subtitle=subtitle,
        sections=(
            section("", _summary_rows(figures)),
            section("Where the time goes", _time_rows(figures)),
            section("Merge queue", _queue_rows(queue)),
            section("Failed in the merge queue", failures, 3),
        ),
        chart=_chart(subtitle, days) if figures.green else None,
        attachment=csv_file("pulls", _COLUMNS, table) if as_csv else None,
        data={
            **_figure_data(figures),
            "seconds": figures.time_use,
            "merge_queue": {
                "entries": queue.entries,
                "ejected": queue.ejected,
                "ejections": list(map(_failure_data, queue.failures)),
            },
            "dates": table,
        },
    )


def _title(figures: PushFigures) -> str:
    if (median := figures.median_seconds) is not None:
        return f"A push typically goes green in {format_estimate(median)}"
    return "No push went green" if figures.pushes else "No pushes to pull requests"


def _summary_rows(figures: PushFigures) -> Iterator[Row]:
    pushes, green = len(figures.pushes), len(figures.green)
    if not pushes:
        return
    rest = "the rest failed, were superseded or are still running" if green < pushes else ""
    yield row(
        f"{green:,} of {pushes:,} {'push' if pushes == 1 else 'pushes'} went green", aside(rest)
    )
    if figures.p90_seconds is not None and figures.first_try_rate is not None:
        yield row(f"90% of those took at most {format_estimate(figures.p90_seconds)}")
        yield row(f"{format_rate(figures.first_try_rate)} needed no re-run")


def _time_rows(figures: PushFigures) -> Iterator[Row]:
    time_use = Counter({use: seconds for use, seconds in figures.time_use.items() if seconds})
    for use, seconds in time_use.most_common():
        average = f"{format_estimate(seconds / len(figures.green))} a push on average"
        yield row(_USE_LABELS[use], aside(average), lead=format_rate(seconds / time_use.total()))


def _queue_rows(queue: QueueFigures) -> Iterator[Row]:
    if not queue.entries:
        return
    entries = "entry" if queue.entries == 1 else "entries"
    yield row(f"{queue.ejected:,} of {queue.entries:,} {entries} failed")
    causes = Counter(_CAUSE_LABELS[failure.diagnosis] for failure in queue.failures)
    for cause, count in causes.most_common():
        yield row(f"{pluralize(count, 'run')}: {cause}", nested=True)


def _failure_row(failure: QueueFailure, several_repos: bool) -> Row:
    run = failure.run
    pull = f"PR #{run.queued_pr}: " if run.queued_pr else ""
    return row(
        f"{pull}{view_run.workflow_label(run, several_repos)} ",
        view_run.run_link(run),
        aside(_CAUSE_LABELS[failure.diagnosis], view_run.result_date(run)),
        lines=[without_workspace(failure.reason)] if failure.reason else [],
    )


def _failure_data(failure: QueueFailure) -> dict[str, Any]:
    return {
        "repo": failure.run.repo,
        "pr": failure.run.queued_pr,
        "run_id": failure.run.id,
        "diagnosis": failure.diagnosis,
        "reason": failure.reason,
    }


def _figure_data(figures: PushFigures) -> dict[str, Any]:
    counts = len(figures.pushes), len(figures.green)
    values = *counts, figures.median_seconds, figures.p90_seconds, figures.first_try_rate
    return dict(zip(_FIGURES, values, strict=True))


def _table_row(day: date, figures: PushFigures) -> dict[str, Any]:
    seconds = {f"{use}_seconds": total for use, total in figures.time_use.items()}
    return {"date": day.isoformat(), **_figure_data(figures), **seconds}


def _chart(title: str, days: Mapping[date, PushFigures]) -> DailyChart:
    columns = (
        Day(
            day.isoformat(),
            len(figures.green),
            len(figures.pushes) - len(figures.green),
            figures.median_seconds or 0,
        )
        for day, figures in days.items()
    )
    alt = "Pushes and their median time to green, for each day"
    return DailyChart(title, alt, tuple(columns), _CHART_LABELS)

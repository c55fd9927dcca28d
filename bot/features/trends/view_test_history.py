"""The parts of `tests REPO` that show change over time: slower tests, and one test's chart."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from bot.features.runs.view_run import run_link
from bot.features.test_reports.period_stats import CaseHistory
from bot.features.test_reports.view_shards import format_test_time
from bot.features.test_reports.view_tests import id_span
from bot.features.trends.test_shifts import SlowerTest, series_by_leg
from bot.model.artifacts import TimeSample
from bot.model.run import Run
from bot.report.charts.shapes import Series, Trend, day_and_month
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, Span, aside, link, row, section

_SHIFTS_SHOWN = 5
_MAX_PANELS = 3


def with_shifts(
    report: Report, shifts: Sequence[SlowerTest], runs: Mapping[int, Run], *, shown: bool
) -> Report:
    """Add the tests that became slower to the data and, if `shown`, before the last section."""
    data = [
        {
            "id": shift.id,
            "before_seconds": shift.before_seconds,
            "after_seconds": shift.after_seconds,
            "run_id": shift.run_id,
            "commit": runs[shift.run_id].sha if shift.run_id in runs else None,
        }
        for shift in shifts
    ]
    report = replace(report, data=report.data | {"shifts": data})
    if not (shifts and shown):
        return report
    rows = (_shift_row(shift, runs.get(shift.run_id)) for shift in shifts)
    slower = section("Became slower", rows, _SHIFTS_SHOWN)
    note = "Only a few times a day are kept, so a slowdown may have begun up to a day earlier."
    return replace(
        report,
        sections=(*report.sections[:-1], slower, *report.sections[-1:]),
        notes=(*report.notes, note),
    )


def _shift_row(shift: SlowerTest, run: Run | None) -> Row:
    times = f"{format_test_time(shift.before_seconds)} → {format_test_time(shift.after_seconds)}"
    since: tuple[str | Span, ...] = ()
    if run:
        commit = link(run.sha[:7], f"{run.url.partition('/actions/runs/')[0]}/commit/{run.sha}")
        title = aside(truncate(one_line(run.title), 50))
        since = (
            " · first seen in ",
            run_link(run),
            f" on {_date(run.created_at)}, at ",
            commit,
            title,
        )
    return row(
        id_span(shift.id),
        aside(f"{times} in {truncate(one_line(shift.leg), 40)}"),
        *since,
        lead=f"+{format_test_time(shift.after_seconds - shift.before_seconds)}",
    )


def history_chart(
    test: CaseHistory,
    samples: Sequence[TimeSample],
    shifts: Sequence[SlowerTest],
    runs: Mapping[int, Run],
) -> Trend | None:
    """Draw one test's times. Run numbers are the x axis, so all panels are of one workflow."""
    legs = series_by_leg(test.index, (sample for sample in samples if sample.run_id in runs))
    shifted = {shift.leg for shift in shifts}
    legs.sort(key=lambda points: points[0].sample.leg not in shifted)
    legs = [
        points for points in legs if points[0].sample.workflow_id == legs[0][0].sample.workflow_id
    ]
    series = []
    dates: dict[int, str] = {}
    for points in legs[:_MAX_PANELS]:
        leg = points[0].sample.leg
        seconds = {runs[sample.run_id].number: time / 1000 for sample, time in points}
        dates |= {runs[sample.run_id].number: _date(sample.created_at) for sample, _ in points}
        steps = tuple(
            (runs[shift.run_id].number, shift.before_seconds, shift.after_seconds)
            for shift in shifts
            if shift.leg == leg and shift.run_id in runs
        )
        if len(seconds) > 1:
            series.append(Series(leg, tuple(sorted(seconds.items())), steps))
    alt = f"The time of {test.case.id} in each run. Its median is "
    alt += f"{format_test_time(test.case.seconds)}."
    return Trend(test.case.id, alt, tuple(series), dates) if series else None


def _date(moment: int) -> str:
    return day_and_month(datetime.fromtimestamp(moment, UTC).date())

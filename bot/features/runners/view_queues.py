"""Build the report for the `queues` command."""

from collections.abc import Sequence
from datetime import date, timedelta
from statistics import median_high

from more_itertools import map_reduce
from msgspec import to_builtins
from msgspec.structs import replace

from bot.features.runners.forecast import WaitForecast
from bot.features.runners.pools import HourlyWaits, Pool
from bot.model.durations import MINUTE, format_estimate
from bot.model.schedule import DAY_NAMES
from bot.report.charts.shapes import Heatmap, day_and_month
from bot.report.csv_file import csv_file
from bot.report.fitting import truncate
from bot.report.report import Report, Row, Section, aside, pluralize, row, section

_MAX_DETAILED_POOLS = 3
_MAX_DATE_ROWS = 35
_MAX_SHOWN_SHARE = 0.85
"""A forecast for runners that must start is shown only if it is below this share of the wait."""
_COLUMNS = (
    "labels", "jobs", "median_wait_seconds", "p90_wait_seconds", "peak_running", "worst_weekday",
)  # fmt: skip


def queues_report(subtitle: str, pools: Sequence[Pool], tz: str, *, as_csv: bool) -> Report:
    """Build the report from pools that are sorted with the longest waits first."""
    report = Report(
        _title(pools), subtitle=subtitle, data={"pools": [_pool_data(pool) for pool in pools]}
    )
    if as_csv:
        return replace(report, attachment=csv_file("queues", _COLUMNS, report.data["pools"]))
    slow = [pool for pool in pools[:_MAX_DETAILED_POOLS] if _is_slow(pool)]
    others = section("Other pools" if slow else "", map(_brief_row, pools[len(slow) :]), 5)
    return replace(
        report,
        sections=(
            *(_pool_section(pool, tz) for pool in slow),
            section("Larger than needed", map(_surplus_row, pools), 3),
            others,
        ),
        notes=(
            "Forecasts replay the same jobs, first come first served. Jobs of other repositories "
            "on these runners are not counted."
            if any(map(_forecasts_to_show, slow))
            else "",
        ),
        chart=_chart(slow[0], tz) if slow else None,
    )


def _title(pools: Sequence[Pool]) -> str:
    if not pools:
        return "No job asked for a runner"
    if not _is_slow(worst := pools[0]):
        spare = ", and fewer may do" if any(pool.surplus for pool in pools) else ""
        return f"Jobs hardly wait for runners{spare}"
    wait = format_estimate(worst.p90_wait_seconds or 0)
    title = f"One job in ten waits {wait} or more for {truncate(_pool_name(worst), 70)}"
    return f"{title} or an approval" if worst.maybe_blocked else title


def _is_slow(pool: Pool) -> bool:
    return (pool.p90_wait_seconds or 0) >= MINUTE


def _pool_name(pool: Pool) -> str:
    return ", ".join(pool.labels) or "no label"


def _usage_text(pool: Pool) -> str:
    return f"{pluralize(pool.jobs, 'job')}, at most {pool.peak_running:,} running at once"


def _waits_text(pool: Pool) -> str:
    if pool.median_wait_seconds is None or pool.p90_wait_seconds is None:
        return "waits unknown"
    median, p90 = format_estimate(pool.median_wait_seconds), format_estimate(pool.p90_wait_seconds)
    return f"half of the jobs started within {median}, nine in ten within {p90}"


def _brief_row(pool: Pool) -> Row:
    return row(
        truncate(_pool_name(pool), 70),
        aside(
            _waits_text(pool),
            _usage_text(pool),
            "may include approvals" if pool.maybe_blocked else None,
        ),
    )


def _surplus_row(pool: Pool) -> Row | None:
    if not (surplus := pool.surplus):
        return None
    return row(
        f"{truncate(_pool_name(pool), 70)} seems to have {surplus.runners:,} runners. With "
        f"{surplus.needed:,}, 19 jobs in 20 would still start within a minute, unless other "
        "repositories use them too."
    )


def _pool_section(pool: Pool, tz: str) -> Section:
    worst = max(pool.hours, key=_p90_wait)
    forecasts = [_forecast_row(pool, forecast) for forecast in _forecasts_to_show(pool)]
    when = row(
        f"Worst on {(pool.worst_weekday or '').title()}s. The worst hour was {worst.hour:02}:00 "
        f"{tz} on {_format_day(worst.date)}, with waits of {format_estimate(_p90_wait(worst))}."
    )
    waits = row(_waits_text(pool).capitalize(), aside(_usage_text(pool)))
    return section(
        truncate(_pool_name(pool), 100),
        [waits, _approval_row(pool), _cause_row(pool), *forecasts, when],
    )


def _approval_row(pool: Pool) -> Row | None:
    if not pool.maybe_blocked:
        return None
    return row(
        "Some of these jobs' definitions could not be read, so they may have waited for an "
        "approval. What follows assumes that they waited for a runner."
    )


def _forecast_row(pool: Pool, forecast: WaitForecast) -> Row:
    wait = forecast.p90_wait_seconds
    start = f"within {format_estimate(wait)}" if wait else "at once"
    current = format_estimate(pool.p90_wait_seconds or 0)
    return row(f"With {forecast.runners} runners, nine in ten would start {start}, not {current}.")


def _cause_row(pool: Pool) -> Row | None:
    """State the likely cause of a pool's long waits, if there is evidence for one."""
    if limit := pool.plan_limit:
        jobs = "macOS jobs" if limit.macos else "jobs"
        return row(
            f"The likely cause is the plan's limit of {limit.jobs} {jobs} at "
            f"once: it was reached during {limit.share:.0%} of the long waits."
        )
    if pool.hosted:
        return row(
            "These jobs alone do not explain it by a plan's limit on jobs at once. The account's "
            "other repositories count towards that too, or GitHub was short of runners."
        )
    if pool.busy_elsewhere:
        return row(
            "The runners were busy with other repositories' jobs during most of the long waits. "
            "For a forecast, name every repository that uses them."
        )
    if startup := pool.startup:
        waits = (
            f"with room in the pool, jobs still waited {format_estimate(startup.median_seconds)}, "
            f"and one in ten {format_estimate(startup.p90_seconds)}"
        )
        if pool.single_use:
            return row(
                f"Each runner seems to boot for one job: {waits}. More runners would not shorten "
                "that part. Runners kept ready, or a prebuilt image, would."
            )
        return row(
            f"The runners were likely slow to start, offline or busy with other repositories: "
            f"{waits}."
        )
    if not pool.peak_running:
        return row("No runner took any of these jobs. Check that one has these labels.")
    if pool.forecasts and 2 * _p90_wait(pool.forecasts[0]) < (pool.p90_wait_seconds or 0):
        return row(
            "These jobs alone would not have waited so long. The runners were likely offline, slow "
            "to start or busy with other repositories."
        )
    return None


def _forecasts_to_show(pool: Pool) -> list[WaitForecast]:
    """Pick the forecasts for one more runner, and for the fewest that cut the queueing by 90%."""
    current = pool.p90_wait_seconds or 0
    floor = 0
    larger = list(pool.forecasts[1:])
    if pool.startup and larger:
        floor = _p90_wait(larger[-1])
        larger = [
            forecast for forecast in larger if _p90_wait(forecast) < _MAX_SHOWN_SHARE * current
        ]
    if pool.hosted or not larger:
        return []
    enough = (
        forecast for forecast in larger if 10 * (_p90_wait(forecast) - floor) <= current - floor
    )
    return list(dict.fromkeys([larger[0], next(enough, larger[-1])]))


def _p90_wait(waits: HourlyWaits | WaitForecast) -> int:
    return waits.p90_wait_seconds


def _format_day(day: date) -> str:
    return f"{day:%a} {day_and_month(day)}"


def _chart(pool: Pool, tz: str) -> Heatmap:
    """Build a heatmap with a row for each date or, for a long period, each weekday's median."""
    first, last = pool.hours[0].date, pool.hours[-1].date
    dates = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    dated = len(dates) <= _MAX_DATE_ROWS

    def row_label(day: date) -> str:
        return _format_day(day) if dated else DAY_NAMES[day.weekday()].title()

    cells: dict[tuple[str, int], int] = map_reduce(
        pool.hours, lambda waits: (row_label(waits.date), waits.hour), _p90_wait, median_high
    )
    labels = map(_format_day, dates) if dated else map(str.title, DAY_NAMES)
    rows = tuple((label, tuple(cells.get((label, hour)) for hour in range(24))) for label in labels)
    title = f"Waits for {_pool_name(pool)}"
    legend = (
        f"Nine in ten start within this · {_format_day(first)} to {_format_day(last)} · hours "
        f"in {tz}"
    )
    alt = f"{title}, by day and hour. They are worst on {(pool.worst_weekday or '').title()}s."
    return Heatmap(title, alt, legend, rows)


def _pool_data(pool: Pool) -> dict[str, object]:
    return {
        **{column: getattr(pool, column) for column in _COLUMNS},
        "with_runners": list(map(to_builtins, pool.forecasts)),
        "busy_elsewhere": pool.busy_elsewhere,
        "may_include_approvals": pool.maybe_blocked,
        "single_use": pool.single_use,
        "startup": to_builtins(pool.startup),
        "surplus": to_builtins(pool.surplus),
        "plan_limit": pool.plan_limit.jobs if pool.plan_limit else None,
    }

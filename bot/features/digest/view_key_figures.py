"""Build a digest's first rows: each key figure, and its change from the previous period."""

from collections.abc import Callable, Collection
from typing import Any

from bot.features.cost.view_cost import format_usd, price_row, unpriced_row
from bot.features.digest.key_figures import KeyFigures
from bot.features.runs.view_rates import format_rate
from bot.model.durations import format_estimate, format_rough, format_total_time
from bot.report.report import Row, pluralize, row


def key_figure_rows(
    current: KeyFigures,
    previous: KeyFigures | None,
    previous_label: str,
    public: Collection[int],
    *,
    long: bool,
) -> list[Row | None]:
    """Build the rows of key figures, each with its change from the previous period.

    Unless the period is `long`, only runner time is compared, because a day has too few runs.
    """

    in_previous = f"in {previous_label}" if long else "the period before"

    def change_text(
        figure: Callable[[KeyFigures], float | None],
        format_value: Callable[[float], str],
        *,
        name_period: bool = False,
    ) -> str:
        new = figure(current)
        old = figure(previous) if previous else None
        if new is None or old is None:
            return ""
        if format_value(new) == format_value(old):
            return f", the same as {in_previous}" if name_period else ", unchanged"
        change = f", {'up' if new > old else 'down'} from {format_value(old)}"
        return f"{change} {in_previous}" if name_period else change

    period = current.period
    elapsed = current.elapsed_seconds
    to_fix = current.seconds_to_fix
    executed = f"{format_total_time(period.executed_seconds)} of runner time"
    executed += change_text(
        lambda figures: figures.period.executed_seconds, format_total_time, name_period=not long
    )
    if not long:
        return [
            _outcome_counts_row(current),
            row(executed),
            *_price_rows(current, public),
        ]
    rate = period.success_rate
    to_green = current.seconds_to_green
    green = change_text(lambda figures: figures.seconds_to_green, format_estimate)
    passed = change_text(lambda figures: figures.period.success_rate, format_rate, name_period=True)
    took = change_text(lambda figures: figures.elapsed_seconds, format_estimate)
    fixed = change_text(lambda figures: figures.seconds_to_fix, format_rough)
    rows: list[Row | None] = []
    if rate is not None:
        rows.append(row(f"{format_rate(rate)} passed{passed}"))
    rows.append(_outcome_counts_row(current))
    if elapsed is not None:
        rows.append(row(f"A run typically took {format_estimate(elapsed)}{took}"))
    if to_green is not None:
        rows.append(row(f"A push typically went green in {format_estimate(to_green)}{green}"))
    if to_fix is not None:
        rows.append(row(f"A break was typically fixed in {format_rough(to_fix)}{fixed}"))
    price_change = change_text(lambda figures: figures.bill.usd, format_usd)
    return [*rows, row(executed), *_price_rows(current, public, price_change)]


def key_figure_data(figures: KeyFigures | None, prefix: str = "") -> dict[str, Any]:
    data = {
        "runs": figures and len(figures.period.attempts),
        "failures": figures and figures.period.failures,
        "executed_seconds": figures and figures.period.executed_seconds,
        "success_rate": figures and figures.period.success_rate,
        "median_elapsed_seconds": figures and figures.elapsed_seconds,
        "median_seconds_to_fix": figures and figures.seconds_to_fix,
        "median_seconds_to_green": figures and figures.seconds_to_green,
        "usd": figures and figures.bill.usd,
        "unpriced_minutes": figures and figures.bill.unpriced.minutes,
    }
    return {prefix + key: value for key, value in data.items()}


def _outcome_counts_row(figures: KeyFigures) -> Row:
    period = figures.period
    text = f"{period.passes:,} passed, {period.failures:,} failed"
    if period.cancellations:
        text += f", {period.cancellations:,} cancelled"
    if reruns := sum(run.attempt > 1 for run in period.attempts):
        text += f", of which {pluralize(reruns, 're-run')}"
    return row(text)


def _price_rows(figures: KeyFigures, public: Collection[int], change: str = "") -> list[Row | None]:
    bill = figures.bill
    if bill.priced.charges:
        return [price_row(bill, public, change), unpriced_row(bill.unpriced.minutes)]
    return [price_row(bill, public)] if bill.unpriced.minutes else []

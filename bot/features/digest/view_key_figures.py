"""A digest's first lines: each figure, and how it compares with the period before."""

from collections.abc import Callable, Collection
from typing import Any

from bot.features.cost.view_cost import format_usd, price_row
from bot.features.digest.key_figures import KeyFigures
from bot.model.durations import format_estimate, format_rough, format_total_time
from bot.report.report import Row, pluralize, row


def key_figure_rows(
    now: KeyFigures, before: KeyFigures | None, then: str, public: Collection[int], *, long: bool
) -> list[Row | None]:
    """`then` names the period before. A day's figures are too few to compare, bar its time."""

    def against(figure: Callable[[KeyFigures], float | None], write: Callable[[float], str]) -> str:
        new, old = figure(now), figure(before) if before else None
        if new is None or old is None:
            return ""
        if write(new) == write(old):
            return ", unchanged"
        return f", {'up' if new > old else 'down'} from {write(old)}"

    period, elapsed, to_fix = now.period, now.elapsed_seconds, now.seconds_to_fix
    executed = f"{format_total_time(period.executed_seconds)} of runner time"
    executed += against(lambda figures: figures.period.executed_seconds, format_total_time)
    if not long:
        return [
            _outcome_counts_row(now),
            row(executed, " the period before" * bool(before)),
            _optional_price_row(now, public),
        ]
    rate = period.success_rate
    passed = against(lambda figures: figures.period.success_rate, format_rate)
    took = against(lambda figures: figures.elapsed_seconds, format_estimate)
    fixed = against(lambda figures: figures.seconds_to_fix, format_rough)
    return [
        None
        if rate is None
        else row(f"{format_rate(rate)} passed{passed}", passed and f" in {then}"),
        _outcome_counts_row(now),
        None if elapsed is None else row(f"A run typically took {format_estimate(elapsed)}{took}"),
        None
        if to_fix is None
        else row(f"A break was typically fixed in {format_rough(to_fix)}{fixed}"),
        row(executed),
        _optional_price_row(now, public, against(lambda figures: figures.bill.usd, format_usd)),
    ]


def key_figure_data(figures: KeyFigures | None, prefix: str = "") -> dict[str, Any]:
    data = {
        "runs": figures and len(figures.period.attempts),
        "failures": figures and figures.period.failures,
        "executed_seconds": figures and figures.period.executed_seconds,
        "success_rate": figures and figures.period.success_rate,
        "median_elapsed_seconds": figures and figures.elapsed_seconds,
        "median_seconds_to_fix": figures and figures.seconds_to_fix,
        "usd": figures and figures.bill.usd,
    }
    return {prefix + key: value for key, value in data.items()}


def format_rate(rate: float) -> str:
    """Never round a failure away, or a pass."""
    return f"{min(99, max(1, round(100 * rate))) if 0 < rate < 1 else round(100 * rate)}%"


def _outcome_counts_row(figures: KeyFigures) -> Row:
    period = figures.period
    words = f"{period.passes:,} passed, {period.failures:,} failed"
    if period.cancellations:
        words += f", {period.cancellations:,} cancelled"
    if reruns := sum(run.attempt > 1 for run in period.attempts):
        words += f", of which {pluralize(reruns, 're-run')}"
    return row(words)


def _optional_price_row(
    figures: KeyFigures, public: Collection[int], change: str = ""
) -> Row | None:
    return price_row(figures.bill, public, change) if figures.bill.priced.charges else None

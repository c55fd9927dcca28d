"""Format a metric's values before and after a change."""

import math
from collections.abc import Callable

from bot.features.cost.view_cost import format_usd, unpriced_row
from bot.features.runs.view_change import percent_change_text
from bot.features.trends.before_after import METRICS, RunSample
from bot.model.durations import format_estimate
from bot.report.report import Row, Span, aside, row

_METRIC_LABELS = {
    "elapsed_seconds": "Elapsed time",
    "wait_seconds": "Of that, waiting for runners",
    "uncertain_wait_seconds": "Of that, waiting for runners or an approval",
    "executed_seconds": "All jobs added up",
    "billable_minutes": "Billable minutes",
    "usd": "List price",
}


def metric_change_row(
    metric: str, old: float, new: float, time: Callable[[float], str] = format_estimate
) -> Row:
    """Build a row such as `Elapsed time 40m → 19m (−52%)`."""
    format_value: Callable[[float], str]
    if metric.endswith("seconds"):
        format_value = time
    elif metric == "usd":
        format_value = _format_run_price
    else:
        format_value = "{:,}".format
    if format_value(old) == format_value(new):
        return row(
            f"{_METRIC_LABELS[metric]} ", Span(format_value(new), "strong"), aside("no change")
        )
    lead = f"{_METRIC_LABELS[metric]} {format_value(old)} → "
    return row(lead, Span(format_value(new), "strong"), percent_change_text(new - old, old))


def price_note(*, public: bool) -> str:
    if not public:
        return ""
    return "Prices are list prices: standard runners are free in a public repository."


def unpriced_change_row(before: RunSample, after: RunSample, *, nested: bool = False) -> Row | None:
    """Say how many minutes of an average run the prices before and after leave out."""
    old, new = (math.ceil(side.mean_unpriced_minutes) for side in (before, after))
    if old == new:
        return unpriced_row(new, "a run", nested=nested)
    return row(
        f"The price leaves out minutes on unpriced runners: {old:,} → {new:,} a run", nested=nested
    )


def sample_data(side: RunSample) -> dict[str, float | None]:
    medians: dict[str, float | None] = {
        metric: side.median(metric) if side.runs else None for metric in METRICS
    }
    return {"runs": len(side.runs), **medians, "unpriced_minutes": side.mean_unpriced_minutes}


def _format_run_price(usd: float) -> str:
    """Format a run's price, with three decimals under $0.10 so that small changes show."""
    return f"${usd:.3f}" if 0 < usd < 0.1 else format_usd(usd)

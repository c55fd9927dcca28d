"""A figure before and after something, in words."""

from collections.abc import Callable

from bot.features.cost.view_cost import format_usd
from bot.features.runs.view_change import percent_change_text
from bot.features.trends.before_after import METRICS, RunSample
from bot.model.durations import format_estimate
from bot.report.report import Row, Span, aside, row

_METRIC_LABELS = {
    "elapsed_seconds": "Elapsed time",
    "wait_seconds": "Of that, waiting for runners",
    "executed_seconds": "All jobs added up",
    "billable_minutes": "Billable minutes",
    "usd": "List price",
}


def metric_change_row(
    figure: str, old: float, new: float, time: Callable[[float], str] = format_estimate
) -> Row:
    """`Elapsed time 40m → 19m (−52%)`."""
    write = (
        time
        if figure.endswith("seconds")
        else _format_run_price
        if figure == "usd"
        else "{:,}".format
    )
    if write(old) == write(new):
        return row(f"{_METRIC_LABELS[figure]} ", Span(write(new), "strong"), aside("no change"))
    lead = f"{_METRIC_LABELS[figure]} {write(old)} → "
    return row(lead, Span(write(new), "strong"), percent_change_text(new - old, old))


def price_note(*, public: bool) -> str:
    return "Prices are list prices: standard runners are free in a public repository." * public


def sample_data(side: RunSample) -> dict[str, float | None]:
    medians: dict[str, float | None] = {
        figure: side.median(figure) if side.runs else None for figure in METRICS
    }
    return {"runs": len(side.runs), **medians}


def _format_run_price(usd: float) -> str:
    """A run can cost a few cents, which whole cents would hide a change in."""
    return f"${usd:.3f}" if 0 < usd < 0.1 else format_usd(usd)

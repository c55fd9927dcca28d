"""Build the report for `compare since:`, which compares the runs before and after a point."""

from bot.features.runs import view_run
from bot.features.trends.before_after import METRICS, Metric, RunSample, compare_samples
from bot.features.trends.view_before_after import (
    metric_change_row,
    price_note,
    sample_data,
    unpriced_change_row,
)
from bot.features.trends.view_trend import runs_subtitle, shift_marker, trend_chart
from bot.model.durations import format_estimate
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, aside, pluralize, row, section


def since_report(before: RunSample, after: RunSample, since: str, *, public: bool) -> Report:
    verdict = compare_samples(before, after, "elapsed_seconds")
    latest = after.runs[-1]
    old, new = (format_estimate(side.median("elapsed_seconds")) for side in (before, after))
    if since.startswith("#"):
        # A bare number would look like a pull request.
        since = f"run {since}"
    summary = {
        "faster": f"is faster since {since}: {new}, down from {old}",
        "slower": f"is slower since {since}: {new}, up from {old}",
        "usual": f"is no faster or slower since {since}: about {new}",
        "unknown": f"takes {new} since {since}, against {old}: too few runs to be sure",
    }[verdict]
    priced = any(side.median("usd") for side in (before, after))
    runs = [*before.runs, *after.runs]
    return Report(
        f"{truncate(one_line(latest.workflow), 60)} {summary}",
        subtitle=runs_subtitle(runs),
        sections=(
            section(
                "For a run",
                [
                    *(
                        _metric_row(before, after, metric)
                        for metric in METRICS
                        if priced or metric != "usd"
                    ),
                    unpriced_change_row(before, after) if priced else None,
                ],
            ),
        ),
        notes=(
            f"Medians of {_run_range_text(before)} before, and {_run_range_text(after)} after.",
            price_note(public=public and priced),
        ),
        tone="good" if verdict == "faster" else "bad" if verdict == "slower" else "plain",
        chart=trend_chart(runs, (), [shift_marker(before, after)]),
        data={
            "run": view_run.run_data(latest),
            "before": sample_data(before),
            "after": sample_data(after),
            "verdict": verdict,
            "unpriced_minutes": sum(before.unpriced_minutes) + sum(after.unpriced_minutes),
        },
    )


def _metric_row(before: RunSample, after: RunSample, metric: Metric) -> Row:
    old, new = before.median(metric), after.median(metric)
    spans = metric_change_row(metric, old, new).spans
    moved = spans[-1].style != "quiet"
    noise = moved and compare_samples(before, after, metric) == "usual"
    return row(*spans, aside("within the noise" if noise else None))


def _run_range_text(side: RunSample) -> str:
    numbers = " to ".join(dict.fromkeys(f"#{run.number}" for run in (side.runs[0], side.runs[-1])))
    return f"{pluralize(len(side.runs), 'passing run')} ({numbers})"

"""Draws charts with text characters for a terminal. `chart:FILE` writes a PNG instead."""

from collections.abc import Iterator, Mapping

from rich.text import Text

from bot.model.durations import format_duration, format_estimate, format_total_time
from bot.report.charts.shapes import Bar, Chart, DailyChart, Heatmap, Series, Timeline, Trend
from bot.report.fitting import one_line

_MAX_BARS = 40
_BAR_CHARACTERS = "▁▂▃▄▅▆▇█"


def draw_text_chart(chart: Chart, width: int) -> Iterator[Text]:
    match chart:
        case Timeline():
            yield from _timeline(chart, width)
        case Heatmap():
            yield from _heatmap(chart)
        case DailyChart():
            yield from _dates(chart, width)
        case Trend():
            for series in chart.series:
                yield from _sparkline(series, chart.dates, width)


def _timeline(chart: Timeline, width: int) -> Iterator[Text]:
    all_bars = (*chart.before, *chart.bars)
    hidden = 0
    end = max(1, *(bar.ended for bar in all_bars))
    label_width = min(width // 2, max(len(bar.label) for bar in all_bars))
    for title, bars in chart.panels.items():
        ranked = sorted(
            bars,
            key=lambda bar: (not bar.on_critical_path, not bar.failed, bar.started - bar.ended),
        )
        shown = ranked[: _MAX_BARS // len(chart.panels)]
        hidden = len(bars) - len(shown)
        if title:
            yield Text(title, "dim")
        for bar in sorted(shown, key=lambda bar: (bar.created, bar.started)):
            label = Text(one_line(bar.label), "bold" if bar.on_critical_path else "")
            label.truncate(label_width, overflow="ellipsis", pad=True)
            yield Text.assemble(label, " ", _bar(bar, (width - label_width - 4) / end))
    more = f" · {hidden:,} shorter jobs not shown" if hidden else ""
    yield Text(
        f"█ critical path  ▒ other jobs  ░ waiting  ✗ failed · 0s to {format_duration(end)}{more}",
        "dim",
    )


def _bar(bar: Bar, scale: float) -> str:
    created, started, ended = (round(at * scale) for at in (bar.created, bar.started, bar.ended))
    min_width = 1 if bar.ended > bar.started else 0
    work = ("█" if bar.on_critical_path else "▒") * max(ended - started, min_width)
    return " " * created + "░" * (started - created) + work + ("✗" if bar.failed else "")


def _sparkline(series: Series, dates: Mapping[int, str], width: int) -> Iterator[Text]:
    points = series.points[-(width - 2) :]
    times = [seconds for _, seconds in points]
    low, high = min(times), max(times)
    # A floor on the range keeps a few seconds of noise from filling the height.
    span = max(high - low, high / 4) or 1
    first, last = (f"{dates.get(n, '')} #{n}".strip() for n, _ in (points[0], points[-1]))
    ends = (format_duration(end) if end >= 10 else f"{end:.2g}s" for end in (low, high))
    extent = f"{first} to {last}, between {' and '.join(ends)}"
    yield Text.assemble(one_line(series.label), (f" · {extent}", "dim"))
    yield Text(
        "  " + "".join(_BAR_CHARACTERS[round(7 * (duration - low) / span)] for duration in times),
        "cyan",
    )


def _heatmap(chart: Heatmap) -> Iterator[Text]:
    label_width = max(len(label) for label, _ in chart.rows) + 2
    yield Text(one_line(chart.title), "bold")
    yield Text(
        " " * label_width + "".join(f"{hour:02}:00".ljust(12) for hour in range(0, 24, 6)), "dim"
    )
    for label, hours in chart.rows:
        cells = (
            " " if seconds is None else _BAR_CHARACTERS[round(7 * seconds / chart.max_seconds)]
            for seconds in hours
        )
        yield Text.assemble(
            label.ljust(label_width), ("".join(c * 2 for c in cells).rstrip(), "cyan")
        )
    yield Text(f"▁ none  █ {format_estimate(chart.max_seconds)} · {chart.legend}", "dim")


def _dates(chart: DailyChart, width: int) -> Iterator[Text]:
    labels = chart.labels
    label_width = len(labels.time) + 1
    days = chart.days[-(width - 19 - label_width) :]
    yield Text(f"Each day from {days[0].label} to {days[-1].label}", "dim")
    for label, values, format_value in (
        (labels.counted, [day.passed + day.failed for day in days], str),
        (labels.failed.capitalize(), [day.failed for day in days], str),
        (labels.time, [day.seconds for day in days], format_total_time),
    ):
        peak = max(values)
        cells = "".join(
            _BAR_CHARACTERS[round(7 * value / peak)] if value else " " for value in values
        )
        yield Text.assemble(
            f"  {label:<{label_width}}", (cells, "cyan"), (f" at most {format_value(peak)}", "dim")
        )

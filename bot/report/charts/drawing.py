"""Draw charts as PNG images. This module imports matplotlib, so only the renderer imports it."""

import io
import math
import warnings
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bot.report.charts.shapes import Chart, DailyChart, Heatmap, Series, Timeline, Trend
from bot.report.charts.style import (
    BACKGROUND_COLOR,
    CRITICAL_COLOR,
    DPI,
    FAILED_COLOR,
    GRID_COLOR,
    JOB_COLOR,
    MUTED_COLOR,
    TEXT_COLOR,
    WAIT_COLOR,
    WIDTH_INCHES,
    format_time_axis,
    shorten_label,
    style_axes,
)
from bot.report.charts.timeline import draw_timeline


def draw(chart: Chart, font: str | None) -> bytes:
    fonts = ["DejaVu Sans", *([font] if font else [])]
    match chart:
        case Timeline():
            figure = draw_timeline(chart, fonts)
        case Trend():
            figure = _draw_trend(chart, fonts)
        case Heatmap():
            figure = _draw_heatmap(chart)
        case DailyChart():
            figure = _draw_daily_chart(chart)
    figure.suptitle(
        shorten_label(chart.title, 70),
        x=0.02,
        y=1 - 0.15 / figure.get_figheight(),
        ha="left",
        size=14,
        weight="bold",
        color=TEXT_COLOR,
        family=fonts,
        parse_math=False,
    )
    out = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = FigureCanvasAgg(figure)
        canvas.print_png(out, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
    return out.getvalue()


def _draw_trend(chart: Trend, fonts: list[str]) -> Figure:
    height = 1.1 + 2.0 * len(chart.series)
    figure = Figure((WIDTH_INCHES, height), DPI, facecolor=BACKGROUND_COLOR)
    panels = figure.subplots(len(chart.series), sharex=True, squeeze=False)
    figure.subplots_adjust(0.11, 0.65 / height, 0.95, 1 - 0.85 / height, hspace=0.35)
    for (axes,), series in zip(panels, chart.series, strict=True):
        _draw_series(axes, series)
        axes.set_title(
            shorten_label(series.label, 75),
            loc="left",
            size=11,
            color=TEXT_COLOR,
            family=fonts,
            parse_math=False,
        )
    numbers = sorted({number for series in chart.series for number, _ in series.points})
    ticks = sorted({numbers[round(n * (len(numbers) - 1) / 5)] for n in range(6)})
    axes.set_xticks(ticks, [f"{chart.dates.get(number, '')}\n#{number}" for number in ticks])
    return figure


def _draw_series(axes: Axes, series: Series) -> None:
    numbers, times = zip(*series.points, strict=True)
    axes.plot(
        numbers,
        times,
        "o-",
        color=JOB_COLOR,
        mfc=CRITICAL_COLOR,
        mec=CRITICAL_COLOR,
        ms=3.5,
        lw=1.2,
    )
    edges = [numbers[0], *(number for number, _, _ in series.shifts), numbers[-1]]
    for (number, before, after), start, end in zip(series.shifts, edges, edges[2:], strict=False):
        axes.plot(
            [start, number, number, end],
            [before, before, after, after],
            color="#b36b00",
            lw=2,
            ls="--",
        )
        axes.annotate(
            f"#{number}",
            (number, max(before, after)),
            (-4, 4),
            textcoords="offset points",
            ha="right",
            color=TEXT_COLOR,
            weight="bold",
        )
    axes.set_ylim(0, (max(times) or 1) * 1.2)
    format_time_axis(axes, "y", (max(times) or 1) * 1.5)


def _draw_heatmap(chart: Heatmap) -> Figure:
    rows_height = len(chart.rows) * (0.34 if len(chart.rows) < 16 else 0.24)
    height = rows_height + 1.75
    figure = Figure((WIDTH_INCHES, height), DPI, facecolor=BACKGROUND_COLOR)
    figure.text(0.02, 1 - 0.62 / height, chart.legend, size=10.5, color=MUTED_COLOR)
    axes = figure.add_axes((0.14, 0.85 / height, 0.83, rows_height / height))
    cells = [
        [math.nan if seconds is None else seconds for seconds in hours] for _, hours in chart.rows
    ]
    shades = LinearSegmentedColormap.from_list(
        "waits", (GRID_COLOR, WAIT_COLOR, "#b36b00", "#4d1f00")
    )
    mesh = axes.pcolormesh(
        cells,
        cmap=shades,
        vmin=0,
        vmax=chart.max_seconds,
        edgecolors=BACKGROUND_COLOR,
        linewidth=1,
    )
    axes.set_yticks([n + 0.5 for n in range(len(cells))], [label for label, _ in chart.rows])
    axes.set_xticks(range(0, 24, 3), [f"{hour:02}:00" for hour in range(0, 24, 3)])
    axes.invert_yaxis()
    style_axes(axes)
    scale = figure.add_axes((0.14, 0.32 / height, 0.5, 0.14 / height))
    figure.colorbar(mesh, scale, orientation="horizontal")
    format_time_axis(scale, "x", chart.max_seconds)
    figure.text(0.97, 0.33 / height, "white: no jobs", size=10, color=MUTED_COLOR, ha="right")
    return figure


def _draw_daily_chart(chart: DailyChart) -> Figure:
    figure = Figure((WIDTH_INCHES, 5), DPI, facecolor=BACKGROUND_COLOR)
    runs, times = figure.subplots(2, sharex=True)
    figure.subplots_adjust(0.11, 0.09, 0.96, 0.83, hspace=0.35)
    days, labels = list(enumerate(chart.days)), chart.labels
    _draw_columns(runs, [(x, 0, day.passed) for x, day in days], JOB_COLOR)
    _draw_columns(runs, [(x, day.passed, day.passed + day.failed) for x, day in days], FAILED_COLOR)
    _draw_columns(times, [(x, 0, day.seconds) for x, day in days], CRITICAL_COLOR)
    runs.set_title(f"{labels.counted} each day", loc="left", size=11, color=TEXT_COLOR)
    runs.set_ylim(0, max(1, *(day.passed + day.failed for day in chart.days)) * 1.05)
    runs.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    runs.yaxis.grid(color=GRID_COLOR)
    style_axes(runs)
    key = [
        Patch(color=JOB_COLOR, label=labels.passed),
        Patch(color=FAILED_COLOR, label=labels.failed),
    ]
    runs.legend(handles=key, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    most = max(1, *(day.seconds for day in chart.days))
    times.set_title(f"{labels.time} each day", loc="left", size=11, color=TEXT_COLOR)
    times.set(xlim=(-0.6, len(days) - 0.4), ylim=(0, most * 1.05))
    ticks = days[:: math.ceil(len(days) / 8)]
    times.set_xticks([x for x, _ in ticks], [day.label for _, day in ticks])
    format_time_axis(times, "y", most * 1.5)
    return figure


def _draw_columns(axes: Axes, spans: Sequence[tuple[int, int, int]], color: str) -> None:
    boxes = [
        [(x - 0.4, bottom), (x - 0.4, top), (x + 0.4, top), (x + 0.4, bottom)]
        for x, bottom, top in spans
    ]
    axes.add_collection(PolyCollection(boxes, facecolors=color, linewidths=0))

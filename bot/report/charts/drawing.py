"""Draw charts as PNG images. This module imports matplotlib, so only the renderer imports it."""

import io
import math
import re
import warnings
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from bot.model.durations import HOUR, format_duration
from bot.report.charts.shapes import Bar, Chart, DailyChart, Heatmap, Series, Timeline, Trend
from bot.report.fitting import one_line

# The background is opaque, so that a chart is readable in light and dark themes. The colours
# differ in lightness as well as hue.
_TEXT_COLOR = "#1f2328"
_MUTED_COLOR = "#59636e"
_GRID_COLOR = "#e4e7eb"
_BACKGROUND_COLOR = "#ffffff"
_JOB_COLOR = "#8fb8de"
_CRITICAL_COLOR = "#0b3d75"
_WAIT_COLOR = "#f2c879"
_FAILED_COLOR = "#b3261e"
_BLOCKED_COLOR = "#c4c7cc"

_WIDTH_INCHES, _DPI = 8.0, 130
_MAX_LABELLED_ROWS = 45
"""A timeline with more jobs than this labels only the most important ones."""
_TICK_STEPS_SECONDS = (
    0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5,
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400,
)  # fmt: skip


def draw(chart: Chart, font: str | None) -> bytes:
    fonts = ["DejaVu Sans", *([font] if font else [])]
    match chart:
        case Timeline():
            figure = _draw_timeline(chart, fonts)
        case Trend():
            figure = _draw_trend(chart, fonts)
        case Heatmap():
            figure = _draw_heatmap(chart)
        case DailyChart():
            figure = _draw_daily_chart(chart)
    figure.suptitle(
        _shorten_label(chart.title, 70),
        x=0.02,
        y=1 - 0.15 / figure.get_figheight(),
        ha="left",
        size=14,
        weight="bold",
        color=_TEXT_COLOR,
        family=fonts,
        parse_math=False,
    )
    out = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = FigureCanvasAgg(figure)
        canvas.print_png(out, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
    return out.getvalue()


def _draw_timeline(chart: Timeline, fonts: list[str]) -> Figure:
    panels = chart.panels
    all_bars = (*chart.before, *chart.bars)
    end = max(1, *(bar.ended for bar in all_bars))
    heading = 0.35 if chart.before else 0
    max_labels = _MAX_LABELLED_ROWS // len(panels)
    heights = [_rows_height(len(bars), max_labels) for bars in panels.values()]
    height = 0.9 + sum(heading + panel_height + 0.45 for panel_height in heights)
    figure = Figure((_WIDTH_INCHES, height), _DPI, facecolor=_BACKGROUND_COLOR)
    left = min(0.45, 0.04 + max(len(_shorten_label(bar.label, 44)) for bar in all_bars) * 0.0096)
    top = height - 0.9
    for (title, bars), axes_height in zip(panels.items(), heights, strict=True):
        figure.text(0.02, (top - 0.22) / height, title, size=12, weight="bold", color=_TEXT_COLOR)
        top -= heading + axes_height
        axes = figure.add_axes((left, top / height, 0.96 - left, axes_height / height))
        _draw_bars(axes, bars, max_labels, fonts)
        axes.set_xlim(0, end * 1.01)
        _format_time_axis(axes, "x", end)
        top -= 0.45
    cause_unknown = any(bar.maybe_blocked for bar in all_bars)
    legend: list[Artist] = [
        Patch(
            color=_CRITICAL_COLOR,
            label="set the time (inferred)" if chart.inferred else "set the time",
        ),
        Patch(color=_JOB_COLOR, label="other jobs"),
        Patch(
            color=_WAIT_COLOR, label="waiting to start" if cause_unknown else "waiting for a runner"
        ),
    ]
    if any(bar.held for bar in all_bars):
        legend.append(Patch(color=_BLOCKED_COLOR, label="approval or limit"))
    if any(bar.failed for bar in all_bars):
        legend.append(
            Line2D(
                [],
                [],
                ls="",
                marker="X",
                color=_TEXT_COLOR,
                mec=_BACKGROUND_COLOR,
                ms=9,
                label="failed",
            )
        )
    figure.legend(
        handles=legend,
        loc="upper left",
        bbox_to_anchor=(0.008, 1 - 0.42 / height),
        ncols=5,
        frameon=False,
        fontsize=10 if len(legend) < 5 else 8,
        handlelength=1.2,
        columnspacing=1.2,
    )
    return figure


def _rows_height(rows: int, max_labels: int) -> float:
    return max(0.8, rows * (0.36 if rows < 15 else 0.23)) if rows <= max_labels else max_labels / 6


def _draw_bars(axes: Axes, bars: Sequence[Bar], max_labels: int, fonts: list[str]) -> None:
    label_all = len(bars) <= max_labels
    rows = list(enumerate(bars))
    # Among hundreds of thin bars, those on the critical path are drawn thicker.
    critical_half = max(0.38, len(bars) / 220)
    wait_half = 0.22 if label_all else 0.38
    _draw_boxes(
        axes,
        [(y, bar.created, bar.started) for y, bar in rows if not bar.held],
        _WAIT_COLOR,
        wait_half,
    )
    _draw_boxes(
        axes,
        [(y, bar.created, bar.started) for y, bar in rows if bar.held],
        _BLOCKED_COLOR,
        wait_half,
    )
    _draw_boxes(
        axes,
        [(y, bar.started, bar.ended) for y, bar in rows if not bar.on_critical_path],
        _JOB_COLOR,
        0.38,
    )
    _draw_boxes(
        axes,
        [(y, bar.started, bar.ended) for y, bar in rows if bar.on_critical_path],
        _CRITICAL_COLOR,
        critical_half,
    )
    if failed := [(bar.ended, y) for y, bar in rows if bar.failed]:
        axes.plot(
            *zip(*failed, strict=True),
            "X",
            color=_TEXT_COLOR,
            mec=_BACKGROUND_COLOR,
            ms=9,
            clip_on=False,
        )
    for y, bar in rows if label_all else _choose_labels(rows, max_labels * 0.8):
        axes.text(
            -0.012,
            y,
            _shorten_label(bar.label, 44),
            transform=axes.get_yaxis_transform(),
            ha="right",
            va="center",
            size=9.5,
            weight="bold" if bar.on_critical_path else "normal",
            stretch="condensed",
            color=_TEXT_COLOR if bar.on_critical_path else _MUTED_COLOR,
            family=fonts,
            parse_math=False,
        )
    bottom = len(bars) - 0.4 + critical_half if label_all else len(bars) * 1.04
    axes.set(ylim=(bottom, -0.3 - critical_half), yticks=[])


def _choose_labels(rows: list[tuple[int, Bar]], room: float) -> list[tuple[float, Bar]]:
    """Pick the labels that fit: critical path first, then failed jobs, then the longest jobs."""
    gap = len(rows) / room
    chosen: list[tuple[float, Bar]] = []
    for y, bar in rows:
        # Jobs on the critical path are often adjacent, so a label may move down by one line.
        free = max(y, chosen[-1][0] + gap) if chosen else y
        if bar.on_critical_path and free <= y + gap:
            chosen.append((free, bar))
    others = [(y, bar) for y, bar in rows if not bar.on_critical_path]
    others.sort(key=lambda row: (not row[1].failed, row[1].started - row[1].ended))
    # Text takes most of the drawing time, so the number of labels is limited.
    most = len(chosen) + room // 3
    for y, bar in others[:400]:
        if len(chosen) < most and all(abs(y - other) >= gap for other, _ in chosen):
            chosen.append((y, bar))
    return chosen


def _draw_boxes(
    axes: Axes, spans: Sequence[tuple[int, int, int]], colour: str, half: float
) -> None:
    boxes = [
        [(start, y - half), (end, y - half), (end, y + half), (start, y + half)]
        for y, start, end in spans
        if end > start
    ]
    axes.add_collection(PolyCollection(boxes, facecolors=colour, edgecolors=colour, linewidths=0.3))


def _draw_trend(chart: Trend, fonts: list[str]) -> Figure:
    height = 1.1 + 2.0 * len(chart.series)
    figure = Figure((_WIDTH_INCHES, height), _DPI, facecolor=_BACKGROUND_COLOR)
    panels = figure.subplots(len(chart.series), sharex=True, squeeze=False)
    figure.subplots_adjust(0.11, 0.65 / height, 0.95, 1 - 0.85 / height, hspace=0.35)
    for (axes,), series in zip(panels, chart.series, strict=True):
        _draw_series(axes, series)
        axes.set_title(
            _shorten_label(series.label, 75),
            loc="left",
            size=11,
            color=_TEXT_COLOR,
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
        color=_JOB_COLOR,
        mfc=_CRITICAL_COLOR,
        mec=_CRITICAL_COLOR,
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
            color=_TEXT_COLOR,
            weight="bold",
        )
    axes.set_ylim(0, (max(times) or 1) * 1.2)
    _format_time_axis(axes, "y", (max(times) or 1) * 1.5)


def _draw_heatmap(chart: Heatmap) -> Figure:
    rows_height = len(chart.rows) * (0.34 if len(chart.rows) < 16 else 0.24)
    height = rows_height + 1.75
    figure = Figure((_WIDTH_INCHES, height), _DPI, facecolor=_BACKGROUND_COLOR)
    figure.text(0.02, 1 - 0.62 / height, chart.legend, size=10.5, color=_MUTED_COLOR)
    axes = figure.add_axes((0.14, 0.85 / height, 0.83, rows_height / height))
    cells = [
        [math.nan if seconds is None else seconds for seconds in hours] for _, hours in chart.rows
    ]
    shades = LinearSegmentedColormap.from_list(
        "waits", (_GRID_COLOR, _WAIT_COLOR, "#b36b00", "#4d1f00")
    )
    mesh = axes.pcolormesh(
        cells,
        cmap=shades,
        vmin=0,
        vmax=chart.max_seconds,
        edgecolors=_BACKGROUND_COLOR,
        linewidth=1,
    )
    axes.set_yticks([n + 0.5 for n in range(len(cells))], [label for label, _ in chart.rows])
    axes.set_xticks(range(0, 24, 3), [f"{hour:02}:00" for hour in range(0, 24, 3)])
    axes.invert_yaxis()
    _style_axes(axes)
    scale = figure.add_axes((0.14, 0.32 / height, 0.5, 0.14 / height))
    figure.colorbar(mesh, scale, orientation="horizontal")
    _format_time_axis(scale, "x", chart.max_seconds)
    figure.text(0.97, 0.33 / height, "white: no jobs", size=10, color=_MUTED_COLOR, ha="right")
    return figure


def _draw_daily_chart(chart: DailyChart) -> Figure:
    figure = Figure((_WIDTH_INCHES, 5), _DPI, facecolor=_BACKGROUND_COLOR)
    runs, times = figure.subplots(2, sharex=True)
    figure.subplots_adjust(0.11, 0.09, 0.96, 0.83, hspace=0.35)
    days = list(enumerate(chart.days))
    _draw_columns(runs, [(x, 0, day.passed) for x, day in days], _JOB_COLOR)
    _draw_columns(
        runs, [(x, day.passed, day.passed + day.failed) for x, day in days], _FAILED_COLOR
    )
    _draw_columns(times, [(x, 0, day.executed_seconds) for x, day in days], _CRITICAL_COLOR)
    runs.set_title("Runs each day", loc="left", size=11, color=_TEXT_COLOR)
    runs.set_ylim(0, max(1, *(day.passed + day.failed for day in chart.days)) * 1.05)
    runs.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    runs.yaxis.grid(color=_GRID_COLOR)
    _style_axes(runs)
    key = [Patch(color=_JOB_COLOR, label="passed"), Patch(color=_FAILED_COLOR, label="failed")]
    runs.legend(handles=key, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    most = max(1, *(day.executed_seconds for day in chart.days))
    times.set_title("All jobs' time each day", loc="left", size=11, color=_TEXT_COLOR)
    times.set(xlim=(-0.6, len(days) - 0.4), ylim=(0, most * 1.05))
    ticks = days[:: math.ceil(len(days) / 8)]
    times.set_xticks([x for x, _ in ticks], [day.label for _, day in ticks])
    _format_time_axis(times, "y", most * 1.5)
    return figure


def _draw_columns(axes: Axes, spans: Sequence[tuple[int, int, int]], colour: str) -> None:
    boxes = [
        [(x - 0.4, bottom), (x - 0.4, top), (x + 0.4, top), (x + 0.4, bottom)]
        for x, bottom, top in spans
    ]
    axes.add_collection(PolyCollection(boxes, facecolors=colour, linewidths=0))


def _format_time_axis(axes: Axes, which: str, end: float) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    step = next((step for step in _TICK_STEPS_SECONDS if end / step <= 6), end // 5 // HOUR * HOUR)
    axis.set_major_locator(MultipleLocator(step))

    def label(seconds: float, _: int) -> str:
        if step < 1:
            return f"{seconds:g}s"
        return re.sub(r" 0[ms]", "", format_duration(max(0, seconds)))

    axis.set_major_formatter(FuncFormatter(label))
    axis.grid(color=_GRID_COLOR)
    _style_axes(axes)


def _style_axes(axes: Axes) -> None:
    axes.set_axisbelow(True)
    axes.tick_params(length=0, labelsize=10, labelcolor=_MUTED_COLOR)
    axes.spines[:].set_visible(False)


def _shorten_label(text: str, limit: int) -> str:
    # The font has no emoji.
    text = re.sub(r"[\U0001f000-\U0001faff\ufe0f]", "", one_line(text)).strip()
    half = limit // 2
    return text if len(text) <= limit else f"{text[: half - 5]}…{text[-half - 4 :]}"

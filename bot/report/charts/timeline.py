"""Draw the timeline of a run's jobs with matplotlib."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bot.report.charts.shapes import Bar, Timeline
from bot.report.charts.style import (
    BACKGROUND_COLOR,
    BLOCKED_COLOR,
    CRITICAL_COLOR,
    DPI,
    JOB_COLOR,
    MUTED_COLOR,
    TEXT_COLOR,
    WAIT_COLOR,
    WIDTH_INCHES,
    format_time_axis,
    shorten_label,
)

_MAX_LABELLED_ROWS = 45
"""A timeline with more jobs than this labels only the most important ones."""


def draw_timeline(chart: Timeline, fonts: list[str]) -> Figure:
    panels = chart.panels
    all_bars = (*chart.before, *chart.bars)
    end = max(1, *(bar.ended for bar in all_bars))
    heading = 0.35 if chart.before else 0
    max_labels = _MAX_LABELLED_ROWS // len(panels)
    heights = [_rows_height(len(bars), max_labels) for bars in panels.values()]
    height = 0.9 + sum(heading + panel_height + 0.45 for panel_height in heights)
    figure = Figure((WIDTH_INCHES, height), DPI, facecolor=BACKGROUND_COLOR)
    left = min(0.45, 0.04 + max(len(shorten_label(bar.label, 44)) for bar in all_bars) * 0.0096)
    top = height - 0.9
    for (title, bars), axes_height in zip(panels.items(), heights, strict=True):
        figure.text(0.02, (top - 0.22) / height, title, size=12, weight="bold", color=TEXT_COLOR)
        top -= heading + axes_height
        axes = figure.add_axes((left, top / height, 0.96 - left, axes_height / height))
        _draw_bars(axes, bars, max_labels, fonts)
        axes.set_xlim(0, end * 1.01)
        format_time_axis(axes, "x", end)
        top -= 0.45
    cause_unknown = any(bar.maybe_blocked for bar in all_bars)
    legend: list[Artist] = [
        Patch(
            color=CRITICAL_COLOR,
            label="set the time (inferred)" if chart.inferred else "set the time",
        ),
        Patch(color=JOB_COLOR, label="other jobs"),
        Patch(
            color=WAIT_COLOR, label="waiting to start" if cause_unknown else "waiting for a runner"
        ),
    ]
    if any(bar.blocked for bar in all_bars):
        legend.append(Patch(color=BLOCKED_COLOR, label="approval or limit"))
    if any(bar.failed for bar in all_bars):
        legend.append(
            Line2D(
                [],
                [],
                ls="",
                marker="X",
                color=TEXT_COLOR,
                mec=BACKGROUND_COLOR,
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
        [(y, bar.created, bar.started) for y, bar in rows if not bar.blocked],
        WAIT_COLOR,
        wait_half,
    )
    _draw_boxes(
        axes,
        [(y, bar.created, bar.started) for y, bar in rows if bar.blocked],
        BLOCKED_COLOR,
        wait_half,
    )
    _draw_boxes(
        axes,
        [(y, bar.started, bar.ended) for y, bar in rows if not bar.on_critical_path],
        JOB_COLOR,
        0.38,
    )
    _draw_boxes(
        axes,
        [(y, bar.started, bar.ended) for y, bar in rows if bar.on_critical_path],
        CRITICAL_COLOR,
        critical_half,
    )
    if failed := [(bar.ended, y) for y, bar in rows if bar.failed]:
        axes.plot(
            *zip(*failed, strict=True),
            "X",
            color=TEXT_COLOR,
            mec=BACKGROUND_COLOR,
            ms=9,
            clip_on=False,
        )
    for y, bar in rows if label_all else _choose_labels(rows, max_labels * 0.8):
        axes.text(
            -0.012,
            y,
            shorten_label(bar.label, 44),
            transform=axes.get_yaxis_transform(),
            ha="right",
            va="center",
            size=9.5,
            weight="bold" if bar.on_critical_path else "normal",
            stretch="condensed",
            color=TEXT_COLOR if bar.on_critical_path else MUTED_COLOR,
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


def _draw_boxes(axes: Axes, spans: Sequence[tuple[int, int, int]], color: str, half: float) -> None:
    boxes = [
        [(start, y - half), (end, y - half), (end, y + half), (start, y + half)]
        for y, start, end in spans
        if end > start
    ]
    axes.add_collection(PolyCollection(boxes, facecolors=color, edgecolors=color, linewidths=0.3))

"""The colours, sizes, axes and labels that all the drawn charts share."""

import re

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MultipleLocator

from bot.model.durations import HOUR, format_duration
from bot.report.fitting import one_line

# The background is opaque, so that a chart is readable in light and dark themes. The colours
# differ in lightness as well as hue.
TEXT_COLOR = "#1f2328"
MUTED_COLOR = "#59636e"
GRID_COLOR = "#e4e7eb"
BACKGROUND_COLOR = "#ffffff"
JOB_COLOR = "#8fb8de"
CRITICAL_COLOR = "#0b3d75"
WAIT_COLOR = "#f2c879"
FAILED_COLOR = "#b3261e"
BLOCKED_COLOR = "#c4c7cc"

WIDTH_INCHES = 8.0
DPI = 130
_TICK_STEPS_SECONDS = (
    0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5,
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400,
)  # fmt: skip


def format_time_axis(axes: Axes, which: str, end: float) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    step = next((step for step in _TICK_STEPS_SECONDS if end / step <= 6), end // 5 // HOUR * HOUR)
    axis.set_major_locator(MultipleLocator(step))

    def label(seconds: float, _: int) -> str:
        if step < 1:
            return f"{seconds:g}s"
        return re.sub(r" 0[ms]", "", format_duration(max(0, seconds)))

    axis.set_major_formatter(FuncFormatter(label))
    axis.grid(color=GRID_COLOR)
    style_axes(axes)


def style_axes(axes: Axes) -> None:
    axes.set_axisbelow(True)
    axes.tick_params(length=0, labelsize=10, labelcolor=MUTED_COLOR)
    axes.spines[:].set_visible(False)


def shorten_label(text: str, limit: int) -> str:
    # The font has no emoji.
    text = re.sub(r"[\U0001f000-\U0001faff\ufe0f]", "", one_line(text)).strip()
    half = limit // 2
    return text if len(text) <= limit else f"{text[: half - 5]}…{text[-half - 4 :]}"

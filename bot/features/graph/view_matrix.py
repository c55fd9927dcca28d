"""The answer to `matrix`."""

from collections.abc import Iterator

from msgspec import to_builtins
from msgspec.structs import replace

from bot.features.graph.matrix import Axis, AxisValue, MatrixGroup, find_matrices
from bot.features.graph.run_graph import JobGraph
from bot.features.runs import view_run
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_duration
from bot.model.run import Run
from bot.report.fitting import truncate
from bot.report.report import Action, Report, Row, Section, Span, aside, pluralize, row, section

_MAX_VALUES = 5


def matrix_report(run: Run, graph: JobGraph | None = None, why_inferred: str = "") -> Report:
    found = find_matrices(run.final_jobs, graph)
    nothing = section("", [row("The job names show no matrix.")])
    unlike = any(axis.values[0].ratio is None for family in found for axis in family.axes)
    stopped = sum(bool(view_run.job_state_text(job)) for family in found for job in family.jobs)
    return replace(
        view_run.base_report(run, "Matrix"),
        sections=tuple(each for family in found for each in _sections(family)) or (nothing,),
        notes=(
            "Each time is the sum of the jobs with that value. A ratio compares only jobs that are "
            "otherwise alike." * bool(found),
            "A value with no ratio has no such jobs." * unlike,
            f"{stopped:,} of these jobs did not pass, which can skew a ratio." * bool(stopped),
            f"The values are read from job names. {why_inferred}" * bool(found and why_inferred),
        ),
        repeat_action=Action("", "matrix", view_run.action_ids(run)),
        data={"run": view_run.run_data(run), "families": list(map(_matrix_data, found))},
    )


def _sections(family: MatrixGroup) -> Iterator[Section]:
    """Give each axis with ratios a section, and each of the others one row."""
    name = truncate(family.name, 60)
    title = f"{name}: {format_duration(family.seconds)} over {pluralize(len(family.jobs), 'job')}"
    axes = sorted(family.axes, key=lambda axis: len(axis.values))
    for axis in (axis for axis in axes if axis.values[0].ratio):
        unnamed = (
            f", {join_names(sorted(truncate(value.value, 20) for value in axis.values))} compared"
        )
        by = f", by {_short_name(axis)}" if axis.name else unnamed * (title == name)
        yield section(title + by, (_value_row(axis, value) for value in axis.values), _MAX_VALUES)
        title = name
    yield section(
        title, dict.fromkeys(_totals_row(axis) for axis in axes if not axis.values[0].ratio)
    )


def _value_row(axis: Axis, axis_value: AxisValue) -> Row:
    fastest, uneven = axis.values[-1], len({value.jobs for value in axis.values}) > 1
    ratio = f"takes {axis_value.ratio:.2f}× as long as {_value_label(axis, fastest)}"
    remarks = aside(
        pluralize(axis_value.jobs, "job") * uneven,
        "the fastest" if axis_value is fastest else ratio,
    )
    return row(
        Span(_value_label(axis, axis_value), "strong"),
        remarks,
        lead=format_duration(axis_value.seconds),
    )


def _totals_row(axis: Axis) -> Row:
    sums = (
        f"{truncate(value.value, 40)} ({format_duration(value.seconds)})" for value in axis.values
    )
    return row(f"By {_short_name(axis)}: " * bool(axis.name), join_names(sums, _MAX_VALUES))


def _short_name(axis: Axis) -> str:
    """Where values are objects, `build.os` is called `os`, and `group.name` is called `group`."""
    return truncate((axis.name or "").removesuffix(".name").rpartition(".")[2], 30)


def _value_label(axis: Axis, axis_value: AxisValue) -> str:
    """A number alone would read as a figure."""
    value = truncate(axis_value.value, 60)
    if not value.replace(".", "").isdigit():
        return value
    return f"{_short_name(axis)} {value}" if axis.name else f"“{value}”"


def _matrix_data(family: MatrixGroup) -> dict[str, object]:
    axes = [
        {"name": axis.name, "values": list(map(to_builtins, axis.values))} for axis in family.axes
    ]
    return {"name": family.name, "seconds": family.seconds, "axes": axes}

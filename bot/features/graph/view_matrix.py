"""Builds the report for the `matrix` command."""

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
    matrices = find_matrices(run.final_jobs, graph)
    nothing = section("", [row("The job names show no matrix.")])
    return replace(
        view_run.base_report(run, "Matrix"),
        sections=tuple(part for matrix in matrices for part in _sections(matrix)) or (nothing,),
        notes=tuple(_notes(matrices, why_inferred)),
        repeat_action=Action("", "matrix", view_run.action_ids(run)),
        data={"run": view_run.run_data(run), "families": list(map(_matrix_data, matrices))},
    )


def _notes(matrices: list[MatrixGroup], why_inferred: str) -> Iterator[str]:
    if not matrices:
        return
    yield (
        "Each time is the sum of the jobs with that value. A ratio compares only jobs that are "
        "otherwise alike."
    )
    if any(axis.values[0].ratio is None for matrix in matrices for axis in matrix.axes):
        yield "A value has no ratio when there are no comparable jobs."
    jobs = (job for matrix in matrices for job in matrix.jobs)
    if not_passed := sum(bool(view_run.job_state_text(job)) for job in jobs):
        yield f"{not_passed:,} of these jobs did not pass, which can skew a ratio."
    if why_inferred:
        yield f"The values are read from job names. {why_inferred}"


def _sections(matrix: MatrixGroup) -> Iterator[Section]:
    """Yield a section for each axis that has ratios, then one section for the remaining axes."""
    name = truncate(matrix.name, 60)
    title = f"{name}: {format_duration(matrix.seconds)} over {pluralize(len(matrix.jobs), 'job')}"
    axes = sorted(matrix.axes, key=lambda axis: len(axis.values))
    for axis in (axis for axis in axes if axis.values[0].ratio):
        if axis.name:
            title += f", by {_short_name(axis)}"
        elif title == name:
            values = sorted(truncate(value.value, 20) for value in axis.values)
            title += f", {join_names(values)} compared"
        yield section(title, (_value_row(axis, value) for value in axis.values), _MAX_VALUES)
        title = name
    yield section(
        title, dict.fromkeys(_totals_row(axis) for axis in axes if not axis.values[0].ratio)
    )


def _value_row(axis: Axis, axis_value: AxisValue) -> Row:
    fastest = axis.values[-1]
    uneven = len({value.jobs for value in axis.values}) > 1
    ratio = f"takes {axis_value.ratio:.2f}× as long as {_value_label(axis, fastest)}"
    remarks = aside(
        pluralize(axis_value.jobs, "job") if uneven else None,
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
    return row(f"By {_short_name(axis)}: " if axis.name else None, join_names(sums, _MAX_VALUES))


def _short_name(axis: Axis) -> str:
    """Shorten the name of an axis of objects: `build.os` to `os`, and `group.name` to `group`."""
    return truncate((axis.name or "").removesuffix(".name").rpartition(".")[2], 30)


def _value_label(axis: Axis, axis_value: AxisValue) -> str:
    """Label a matrix value.

    A number gets its axis name or quotes, so it is not read as a result.
    """
    value = truncate(axis_value.value, 60)
    if not value.replace(".", "").isdigit():
        return value
    return f"{_short_name(axis)} {value}" if axis.name else f"“{value}”"


def _matrix_data(matrix: MatrixGroup) -> dict[str, object]:
    axes = [
        {"name": axis.name, "values": list(map(to_builtins, axis.values))} for axis in matrix.axes
    ]
    return {"name": matrix.name, "seconds": matrix.seconds, "axes": axes}

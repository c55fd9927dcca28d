"""The answer to `matrix`."""

from dataclasses import asdict, replace

from bot.analysis.matrix import Axis, Family, families
from bot.model.durations import duration
from bot.model.run import Run
from bot.reports import common
from bot.reports.fitting import cut
from bot.reports.report import Action, Report, Row, Section, aside, count, row, section

_VALUES = 5


def matrix_report(run: Run) -> Report:
    found = families(run.final_jobs)
    nothing = section("", [row("The job names show no matrix.")])
    unlike = any(axis.values[0].ratio is None for family in found for axis in family.axes)
    stopped = sum(bool(common.job_result(job)) for family in found for job in family.jobs)
    return replace(
        common.about(run, "Matrix"),
        sections=tuple(map(_section, found)) or (nothing,),
        notes=(
            "Read from job names. A ratio compares jobs that are alike in every other value, and a "
            "time adds up all of a value's jobs." * bool(found),
            "A value with no ratio has no such jobs." * unlike,
            f"{stopped:,} of these jobs did not pass, which can skew a ratio." * bool(stopped),
        ),
        again=Action("", "matrix", common.ids_of(run)),
        data={"run": common.run_data(run), "families": list(map(_data, found))},
    )


def _section(family: Family) -> Section:
    title = (
        f"{cut(family.name, 70)}: {duration(family.seconds)} over {count(len(family.jobs), 'job')}"
    )
    axes = sorted(family.axes, key=lambda axis: (not axis.alike, len(axis.values)))
    return section(title, (each for axis in axes for each in _axis_rows(axis)))


def _axis_rows(axis: Axis) -> list[Row]:
    """List an axis's slowest values against its fastest."""
    *slower, fastest = axis.values
    if fastest.ratio is None:
        sums = (f"{cut(each.value, 40)} {duration(each.seconds)}" for each in axis.values[:_VALUES])
        more = len(axis.values) - _VALUES
        return [row(", ".join(sums), aside(f"{more} more" * (more > 0)), lead="–")]
    rows = [
        row(cut(each.value, 60), aside(duration(each.seconds)), lead=f"{each.ratio:.2f}×")
        for each in slower[:_VALUES]
    ]
    more = len(slower) - len(rows)
    heading = row(f"Against {cut(fastest.value, 60)}", aside(duration(fastest.seconds)))
    return [heading, *rows, *[row(f"… and {more} more")] * (more > 0)]


def _data(family: Family) -> dict[str, object]:
    axes = [{"values": list(map(asdict, axis.values))} for axis in family.axes]
    return {"name": family.name, "seconds": family.seconds, "axes": axes}

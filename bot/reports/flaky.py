"""The answer to `flaky`."""

from collections.abc import Sequence

from bot.analysis.flakes import Flaky
from bot.model.durations import duration
from bot.reports import common
from bot.reports.job_labels import JobLabels
from bot.reports.report import Report, Row, aside, count, row, section


def flaky_report(scope: str, flaky: Sequence[Flaky], *, several_repos: bool) -> Report:
    lost = sum(each.lost_seconds for each in flaky)
    return Report(
        title=f"{count(len(flaky), 'flaky job')}, {duration(lost)} lost"
        if flaky
        else "No flaky jobs",
        subtitle=scope,
        sections=(section("", flaky_rows(flaky, several_repos=several_repos)),),
        notes=("A flake is a failure followed by a pass on the same commit.",),
        data={
            "jobs": [
                {
                    "name": each.name,
                    "flakes": len(each.failures),
                    "lost_seconds": each.lost_seconds,
                    "repo": each.failures[-1][0].repo,
                    "workflow": each.failures[-1][0].workflow,
                }
                for each in flaky
            ]
        },
    )


def flaky_rows(flaky: Sequence[Flaky], *, several_repos: bool) -> list[Row]:
    labels = JobLabels(each.name for each in flaky)
    rows = []
    for each in flaky:
        run, job = each.failures[-1]
        remarks = aside(common.where(run, several_repos), f"{duration(each.lost_seconds)} lost")
        times = f"{len(each.failures)}×"
        rows.append(row(labels(each.name), remarks, *common.log_link(run, job), lead=times))
    return rows

"""The answers to `jobs` and `slowest`."""

from typing import Any

from msgspec.structs import replace

from bot.features.runs import view_run
from bot.features.runs.steps import StepTotal, step_totals
from bot.features.summary.view_summary import saved_page_note, total_row
from bot.model.durations import format_duration, format_estimate
from bot.model.job import Job
from bot.model.run import Run
from bot.report.csv_file import csv_file
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, aside, row, section

SORT_ORDERS = ("time", "name", "start")
"""The `sort:` values. Buttons store an index into this tuple, so only append to it."""

_COLUMNS = ("id", "name", "attempt", "conclusion", "seconds", "queued_seconds", "carried_over")
_NOTABLE_WAIT_SECONDS = 10
_NOTABLE_STEP_TOTAL_SECONDS = 30


def jobs_report(run: Run, sort: str, paging: view_run.Paging, *, as_csv: bool) -> Report:
    jobs = _sorted_jobs(run, sort)
    table = [_job_data(run, job) for job in jobs]
    ids = {**view_run.action_ids(run), "sort": SORT_ORDERS.index(sort)}
    report = replace(
        view_run.base_report(run, "Jobs"),
        notes=(saved_page_note(run),),
        actions=(Action("CSV", "jobs", {**ids, "csv": 1}),) if jobs and not as_csv else (),
        attachment=csv_file(f"jobs-{run.number}", _COLUMNS, table) if as_csv else None,
        repeat_action=Action("", "jobs", {**ids, "csv": int(as_csv)}),
        data={
            "run": view_run.run_data(run),
            "total_seconds": run.total_seconds,
            "executed_seconds": view_run.executed_seconds(run),
            "jobs": table,
        },
    )
    shown, report = paging.apply([] if as_csv else jobs, report)
    labels = view_run.job_labels_for(run)
    rows = (
        row(labels(job.name), aside(*_remarks(run, job)), lead=_duration_text(job)) for job in shown
    )
    return replace(report, sections=(section("", [total_row(run)]), section("", rows)))


def slowest_report(run: Run, top: int) -> Report:
    jobs = run.final_jobs[:top]
    labels = view_run.job_labels_for(run)
    rows = []
    for job in jobs:
        wait = job.queued_seconds or 0
        remarks = aside(
            view_run.job_state_text(job),
            f"waited {format_duration(wait)}" if wait >= _NOTABLE_WAIT_SECONDS else None,
        )
        rows.append(
            row(labels(job.name), remarks, *view_run.log_link(run, job), lead=_duration_text(job))
        )
        rows += step_rows(job, 3)
    slowest = [
        {
            "id": view_run.job_id(run, job),
            "name": job.name,
            "seconds": job.seconds,
            "queued_seconds": job.queued_seconds,
            "steps": view_run.steps_data(job),
        }
        for job in jobs
    ]
    totals = step_totals(run.final_jobs)
    repeated = [
        total for total in totals if total.jobs > 1 and total.seconds >= _NOTABLE_STEP_TOTAL_SECONDS
    ]
    return replace(
        view_run.base_report(run, "Slowest jobs"),
        sections=(
            section("", [total_row(run)]),
            section("", rows),
            section("Steps added up across jobs", map(_step_total_row, repeated[:5])),
        ),
        notes=(saved_page_note(run), view_run.steps_note(jobs)),
        repeat_action=Action("", "slowest", {**view_run.action_ids(run), "top": top}),
        data={
            "run": view_run.run_data(run),
            "slowest": slowest,
            "step_totals": [
                {
                    "name": total.name,
                    "jobs": total.jobs,
                    "seconds": total.seconds,
                    "longest_seconds": total.longest_seconds,
                }
                for total in totals
            ],
        },
    )


def _step_total_row(total: StepTotal) -> Row:
    average = f"about {format_estimate(total.seconds / total.jobs)} in each of {total.jobs:,} jobs"
    return row(
        truncate(one_line(total.name), 60), aside(average), lead=format_duration(total.seconds)
    )


def step_rows(job: Job, limit: int) -> list[Row]:
    """List a job's slowest steps, less those too short to matter."""
    steps = sorted(job.work_steps, key=lambda step: -(step.seconds or 0))[:limit]
    return [
        row(f"{format_duration(step.seconds)} {truncate(one_line(step.name), 60)}", nested=True)
        for step in steps
        if step.seconds and step.seconds >= job.listed_seconds / 20
    ]


def _sorted_jobs(run: Run, sort: str) -> list[Job]:
    if sort == "name":
        return sorted(run.jobs, key=lambda job: (job.name.casefold(), job.attempt, job.id))
    if sort == "start":
        return sorted(run.jobs, key=lambda job: (job.seconds is None, job.started_at or 0, job.id))
    return sorted(run.jobs, key=lambda job: (-job.listed_seconds, job.name, job.attempt))


def _duration_text(job: Job) -> str:
    return "–" if job.seconds is None else format_duration(job.seconds)


def _remarks(run: Run, job: Job) -> list[str | None]:
    if run.is_saved_page:
        return ["likely a copy" if job.carried_over else None]
    return [
        f"attempt {job.attempt}" if run.attempt > 1 else None,
        "copied" if job.carried_over else view_run.job_state_text(job),
        _never_ran(job),
    ]


def _never_ran(job: Job) -> str | None:
    if job.ran or not job.listed_seconds:
        return None
    return f"waiting for {job.wait_cause}, never ran" if job.runner_wait else "never ran"


def _job_data(run: Run, job: Job) -> dict[str, Any]:
    data = {column: getattr(job, column) for column in _COLUMNS}
    if run.is_saved_page:
        data |= {"id": None, "attempt": None, "carried_over": None if job.carried_over else False}
    return data

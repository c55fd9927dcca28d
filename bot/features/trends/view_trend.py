"""Build the report for the `trend` command, and the rows that describe a shift in any report."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from statistics import median

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.cost.view_cost import format_usd
from bot.features.runs import view_run
from bot.features.runs.comparison import StepChange, most_changed_step
from bot.features.runs.view_change import percent_change_text
from bot.features.runs.view_coverage import join_names
from bot.features.runs.view_job_labels import JobLabels
from bot.features.trends.before_after import RunSample, is_full_pass
from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, JobShift
from bot.features.trends.view_before_after import (
    metric_change_row,
    sample_data,
    unpriced_change_row,
)
from bot.features.trends.workflow_shifts import WorkflowShift, current_level
from bot.model.durations import MINUTE, format_duration, format_estimate, format_signed
from bot.model.run import Run
from bot.report.charts.shapes import Series, Trend, day_and_month
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, Span, aside, link, pluralize, row, section

_MAX_CHARTED_JOBS = 3
_MAX_JOB_ROWS = 3
ShiftMarker = tuple[int, int, int]
"""The number of a shift's first run, and the median seconds before and after it."""


def trend_report(
    runs: Sequence[Run], shifts: Sequence[WorkflowShift], unpriced_minutes: int = 0
) -> Report:
    """Build the report from a workflow's runs, oldest first, and their shifts."""
    current = [shift for shift in shifts if shift.is_ongoing]
    past = [shift for shift in shifts if not shift.is_ongoing]
    slower = sum(shift.is_slowdown for shift in current)
    tally = ((slower, "lasting slowdown"), (len(current) - slower, "speed-up"))
    verdict = ", ".join(pluralize(number, noun) for number, noun in tally if number)
    times = [seconds for _, seconds in _elapsed_points(runs)]
    level, latest = current_level(times) if times else (None, ())
    duration = ""
    if level is not None:
        duration = f" {'now takes' if verdict else 'takes'} {format_estimate(level)}"
    too_new = None
    if latest:
        too_new = row(
            f"The last {len(latest)} runs took about {format_estimate(median(latest))}. "
            f"It takes {MIN_RUNS_PER_SIDE} to call that a shift."
        )
    jobs = sorted(
        (job for shift in current for job in shift.jobs), key=lambda shift: -abs(shift.seconds)
    )
    marks = [
        shift_marker(shift.before, shift.after)
        for shift in shifts
        if "elapsed_seconds" in shift.metrics
    ]
    labels = view_run.job_labels_for(*runs[-MIN_RUNS_PER_SIDE:])
    return Report(
        title=f"{truncate(one_line(runs[-1].workflow), 60)}{duration}: {verdict or 'steady'}",
        subtitle=runs_subtitle(runs),
        sections=(
            section("", [too_new]),
            section(
                "Changes that still apply",
                (
                    shift_row
                    for shift in current
                    for shift_row in workflow_shift_rows(shift, labels)
                ),
            ),
            section(
                "Changes that have ended", (workflow_shift_rows(shift, labels)[0] for shift in past)
            ),
        ),
        notes=(
            f"A shift takes {2 * MIN_RUNS_PER_SIDE} runs to show."
            if len(runs) < 2 * MIN_RUNS_PER_SIDE
            else "",
        ),
        chart=trend_chart(runs, [job for shift in current for job in shift.jobs[:1]], marks),
        data={
            "runs": [
                {"id": run.id, "number": run.number, "elapsed_seconds": run.elapsed_seconds}
                for run in runs
            ],
            "elapsed_seconds": level,
            "unpriced_minutes": unpriced_minutes,
            "shifts": list(map(shift_data, jobs)),
            "workflow_shifts": list(map(workflow_shift_data, current)),
        },
    )


def runs_subtitle(runs: Sequence[Run]) -> str:
    branches = set(map(view_run.branch_label, runs))
    branch = branches.pop() if len(branches) == 1 else f"{len(branches)} branches"
    dates = " to ".join(dict.fromkeys(map(_format_run_date, (runs[0], runs[-1]))))
    return f"{pluralize(len(runs), 'run')}, {dates} · {runs[-1].repo} · {branch}"


def shift_rows(shift: JobShift, labels: JobLabels, *where: str | None) -> list[Row]:
    """Describe a job's shift, and the step that changed most. `where` adds context labels."""
    change_point = shift.change_point
    times = f"{format_estimate(change_point.before)} → {format_estimate(change_point.after)}"
    rows = [
        row(
            labels(shift.name),
            aside(*where, times + percent_change_text(shift.seconds, change_point.before)),
            *_since_text(shift.before[-1].run, shift.first_run),
        )
    ]
    if step := _changed_step(shift):
        rows.append(
            row(
                f"{format_signed(step.seconds)} in {truncate(one_line(step.name), 60)}", nested=True
            )
        )
    return rows


def shift_data(shift: JobShift) -> dict[str, object]:
    step = _changed_step(shift)
    return {
        "job": shift.name,
        "run_id": shift.first_run.id,
        "before_seconds": shift.change_point.before,
        "after_seconds": shift.change_point.after,
        "compare_url": _compare_url(shift.before[-1].run, shift.first_run),
        "step": step.name if step else None,
    }


def workflow_shift_rows(shift: WorkflowShift, labels: JobLabels, *where: str | None) -> list[Row]:
    """Describe a workflow's shift in one row, with its cause and saving in nested rows."""
    jobs = shift.jobs
    if not shift.metrics and len(jobs) == 1:
        return [
            *shift_rows(jobs[0], labels, *where),
            *_file_change_rows(shift),
            *_unpriced_rows(shift),
        ]
    metric_rows = [
        metric_change_row(metric, shift.before.median(metric), shift.after.median(metric))
        for metric in shift.metrics
    ]
    first, *others = metric_rows or [row(f"{len(jobs):,} jobs shifted together")]
    earlier = jobs[0].before[-1].run if not metric_rows else shift.before.runs[-1]
    return [
        row(*first.spans, aside(*where), *_since_text(earlier, shift.first_run)),
        *(replace(other, nested=True) for other in others),
        *_file_change_rows(shift),
        *_unpriced_rows(shift),
        *_job_rows(jobs, labels),
    ]


def workflow_shift_data(shift: WorkflowShift) -> dict[str, object]:
    change = shift.file_change
    first = shift.first_run
    return {
        "repo": first.repo,
        "workflow": first.workflow,
        "run_id": first.id,
        "compare_url": _compare_url(shift.before.runs[-1], first) if shift.before.runs else None,
        "before": sample_data(shift.before),
        "after": sample_data(shift.after),
        "shifted": shift.metrics,
        "jobs": [job_shift.name for job_shift in shift.jobs],
        "file": change.path if change else None,
        "commit": change.run.sha if change else None,
        "runs_a_month": change.runs_per_month if change else None,
        "saved_seconds_a_month": round(shift.saved_per_month("executed_seconds"))
        if change
        else None,
        "saved_usd_a_month": round(shift.saved_per_month("usd"), 2) if change else None,
    }


def trend_chart(
    runs: Sequence[Run], shifts: Sequence[JobShift], elapsed_marks: Sequence[ShiftMarker] = ()
) -> Trend | None:
    """Chart the elapsed time and the shifted jobs, or return None if there are too few runs."""
    labels = view_run.job_labels_for(*runs[-MIN_RUNS_PER_SIDE:])
    series = [
        Series("Elapsed time of passing runs", _elapsed_points(runs), tuple(sorted(elapsed_marks)))
    ]
    for name in list(dict.fromkeys(shift.name for shift in shifts))[:_MAX_CHARTED_JOBS]:
        jobs = [(run, run.final_by_name.get((name, 0))) for run in runs]
        points = tuple(
            (run.number, job.listed_seconds) for run, job in jobs if job and job.succeeded
        )
        marks = sorted(
            (shift.first_run.number, shift.change_point.before, shift.change_point.after)
            for shift in shifts
            if shift.name == name
        )
        series.append(Series(labels.text(name), points, tuple(marks)))
    series = [line for line in series if len(line.points) > 1]
    title = f"{one_line(runs[-1].workflow)}, {pluralize(len(runs), 'run')}"
    alt = " ".join(
        f"{line.label} goes from {format_duration(line.points[0][1])} to "
        f"{format_duration(line.points[-1][1])}."
        for line in series
    )
    dates = {run.number: _format_run_date(run) for run in runs}
    return Trend(title, f"{title}. {alt}", tuple(series), dates) if series else None


def shift_marker(before: RunSample, after: RunSample) -> ShiftMarker:
    old, new = (round(side.median("elapsed_seconds")) for side in (before, after))
    return after.runs[0].number, old, new


def _file_change_rows(shift: WorkflowShift) -> Iterator[Row]:
    if not (change := shift.file_change):
        return
    run = change.run
    file = truncate(change.path.replace(".github/workflows/", ""), 60)
    commit = link(run.sha[:7], f"{_repo_url(run)}/commit/{run.sha}")
    title = aside(truncate(one_line(run.title), 60))
    yield row(f"Likely cause: {file} changed by ", commit, title, nested=True)
    minutes = round(shift.saved_per_month("executed_seconds") / MINUTE)
    usd = round(shift.saved_per_month("usd"), 2)
    amounts = (
        (usd, f"{format_usd(abs(usd))} at list price"),
        (minutes, pluralize(abs(minutes), "job minute")),
    )
    effects = [
        f"{verb} about {' and '.join(texts)}"
        for verb, sign in (("saves", 1), ("adds", -1))
        if (texts := [text for amount, text in amounts if amount * sign > 0])
    ]
    if effects:
        pace = f"at {pluralize(change.runs_per_month, 'run')} a month"
        yield row(f"In a month that {', and '.join(effects)}", aside(pace), nested=True)


def _unpriced_rows(shift: WorkflowShift) -> list[Row]:
    """Say what the shift's price or monthly saving leaves out, if either is shown."""
    if "usd" not in shift.metrics and not shift.file_change:
        return []
    unpriced = unpriced_change_row(shift.before, shift.after, nested=True)
    return [unpriced] if unpriced else []


def _job_rows(shifts: Sequence[JobShift], labels: JobLabels) -> Iterator[Row]:
    """Yield one row for each group of jobs that changed in the same direction and step."""

    def step_and_direction(shift: JobShift) -> tuple[str, bool]:
        step = _changed_step(shift)
        return step.name if step else "", shift.seconds > 0

    groups = map_reduce(shifts, step_and_direction)
    for (name, _), group in list(groups.items())[:_MAX_JOB_ROWS]:
        moved = format_signed(median(shift.seconds for shift in group))
        if len(group) > 1:
            moved += " each"
        jobs = join_names((labels.text(shift.name) for shift in group), 2)
        yield row(
            f"{jobs}: {moved}",
            f", mainly in {truncate(one_line(name), 60)}" if name else None,
            nested=True,
        )


def _elapsed_points(runs: Sequence[Run]) -> tuple[tuple[int, int], ...]:
    return tuple((run.number, run.elapsed_seconds or 0) for run in runs if is_full_pass(run))


def _format_run_date(run: Run) -> str:
    return day_and_month(datetime.fromtimestamp(run.created_at, UTC))


def _since_text(old: Run, new: Run) -> tuple[str | Span, ...]:
    url = _compare_url(old, new)
    same = aside("on the same commit" if old.sha == new.sha else None)
    commits = (" · ", link("commits", url)) if url else (same,)
    return " · since ", *view_run.run_reference(new), f" on {_format_run_date(new)}", *commits


def _repo_url(run: Run) -> str:
    return run.url.rpartition("/actions/runs/")[0]


def _compare_url(old: Run, new: Run) -> str | None:
    if old.sha == new.sha or view_run.branch_label(old) != view_run.branch_label(new):
        return None
    return f"{_repo_url(new)}/compare/{old.sha}...{new.sha}"


def _changed_step(shift: JobShift) -> StepChange | None:
    before, after = ([job for _, job in side] for side in (shift.before, shift.after))
    return most_changed_step(before, after, shift.seconds)

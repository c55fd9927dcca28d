"""The answer to `job`."""

from collections.abc import Sequence

from bot.features.failures import view_failure
from bot.features.runs import view_run
from bot.features.runs.usual_range import usual_range
from bot.features.runs.view_change import baseline_source_note, usual_range_text
from bot.model.baseline import Baseline
from bot.model.durations import format_duration
from bot.model.failure import Failures
from bot.model.job import Job
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, row, section

_MAX_STEPS = 10
_MAX_RECENT_RUNS = 5


def job_report(failures: Failures, job: Job, baseline: Baseline) -> Report:
    run = failures.run
    attempts = [other for other in run.jobs if other.name == job.name and not other.carried_over]
    recent = [
        (earlier, earlier_job)
        for earlier in baseline.history
        if (earlier_job := earlier.final_by_name.get((job.name, 0)))
    ]
    usual = usual_range([job.listed_seconds for _, job in recent if job.succeeded])
    verdict = usual.verdict(job.listed_seconds) if usual and job.succeeded else "unknown"
    icon, words = view_run.icon_and_state(job.status, job.conclusion)
    facts = (
        usual and usual_range_text(usual).capitalize(),
        f"this run was {verdict}" if verdict in ("slower", "faster") else None,
        job.queued_seconds and f"waited {format_duration(job.queued_seconds)} for {job.wait_cause}",
        ", ".join(job.labels),
    )
    time = f" in {format_duration(job.seconds)}" if job.ran and job.seconds and job.finished else ""
    return Report(
        title=f"{icon} {view_run.job_labels_for(run).text(job.name)} {words}{time}",
        url=run.job_url(job),
        subtitle=f"{view_run.run_name(run)} · {view_run.byline(run)}",
        sections=(
            *(view_failure.failure_sections(failures) if failures.jobs else ()),
            section(
                "", [row(" · ".join(str(fact) for fact in facts if fact))] if any(facts) else []
            ),
            _steps_section(job),
            section("Attempts", _attempt_rows(run, attempts)),
            section("Recent runs", (_past_row(*pair) for pair in recent[:_MAX_RECENT_RUNS])),
        ),
        notes=(
            baseline_source_note(baseline),
            view_run.steps_note([job] if job.ran else []),
            *view_failure.missing_log_notes(failures),
        ),
        tone="good" if job.succeeded else "bad" if job.failed else "plain",
        actions=view_failure.more_lines_button(failures, job),
        repeat_action=Action("", "job", {**view_run.action_ids(run), "job": job.id}),
        data={
            "run": view_run.run_data(run),
            "job": _job_data(job) | {"queued_seconds": job.queued_seconds, "verdict": verdict},
            "steps": view_run.steps_data(job),
            "attempts": list(map(_job_data, attempts)),
            "history": [{"run_id": earlier.id, **_job_data(job)} for earlier, job in recent],
            **view_failure.failures_data(failures),
        },
    )


def _steps_section(job: Job) -> Section:
    listed = (step for step in job.steps if step == job.failed_step or not step.is_wait)
    steps = sorted(listed, key=lambda step: (step != job.failed_step, -(step.seconds or 0)))
    rows = (
        row(
            truncate(one_line(step.name), 70),
            aside("failed" if step == job.failed_step else None),
            lead="–" if step.seconds is None else format_duration(step.seconds),
        )
        for step in steps
    )
    return section("Steps", rows, _MAX_STEPS)


def _attempt_rows(run: Run, attempts: Sequence[Job]) -> list[Row]:
    if len(attempts) <= 1:
        return []
    return [
        row(
            f"attempt {job.attempt}",
            aside(view_run.icon_and_state(job.status, job.conclusion)[1]),
            *view_run.log_link(run, job),
            lead=format_duration(job.listed_seconds),
        )
        for job in attempts
    ]


def _past_row(run: Run, job: Job) -> Row:
    return row(
        view_run.run_link(run),
        aside(view_run.job_state_text(job)),
        lead=format_duration(job.listed_seconds),
    )


def _job_data(job: Job) -> dict[str, object]:
    return {key: getattr(job, key) for key in ("id", "name", "attempt", "conclusion", "seconds")}

"""The answer to `job`."""

from collections.abc import Sequence

from bot.analysis.usual import usual_range
from bot.model.baseline import Baseline
from bot.model.durations import duration
from bot.model.failure import Failures
from bot.model.job import Job
from bot.model.run import Run
from bot.reports import common, failure
from bot.reports.change import pool_note, usually
from bot.reports.fitting import cut, one_line
from bot.reports.report import Action, Report, Row, Section, aside, row, section

_STEPS = 10
_RECENT = 5


def job_report(found: Failures, job: Job, baseline: Baseline) -> Report:
    run = found.run
    attempts = [each for each in run.jobs if each.name == job.name and not each.carried_over]
    recent = [(r, j) for r in baseline.history if (j := r.final_by_name.get((job.name, 0)))]
    usual = usual_range([each.listed_seconds for _, each in recent if each.succeeded])
    verdict = usual.verdict(job.listed_seconds) if usual and job.succeeded else "unknown"
    icon, words = common.result(job.status, job.conclusion)
    facts = (
        usual and usually(usual).capitalize(),
        f"this run was {verdict}" * (verdict in ("slower", "faster")),
        job.queued_seconds and f"waited {duration(job.queued_seconds)} for a runner",
        ", ".join(job.labels),
    )
    time = f" in {duration(job.seconds)}" if job.ran and job.seconds and job.finished else ""
    return Report(
        title=f"{icon} {common.labels_of(run).text(job.name)} {words}{time}",
        url=run.job_url(job),
        subtitle=f"{common.run_name(run)} · {common.byline(run)}",
        sections=(
            *(failure.failure_sections(found) if found.jobs else ()),
            section("", [row(" · ".join(str(fact) for fact in facts if fact))] * any(facts)),
            _steps(job),
            section("Attempts", _attempt_rows(run, attempts)),
            section("Recent runs", (_past_row(*each) for each in recent[:_RECENT])),
        ),
        notes=(
            pool_note(baseline),
            common.steps_note([job] * job.ran),
            *failure.missing_notes(found),
        ),
        tone="good" if job.succeeded else "bad" if job.failed else "plain",
        actions=failure.more_lines_button(found, job),
        again=Action("", "job", {**common.ids_of(run), "job": job.id}),
        data={
            "run": common.run_data(run),
            "job": _data(job) | {"queued_seconds": job.queued_seconds, "verdict": verdict},
            "steps": common.steps_data(job),
            "attempts": list(map(_data, attempts)),
            "history": [{"run_id": earlier.id, **_data(each)} for earlier, each in recent],
            **failure.failures_data(found),
        },
    )


def _steps(job: Job) -> Section:
    steps = sorted(job.steps, key=lambda step: (step != job.failed_step, -(step.seconds or 0)))
    rows = (
        row(
            cut(one_line(step.name), 70),
            aside("failed" if step == job.failed_step else None),
            lead="–" if step.seconds is None else duration(step.seconds),
        )
        for step in steps
    )
    return section("Steps", rows, _STEPS)


def _attempt_rows(run: Run, attempts: Sequence[Job]) -> list[Row]:
    return [
        row(
            f"attempt {job.attempt}",
            aside(common.result(job.status, job.conclusion)[1]),
            *common.log_link(run, job),
            lead=duration(job.listed_seconds),
        )
        for job in attempts
        if len(attempts) > 1
    ]


def _past_row(run: Run, job: Job) -> Row:
    return row(
        common.run_link(run), aside(common.job_result(job)), lead=duration(job.listed_seconds)
    )


def _data(job: Job) -> dict[str, object]:
    return {key: getattr(job, key) for key in ("id", "name", "attempt", "conclusion", "seconds")}

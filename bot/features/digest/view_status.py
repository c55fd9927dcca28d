"""Build the answer to `status`, whose sections also open a daily digest."""

from typing import Any

from bot.features.approvals.view_approvals import approval_data, approval_row
from bot.features.digest.status import Status
from bot.features.digest.view_broken import broken_data, broken_rows
from bot.features.missed_runs.view_missed import missed_data, missed_row
from bot.features.runners.stalls import HungJob, StalledPool, WaitingJob
from bot.features.runs import view_run
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_rough
from bot.model.job import describe_status
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, pluralize, row, section

_MAX_ROWS = 5
_MAX_WHY_BUTTONS = 3


def status_report(status: Status, names: str) -> Report:
    data = status_data(status) | {"running": list(map(view_run.run_data, status.running))}
    if not status.needs_attention:
        running = f" · {len(status.running):,} running" if status.running else ""
        title = (
            f"▫️ Nothing found in {names}, but the check is incomplete{running}"
            if status.unchecked
            else f"✅ Nothing needs attention in {names}{running}"
        )
        return Report(
            title,
            notes=(unchecked_note(status),),
            tone="plain" if status.unchecked else "good",
            data=data,
        )
    running_rows = (_running_row(run, status) for run in status.running)
    return Report(
        _title(status),
        subtitle=names,
        sections=(*attention_sections(status), section("Running", running_rows, 3)),
        notes=(unchecked_note(status),),
        tone="bad" if status.broken or status.pools or status.hung else "plain",
        actions=tuple(
            _why_action(workflow.run, status) for workflow in status.broken[:_MAX_WHY_BUTTONS]
        ),
        data=data,
    )


def attention_sections(status: Status) -> tuple[Section, ...]:
    """Build a section for each kind of problem, most urgent first."""
    now, several_repos = status.now, status.several_repos
    names = status.repo_names if several_repos else {}
    broken = (item for workflow in status.broken for item in broken_rows(workflow, status))
    stuck = (
        *(_pool_row(pool, several_repos) for pool in status.pools),
        *(_hung_row(job, several_repos) for job in status.hung),
    )
    approvals = (approval_row(item, names.get(item.repo_id, ""), now) for item in status.approvals)
    missed = (missed_row(item, names.get(item.repo_id, ""), now) for item in status.missed)
    return (
        section("Broken now", broken, _MAX_ROWS),
        section("Stuck", stuck, _MAX_ROWS),
        section("Awaiting approval", approvals, _MAX_ROWS),
        section("Missed schedules", missed, _MAX_ROWS),
    )


def status_data(status: Status) -> dict[str, Any]:
    names = status.repo_names
    waiting = (job for pool in status.pools for job in pool.waiting)
    return {
        "broken": list(map(broken_data, status.broken)),
        "stuck": [*map(_stuck_data, waiting), *map(_stuck_data, status.hung)],
        "awaiting_approval": [
            {"repo": names[approval.repo_id], **approval_data(approval, status.now)}
            for approval in status.approvals
        ],
        "missed": [missed_data(schedule, names[schedule.repo_id]) for schedule in status.missed],
        "unchecked": list(status.unchecked),
    }


def unchecked_note(status: Status) -> str:
    if not status.unchecked:
        return ""
    return f"Laptime could not read, or fully check: {join_names(status.unchecked, 5)}."


def _title(status: Status) -> str:
    counts = (
        ("❌", len(status.broken), "broken"),
        ("🚧", len(status.pools) + len(status.hung), "stuck"),
        ("✋", len(status.approvals), "awaiting approval"),
        ("⏰", len(status.missed), "missed"),
    )
    icon = next(icon for icon, count, _ in counts if count)
    return f"{icon} " + ", ".join(f"{count:,} {state}" for _, count, state in counts if count)


def _why_action(run: Run, status: Status) -> Action:
    label = truncate(view_run.workflow_label(run, status.several_repos), 24)
    return Action(f"Why: {label}", "why", view_run.action_ids(run))


def _pool_row(pool: StalledPool, several_repos: bool) -> Row:
    run = pool.waiting[0].run
    count = pluralize(len(pool.waiting), "job" if pool.labels else "run")
    labels = truncate(one_line(", ".join(pool.labels)), 60) or "GitHub"
    return row(
        f"{count} waiting for {labels}",
        aside(view_run.workflow_label(run, several_repos)),
        " ",
        view_run.run_link(run),
        lead=format_rough(pool.longest_wait_seconds),
    )


def _hung_row(hung: HungJob, several_repos: bool) -> Row:
    return row(
        f"{truncate(one_line(hung.job.name), 60)} of "
        f"{view_run.workflow_label(hung.run, several_repos)} ",
        view_run.run_link(hung.run),
        aside(f"usually takes {format_rough(hung.usual_seconds)}"),
        lead=format_rough(hung.seconds),
    )


def _running_row(run: Run, status: Status) -> Row:
    states = {"in_progress": "", "waiting": "waiting"}
    state = states.get(run.status, describe_status(run.status, None))
    return row(
        f"{view_run.workflow_label(run, status.several_repos)} ",
        view_run.run_link(run),
        aside(truncate(one_line(view_run.branch_label(run)), 40), state),
        lead=format_rough(max(0, status.now - (run.started_at or run.created_at))),
    )


def _stuck_data(stuck: HungJob | WaitingJob) -> dict[str, Any]:
    job = stuck.job
    return {
        **(view_run.run_data(stuck.run) or {}),
        "run_id": stuck.run.id,
        "kind": "hung" if isinstance(stuck, HungJob) else "queued",
        "job": job.name if job else None,
        "labels": list(job.labels) if job else [],
        "seconds": stuck.seconds,
    }

"""Describe a scheduled workflow that has stopped running."""

from bot.features.failures.view_failure import add_repo_to_title
from bot.model.durations import format_moment, format_rough
from bot.model.missed_runs import Cron, MissedAlert, ScheduledWorkflow
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, Span, aside, link, row, section

_MAX_CRONS_SHOWN = 3
_INACTIVITY_HINT = (
    "GitHub disables a public repository's scheduled workflows after 60 days without activity. "
    "That stops their other triggers too. Enable the workflow on the Actions tab."
)
_OVERDUE_HINT = (
    "That is well past this workflow's usual delays. GitHub may have dropped the runs, or the "
    "account that last edited the schedule may have lost access."
)


def missed_data(schedule: ScheduledWorkflow, repo: str) -> dict[str, object]:
    return {
        "repo": repo,
        "workflow": schedule.workflow.name,
        "expected_at": schedule.expected_at,
        "state": schedule.state,
    }


def missed_row(schedule: ScheduledWorkflow, repo: str, now: int) -> Row:
    """Describe a missed schedule in one row. `repo` is empty if the reply already names it."""
    reason = (
        "disabled by GitHub for inactivity"
        if schedule.workflow.disabled_for_inactivity
        else f"was due {format_rough(now - (schedule.expected_at or now))} ago"
    )
    last_run = (" · ", link("last run", schedule.last_run_url)) if schedule.last_run_url else ()
    return row(_name(schedule), aside(repo, reason), *last_run)


def missed_report(alert: MissedAlert, repo: str) -> Report:
    schedule, name = alert.schedule, _name(alert.schedule)
    disabled = schedule.workflow.disabled_for_inactivity
    open_title = f"⏰ {name} missed its schedule"
    if disabled:
        open_title = f"⏰ GitHub disabled {name} for inactivity"
    title = {
        "": open_title,
        "resumed": f"✅ {name} runs on schedule again",
        "removed": f"▫️ {name} is no longer scheduled",
        "unwatched": f"▫️ No longer watching the schedule of {name}",
    }[alert.ending]
    rows = []
    if schedule.expected_at:
        rows.append(row(f"The first missed run was due on {format_moment(schedule.expected_at)}"))
    if schedule.last_run_at and alert.is_open:
        last_run = link("open", schedule.last_run_url)
        rows.append(row(f"Last run: {format_moment(schedule.last_run_at)} · ", last_run))
    rows += map(_cron_row, (schedule.crons or ())[:_MAX_CRONS_SHOWN])
    hint = _INACTIVITY_HINT if disabled else _OVERDUE_HINT
    return Report(
        add_repo_to_title(title, repo),
        alert.resumed_url or schedule.last_run_url,
        f"{repo} · {truncate(one_line(schedule.workflow.file), 60)}",
        sections=(section("", rows),),
        notes=(hint,) if alert.is_open else (),
        tone="bad" if alert.is_open else "plain",
        pings=alert.pings,
    )


def _cron_row(cron: Cron) -> Row:
    line = Span(truncate(one_line(cron.line), 60), "code")
    return row("Schedule: ", line, aside(truncate(one_line(cron.timezone), 40)))


def _name(schedule: ScheduledWorkflow) -> str:
    return truncate(one_line(schedule.workflow.name), 60)

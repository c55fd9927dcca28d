"""Alerts about deployments that wait for approval, and about schedules that have stopped."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from bot.app import App
from bot.features.approvals.load_approvals import load_approvals, load_possibly_waiting, with_ending
from bot.features.missed_runs.load_missed import load_schedules
from bot.features.runs.view_run import run_name
from bot.github.quota import STUCK
from bot.history.history import History
from bot.model.approvals import ApprovalAlert
from bot.model.caller import SYSTEM
from bot.model.missed_runs import MissedAlert, ScheduledWorkflow
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.model.watches import Alert
from bot.notify.audience import group_by_channel
from bot.notify.mentions import explicit_pings, pings_for
from bot.notify.new_results import may_match
from bot.notify.people import load_people
from bot.notify.stuck import may_see

WaitAlert = TypeVar("WaitAlert", ApprovalAlert, MissedAlert)


async def check_approvals(
    app: App, repo: Repo, subscriptions: Sequence[Subscription], unfinished: Collection[int]
) -> None:
    """Open an alert for each deployment that waits for a reviewer, and close the others."""
    history = app.history(SYSTEM, STUCK)
    open_subjects = await _open_subjects(app, ApprovalAlert, repo.id)
    alerted_ids = {subject.approval.run_id for subject in open_subjects}
    runs = {
        run.id: run
        for run in await load_possibly_waiting(history, repo, {*unfinished, *alerted_ids})
        if run.id in alerted_ids or may_match(subscriptions, repo, run)
    }
    approvals = await load_approvals(history, repo, runs.values())
    if not (approvals or open_subjects):
        return
    # A list of runs can show a `run-name` in place of the workflow's name.
    names = {workflow.id: workflow.name for workflow in await history.workflows(repo)}
    current_alerts: list[Alert[ApprovalAlert]] = []
    for approval in approvals:
        run = runs[approval.run_id]
        run = replace(run, workflow=names.get(run.workflow_id, run.workflow))
        for channel, matching in (await _audience(app, repo, subscriptions, run)).items():
            pings = pings_for(run, matching, await load_people(app))
            subject = ApprovalAlert(replace(approval, run=run_name(run)), pings)
            # A later job of the same attempt can wait for the same environment.
            key = f"{subject.topic}:{approval.since}:{channel}"
            current_alerts.append(Alert(key, channel, matching[0].id, subject))
    waiting = {ApprovalAlert(approval).topic for approval in approvals}
    endings = {
        subject.topic: replace(subject, ending="unwatched")
        if subject.topic in waiting
        else await with_ending(history, repo, subject)
        for subject in open_subjects
    }
    await _update_alerts(app, ApprovalAlert, current_alerts, endings)


async def check_schedules(app: App, repo: Repo, subscriptions: Sequence[Subscription]) -> None:
    """Open an alert for each schedule that has stopped, and close those that have resumed."""
    history = app.history(SYSTEM, STUCK)
    checked = await load_schedules(history, repo)
    schedules = {schedule.workflow.id: schedule for schedule in checked.workflows}
    open_subjects = await _open_subjects(app, MissedAlert, repo.id)
    # An alert stays open until a run comes, even if the schedule is edited or enabled meanwhile.
    alerted = {subject.topic: subject.schedule for subject in open_subjects}
    current_alerts: list[Alert[MissedAlert]] = []
    for schedule in schedules.values():
        topic = MissedAlert(schedule).topic
        if schedule.is_missed(checked.checked_at):
            shown = schedule
        elif topic in alerted and schedule.crons != ():
            shown = alerted[topic]
        else:
            continue
        run = _expected_run(repo, schedule)
        for channel, matching in (await _audience(app, repo, subscriptions, run)).items():
            # A schedule's actor is only the last person who edited it, so they are not pinged.
            subject = MissedAlert(shown, explicit_pings(matching))
            current_alerts.append(Alert(f"{topic}:{channel}", channel, matching[0].id, subject))
    endings = {
        subject.topic: await _with_schedule_ending(
            history, repo, subject, schedules.get(subject.workflow_id)
        )
        for subject in open_subjects
    }
    await _update_alerts(app, MissedAlert, current_alerts, endings)


async def is_awaiting_approval(app: App, run_id: int) -> bool:
    alerts = await app.state.alerts.open_of_kind(ApprovalAlert)
    return any(alert.subject.approval.run_id == run_id for alert in alerts)


async def clear_wait_alerts(app: App, repo_id: int) -> None:
    """Close the alerts of a repository that is gone."""
    await _close_all(app, ApprovalAlert, repo_id)
    await _close_all(app, MissedAlert, repo_id)


async def _close_all(app: App, kind: type[WaitAlert], repo_id: int) -> None:
    subjects = await _open_subjects(app, kind, repo_id)
    endings = {subject.topic: replace(subject, ending="unwatched") for subject in subjects}
    await _update_alerts(app, kind, [], endings)


async def _with_schedule_ending(
    history: History, repo: Repo, alert: MissedAlert, schedule: ScheduledWorkflow | None
) -> MissedAlert:
    query = RunQuery(alert.workflow_id, event="schedule")
    for run in await history.cached_runs(repo, query, 1):
        if run.created_at > (alert.schedule.last_run_at or 0):
            return replace(alert, ending="resumed", resumed_url=run.url)
    if schedule is None or schedule.crons == ():
        return replace(alert, ending="removed")
    return replace(alert, ending="unwatched")


def _expected_run(repo: Repo, schedule: ScheduledWorkflow) -> Run:
    """Describe the run that a schedule should have started, for the subscriptions' filters."""
    return Run(
        repo_id=repo.id,
        head_repo_id=repo.id,
        branch=repo.default_branch,
        workflow=schedule.workflow.name,
        workflow_file=schedule.workflow.file,
        event="schedule",
        actor=schedule.actor,
    )


async def _audience(
    app: App, repo: Repo, subscriptions: Sequence[Subscription], run: Run
) -> dict[str, list[Subscription]]:
    """Group the subscriptions that match a run by channel, if it may see the repository."""
    by_channel = group_by_channel(
        subscription for subscription in subscriptions if subscription.filters.allow(run, repo)
    )
    return {
        channel: matching
        for channel, matching in by_channel.items()
        if await may_see(app, channel, repo)
    }


async def _open_subjects(app: App, kind: type[WaitAlert], repo_id: int) -> list[WaitAlert]:
    """List the subjects of a repository's open alerts, once for all of their channels."""
    subjects = (alert.subject for alert in await app.state.alerts.open_of_kind(kind))
    return list(
        {subject.topic: subject for subject in subjects if subject.repo_id == repo_id}.values()
    )


async def _update_alerts(
    app: App,
    kind: type[WaitAlert],
    current_alerts: Sequence[Alert[WaitAlert]],
    endings: Mapping[str, WaitAlert],
) -> None:
    """Open or update `current_alerts`, and close any other whose topic is in `endings`."""

    def changes(open_alerts: Sequence[Alert[WaitAlert]]) -> Iterator[Alert[WaitAlert]]:
        unmatched = {(alert.channel, alert.subject.topic): alert for alert in current_alerts}
        for alert in open_alerts:
            new = unmatched.pop((alert.channel, alert.subject.topic), None)
            latest = new.subject if new else endings.get(alert.subject.topic, alert.subject)
            subject = replace(latest, pings=alert.subject.pings)
            if subject != alert.subject:
                yield replace(alert, subject=subject)
        yield from unmatched.values()

    if current_alerts or endings:
        await app.state.alerts.update(kind, changes)

"""Stuck alerts: one per channel for each stalled runner pool and each run with hung jobs."""

import logging
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.features.runners.load_stuck import PreviouslyStuck, Stuck, find_stuck
from bot.features.runners.stalls import ABANDONED_AFTER_SECONDS, HungJob, WaitingJob
from bot.features.runs.view_run import run_name
from bot.github.quota import STUCK
from bot.model.caller import SYSTEM, Caller
from bot.model.errors import ChannelClosed, Unavailable
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.model.watches import Alert, Stall, StuckAlert
from bot.notify.mentions import People, pings_for
from bot.notify.people import load_people

logger = logging.getLogger(__name__)

_EDIT_GROWTH_FACTOR = 1.25
"""If nothing else changes, an alert is edited when its stall's duration grows by this factor."""


async def check_stuck(
    app: App,
    repo: Repo,
    subscriptions: Sequence[Subscription],
    unfinished: Collection[int],
    now: int,
) -> None:
    """Find a repository's stuck jobs, and open, update or close the alerts for them."""
    open_stalls = [
        (alert.subject.labels, stall)
        for alert in await app.state.alerts.open_of_kind(StuckAlert)
        for stall in alert.subject.open_stalls
        if stall.repo_id == repo.id
    ]
    known = PreviouslyStuck(
        {stall.run_id for _, stall in open_stalls},
        {
            labels: stall.since + stall.seconds
            for labels, stall in open_stalls
            if stall.waiting and not _is_abandoned(stall, now)
        },
    )

    def wanted(run: Run) -> bool:
        return any(subscription.filters.allow(run, repo) for subscription in subscriptions)

    stuck = await find_stuck(app.history(SYSTEM, STUCK), repo, unfinished, wanted, known, now)
    if not (open_stalls or stuck.hung or stuck.pools):
        return
    allowed = [
        subscription
        for subscription in subscriptions
        if await may_see(app, subscription.channel, repo)
    ]
    alerts = list(_AlertBuilder(repo, allowed, await load_people(app), now).alerts(stuck))
    jobs = {job.id: job for run in stuck.runs for job in run.latest_jobs}
    update = _AlertUpdate(
        repo.id, alerts, {subscription.channel for subscription in allowed}, jobs, now
    )
    await app.state.alerts.update(StuckAlert, update.changes)


async def clear_stuck_alerts(app: App, repo_id: int) -> None:
    """Take a repository that is gone out of every alert."""
    await app.state.alerts.update(StuckAlert, _AlertUpdate(repo_id, [], set(), {}, 0).changes)


async def may_see(app: App, channel: str, repo: Repo) -> bool:
    """Return whether a channel may see a repository, or True if that is unknown.

    This keeps a hidden repository from opening an alert that other repositories would join.
    Delivery checks access again.
    """
    try:
        return bool(await app.history(Caller(channel)).cached_repo(repo.id))
    except (ChannelClosed, Unavailable) as error:
        logger.info("Could not check whether %s may see %s: %s", channel, repo.name, error)
        return True


class _AlertBuilder(Struct, frozen=True):
    """Builds each channel's alerts for one repository, ignoring the alerts already open."""

    repo: Repo
    subscriptions: Sequence[Subscription]
    people: People
    now: int

    def alerts(self, stuck: Stuck) -> Iterator[Alert[StuckAlert]]:
        for channel in dict.fromkeys(subscription.channel for subscription in self.subscriptions):
            for pool in stuck.pools:
                if queue := [
                    job for job in pool.waiting if self._matching_subscriptions(channel, job.run)
                ]:
                    stall = self._build_stall(queue[0], pool.usual_wait_seconds, queue)
                    yield self._build_alert(
                        channel, queue[0].run, StuckAlert(pool.key, (stall,), pool.labels)
                    )
            for run in {job.run.id: job.run for job in stuck.hung}.values():
                if self._matching_subscriptions(channel, run):
                    hung = (job for job in stuck.hung if job.run is run)
                    stalls = tuple(self._build_stall(job, job.usual_seconds) for job in hung)
                    yield self._build_alert(channel, run, StuckAlert(f"run:{run.id}", stalls))

    def _matching_subscriptions(self, channel: str, run: Run) -> list[Subscription]:
        in_channel = (
            subscription for subscription in self.subscriptions if subscription.channel == channel
        )
        return [
            subscription
            for subscription in in_channel
            if subscription.filters.allow(run, self.repo)
        ]

    def _build_alert(self, channel: str, run: Run, subject: StuckAlert) -> Alert[StuckAlert]:
        subscriptions = self._matching_subscriptions(channel, run)
        first = subject.stalls[0]
        key = f"{'stalled' if first.waiting else 'hung'}:{first.repo_id}:{first.job_id}:{channel}"
        # The actor of the first queued run did not stall the pool, so they are not pinged.
        pings = pings_for(run, subscriptions, {} if first.waiting else self.people)
        return Alert(key, channel, subscriptions[0].id, replace(subject, pings=pings))

    def _build_stall(
        self, stuck_job: HungJob | WaitingJob, usual: int | None, queue: Sequence[WaitingJob] = ()
    ) -> Stall:
        run, job, seconds = stuck_job.run, stuck_job.job, stuck_job.seconds
        workflow_ids = {run.workflow_id, *(waiting.run.workflow_id for waiting in queue)}
        return Stall(
            run.repo_id,
            run.id,
            job.id if job else run.id,
            job.name if job else "",
            run_name(run),
            run.job_url(job) if job else run.url,
            since=self.now - seconds,
            seconds=seconds,
            usual_seconds=usual,
            waiting=len(queue),
            workflow_ids=tuple(sorted(workflow_ids)),
        )


class _AlertUpdate(Struct, frozen=True):
    """Merges the result of checking one repository into the open alerts."""

    repo_id: int
    detected: Sequence[Alert[StuckAlert]]
    channels: Collection[str]
    """The channels that are still subscribed to the repository's stuck alerts."""
    jobs: dict[int, Job]
    now: int

    def changes(self, open_alerts: Sequence[Alert[StuckAlert]]) -> Iterator[Alert[StuckAlert]]:
        unmatched = {(alert.channel, alert.subject.topic): alert for alert in self.detected}
        for alert in open_alerts:
            key = alert.channel, alert.subject.topic
            if key in unmatched and _is_superseded(alert, unmatched[key]):
                stalls = tuple(
                    replace(stall, ending=stall.ending or "unwatched")
                    for stall in alert.subject.stalls
                )
            else:
                detected = unmatched.pop(key, None)
                stalls = self._merge_stalls(alert, detected.subject.stalls if detected else ())
            if stalls != alert.subject.stalls:
                yield replace(alert, subject=replace(alert.subject, stalls=stalls))
        yield from unmatched.values()

    def _merge_stalls(
        self, alert: Alert[StuckAlert], detected: Sequence[Stall]
    ) -> tuple[Stall, ...]:
        def identity(stall: Stall) -> int:
            return stall.repo_id if stall.waiting else stall.job_id

        unmatched = {identity(stall): stall for stall in detected}
        stalls = []
        for old in alert.subject.stalls:
            new = unmatched.pop(identity(old), None)
            if new is None and old.repo_id == self.repo_id and not old.ending:
                new = self._update_missing_stall(alert.channel, old)
            stalls.append(new if new and _needs_edit(old, new) else old)
        return (*stalls, *unmatched.values())

    def _update_missing_stall(self, channel: str, stall: Stall) -> Stall:
        """Update a stall that the latest check did not find.

        A job that was reported as hung stays hung until it ends, even if its usual duration
        changes.
        """
        job = self.jobs.get(stall.job_id)
        left_queue = job is not None and (job.ran or job.finished)
        if channel not in self.channels or (_is_abandoned(stall, self.now) and not left_queue):
            return replace(stall, ending="unwatched")
        if job is None or stall.waiting:
            ending = "cancelled" if job and job.finished and not job.ran else "cleared"
            return replace(stall, ending=ending, seconds=self.now - stall.since)
        ending = (job.conclusion or "cleared") if job.finished else ""
        return replace(stall, ending=ending, seconds=job.listed_seconds)


def _is_abandoned(stall: Stall, moment: int) -> bool:
    return bool(stall.waiting) and moment - stall.since > ABANDONED_AFTER_SECONDS


def _is_superseded(old: Alert[StuckAlert], new: Alert[StuckAlert]) -> bool:
    """Tell whether a queue began after an alert's jobs were abandoned, and needs its own alert."""
    began = new.subject.stalls[0].since
    return all(_is_abandoned(stall, began) for stall in old.subject.open_stalls)


def _needs_edit(old: Stall, new: Stall) -> bool:
    same = (old.job_id, old.waiting, old.ending) == (new.job_id, new.waiting, new.ending)
    return not same or new.seconds >= _EDIT_GROWTH_FACTOR * old.seconds

"""`on:stuck`: one alert in a channel for each stalled pool, and for each run whose jobs hang."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.features.runners.load_stuck import PreviouslyStuck, Stuck, find_stuck
from bot.features.runners.stalls import HungJob, WaitingJob
from bot.features.runs.view_run import run_name
from bot.github.quota import STUCK
from bot.model.caller import SYSTEM, Caller
from bot.model.errors import ChannelClosed, Unavailable
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.model.watches import Alert, Stall, StuckAlert
from bot.notify.audience import People, pings_for

_EDIT_GROWTH_FACTOR = 1.25
"""How many times as long a stall must have lasted, for that alone to change its alert."""


async def check_stuck(
    app: App, repo: Repo, wanting: Sequence[Subscription], unfinished: Collection[int], now: int
) -> None:
    own = [
        (alert.subject.labels, stall)
        for alert in await app.state.alerts.open_alerts()
        for stall in alert.subject.open_stalls
        if stall.repo_id == repo.id
    ]
    known = PreviouslyStuck(
        {stall.run_id for _, stall in own},
        {labels: stall.since + stall.seconds for labels, stall in own if stall.waiting},
    )

    def wanted(run: Run) -> bool:
        return any(subscription.filters.allow(run, repo) for subscription in wanting)

    stuck = await find_stuck(app.history(SYSTEM, STUCK), repo, unfinished, wanted, known, now)
    if not (own or stuck.hung or stuck.pools):
        return
    allowed = [
        subscription for subscription in wanting if await _may_see(app, subscription.channel, repo)
    ]
    found = list(_AlertBuilder(repo, allowed, app.settings.people, now).alerts(stuck))
    jobs = {job.id: job for run in stuck.runs for job in run.latest_jobs}
    look = _AlertUpdate(
        repo.id, found, {subscription.channel for subscription in allowed}, jobs, now
    )
    await app.state.alerts.update(look.changes)


async def clear_stuck_alerts(app: App, repo_id: int) -> None:
    """Take a repository that is gone out of every alert."""
    await app.state.alerts.update(_AlertUpdate(repo_id, [], set(), {}, 0).changes)


async def _may_see(app: App, channel: str, repo: Repo) -> bool:
    """Keep a hidden repository from opening an alert that others would join. Delivery asks too."""
    try:
        return bool(await app.history(Caller(channel)).cached_repo(repo.id))
    except (ChannelClosed, Unavailable):
        return True


class _AlertBuilder(Struct, frozen=True):
    """What each channel would be told of one repository, if it had heard nothing yet."""

    repo: Repo
    subscriptions: Sequence[Subscription]
    people: People
    now: int

    def alerts(self, stuck: Stuck) -> Iterator[Alert]:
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
        own = (
            subscription for subscription in self.subscriptions if subscription.channel == channel
        )
        return [subscription for subscription in own if subscription.filters.allow(run, self.repo)]

    def _build_alert(self, channel: str, run: Run, subject: StuckAlert) -> Alert:
        wanting, first = self._matching_subscriptions(channel, run), subject.stalls[0]
        key = f"{'stalled' if first.waiting else 'hung'}:{first.repo_id}:{first.job_id}:{channel}"
        # A pool that stands still is not the doing of whoever is first in its queue.
        pings = pings_for(run, wanting, {} if first.waiting else self.people)
        return Alert(key, channel, wanting[0].id, replace(subject, pings=pings))

    def _build_stall(
        self, found: HungJob | WaitingJob, usual: int | None, queue: Sequence[WaitingJob] = ()
    ) -> Stall:
        run, job, seconds = found.run, found.job, found.seconds
        name, url = (job.name, run.job_url(job)) if job else ("", run.url)
        which = run.repo_id, run.id, (job or run).id, name, run_name(run), url
        times = self.now - seconds, seconds, usual
        workflows = sorted({run.workflow_id, *(job.run.workflow_id for job in queue)})
        return Stall(*which, *times, len(queue), workflow_ids=tuple(workflows))


class _AlertUpdate(Struct, frozen=True):
    """What a look at one repository changes in the alerts that stand."""

    repo_id: int
    found: Sequence[Alert]
    channels: Collection[str]
    """Those that still want to hear of it."""
    jobs: dict[int, Job]
    now: int

    def changes(self, standing: Sequence[Alert]) -> Iterator[Alert]:
        fresh = {(alert.channel, alert.subject.topic): alert for alert in self.found}
        for alert in standing:
            found = fresh.pop((alert.channel, alert.subject.topic), None)
            stalls = self._merge_stalls(alert, found.subject.stalls if found else ())
            if stalls != alert.subject.stalls:
                yield replace(alert, subject=replace(alert.subject, stalls=stalls))
        yield from fresh.values()

    def _merge_stalls(self, alert: Alert, found: Sequence[Stall]) -> tuple[Stall, ...]:
        def identity(stall: Stall) -> int:
            return stall.repo_id if stall.waiting else stall.job_id

        fresh, stalls = {identity(stall): stall for stall in found}, []
        for old in alert.subject.stalls:
            new = fresh.pop(identity(old), None)
            if new is None and old.repo_id == self.repo_id and not old.ending:
                new = self._update_missing_stall(alert.channel, old)
            stalls.append(new if new and _needs_edit(old, new) else old)
        return (*stalls, *fresh.values())

    def _update_missing_stall(self, channel: str, stall: Stall) -> Stall:
        """A job that was called hung stays so until it ends, whatever becomes usual meanwhile."""
        job = self.jobs.get(stall.job_id)
        if channel not in self.channels:
            return replace(stall, ending="unwatched")
        if job is None or stall.waiting:
            ending = "cancelled" if job and job.finished and not job.ran else "cleared"
            return replace(stall, ending=ending, seconds=self.now - stall.since)
        ending = (job.conclusion or "cleared") if job.finished else ""
        return replace(stall, ending=ending, seconds=job.listed_seconds)


def _needs_edit(old: Stall, new: Stall) -> bool:
    same = (old.job_id, old.waiting, old.ending) == (new.job_id, new.waiting, new.ending)
    return not same or new.seconds >= _EDIT_GROWTH_FACTOR * old.seconds

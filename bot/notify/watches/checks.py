"""Checks a repository for watch updates and alerts, independently of ingest."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.github.quota import POLL, poll_interval
from bot.model.approvals import ApprovalAlert
from bot.model.caller import SYSTEM
from bot.model.errors import LaptimeError, NotFound, RateLimited, StorageError
from bot.model.missed_runs import MissedAlert
from bot.model.polls import Cursor
from bot.model.subscription import Subscription, subscribed_to, subscriptions_covering
from bot.model.watches import AlertSubject, CheckSchedule, StuckAlert, Watch, WatchNotice
from bot.notify.stuck import check_stuck, clear_stuck_alerts
from bot.notify.subscribed_repos import REPO_TTL_POLLS
from bot.notify.wait_alerts import check_approvals, check_schedules, clear_wait_alerts
from bot.notify.watches.updates import PUSH_GRACE_SECONDS, check_watch, message_for

logger = logging.getLogger(__name__)

_CHECK_TIMEOUT_SECONDS = 120
_MISSING_REPO_RETRY_POLLS = 10
"""Polling intervals until a repository that is gone is asked for again."""
_ALERT_TRIGGERS = frozenset({"stuck", "approvals"})
_POLLS_BETWEEN_SCANS = 10
"""Polling intervals between checks of an idle repository, whose schedules can still stop."""
_MAX_SCANS_PER_TICK = 10
"""This spreads the scans of many repositories, which would exceed GitHub's limit for a minute."""
_REQUESTS_PER_WATCH = 3
_QUOTA_COST_FACTOR = 2
"""Polling uses the same share of the quota, so checks plan to use only half of it."""


class _CheckTargets(Struct, frozen=True):
    """The watches, subscriptions and open alerts that may need a check."""

    watches: list[Watch]
    subscriptions: list[Subscription]
    alerted: dict[type[AlertSubject], set[int]]
    """For each kind of alert, the repositories that have an open one."""

    @classmethod
    async def load(cls, app: App) -> "_CheckTargets":
        return cls(
            await app.state.watches.watches(),
            await app.state.subscriptions.subscriptions(),
            await _alerted_repo_ids(app),
        )

    @property
    def explicit_repo_ids(self) -> set[int]:
        """The repositories that a watch names, or that have an open stuck or approval alert."""
        watched = {watch.target.repo_id for watch in self.watches} - {0}
        return watched | self.alerted[StuckAlert] | self.alerted[ApprovalAlert]

    @property
    def has_actor_watch(self) -> bool:
        return any(watch.target.actor for watch in self.watches)

    async def subscriptions_for(self, app: App, repo_id: int) -> list[Subscription]:
        """List the subscriptions that cover a repository.

        If this node does not know the repository's name yet, every pattern is assumed to match.
        """
        repo = await app.history(SYSTEM, POLL).cached_repo(repo_id)
        if repo is None:
            return [
                subscription
                for subscription in self.subscriptions
                if subscription.repo_id in (None, repo_id)
            ]
        return subscriptions_covering(self.subscriptions, repo_id, repo.name)

    async def request_cost(self, app: App, repo_id: int, unfinished: int) -> int:
        """Estimate the number of GitHub requests that one check needs."""
        watch_count = sum(watch.target.repo_id in (repo_id, 0) for watch in self.watches)
        reads_all = _alerting(await self.subscriptions_for(app, repo_id))
        return _REQUESTS_PER_WATCH * watch_count + (unfinished if reads_all else 0)

    def is_busy(
        self, covering: Sequence[Subscription], cursor: Cursor, last: CheckSchedule
    ) -> bool:
        """Tell whether a repository has runs that an alert or a watch on a person may need."""
        changed = cursor.polled_at + PUSH_GRACE_SECONDS >= last.done_at
        if self.has_actor_watch and covering:
            return changed or bool(cursor.unfinished)
        return bool(cursor.unfinished and _alerting(covering))

    def is_scan_due(
        self,
        app: App,
        repo_id: int,
        covering: Sequence[Subscription],
        cursor: Cursor | None,
        scanned_at: int,
        now: int,
    ) -> bool:
        """Tell whether to look for what a poll cannot see: missed schedules and old waits."""
        alerting = _alerting(covering)
        has_missed = repo_id in self.alerted[MissedAlert]
        if not (alerting or has_missed):
            return False
        may_have_resumed = has_missed and cursor is not None and cursor.polled_at >= scanned_at
        return (
            may_have_resumed
            or any(subscription.since >= scanned_at for subscription in alerting)
            or now >= scanned_at + _POLLS_BETWEEN_SCANS * app.settings.poll_seconds
        )


async def due_repos(app: App, now: int) -> list[int]:
    """End the expired watches and list the repositories to check, without calling GitHub."""
    targets = await _CheckTargets.load(app)
    store = app.state.watches
    for watch in (watch for watch in targets.watches if watch.expires_at <= now):
        notice = WatchNotice(watch, "expired", now, watch.target.repo_id)
        await store.record(watch, notice.repo_id, {}, [message_for(notice)], finished=True)
    polled = (
        targets.has_actor_watch or _alerting(targets.subscriptions) or targets.alerted[MissedAlert]
    )
    if not (polled or targets.explicit_repo_ids):
        return []
    checks = await store.checks()
    cursors = await app.state.polls.cursors() if polled else {}
    busy: list[int] = []
    to_scan: list[int] = []
    for repo_id in sorted(targets.explicit_repo_ids | cursors.keys()):
        last = checks.get(repo_id, CheckSchedule())
        cursor = cursors.get(repo_id)
        if last.due_at > now:
            continue
        covering = await targets.subscriptions_for(app, repo_id)
        if repo_id in targets.explicit_repo_ids or targets.is_busy(
            covering, cursors[repo_id], last
        ):
            busy.append(repo_id)
        elif targets.is_scan_due(app, repo_id, covering, cursor, last.scanned_at, now):
            to_scan.append(repo_id)
    to_scan.sort(key=lambda repo_id: checks.get(repo_id, CheckSchedule()).scanned_at)
    return busy + to_scan[:_MAX_SCANS_PER_TICK]


async def needs_check(app: App, repo_id: int, covering: Sequence[Subscription]) -> bool:
    """Tell whether a webhook of a failed job or a finished run calls for a check."""
    if await app.state.watches.has_watch_for(repo_id, include_actor_watches=bool(covering)):
        return True
    if not _alerting(covering):
        return False
    alerted = await _alerted_repo_ids(app)
    return repo_id in alerted[StuckAlert] | alerted[ApprovalAlert]


async def check_repo(app: App, repo_id: int) -> None:
    """Check a repository's watches and alerts.

    A part that fails is retried at the next check, and does not delay the other parts.
    """
    now = int(app.clock())
    targets = await _CheckTargets.load(app)
    store = app.state.watches
    checks = await store.checks()
    cursor = await app.state.polls.cursor(repo_id)
    last = checks.get(repo_id, CheckSchedule())
    unfinished = cursor.unfinished if cursor else frozenset()
    # A webhook triggers an early check of the watches, but does not change the schedule.
    is_due = last.due_at <= now
    planned = last
    if is_due:
        cost = await targets.request_cost(app, repo_id, len(unfinished))
        planned = replace(last, due_at=now, cost=cost)
        planned = replace(
            planned, due_at=now + _check_interval(app, checks | {repo_id: planned}, now)
        )
        await store.save_check(repo_id, planned)
    history = app.history(SYSTEM, POLL)
    poll_seconds = app.settings.poll_seconds
    try:
        # This sees all that the token sees. Access is checked for each message, at delivery.
        repo = await history.cached_repo(repo_id, REPO_TTL_POLLS * poll_seconds)
        repo = repo or await history.repo(repo_id)
    except LaptimeError as error:
        _log_check_error(repo_id, error)
        if isinstance(error, NotFound):
            await clear_stuck_alerts(app, repo_id)
            await clear_wait_alerts(app, repo_id)
            later = now + int(_MISSING_REPO_RETRY_POLLS * poll_seconds)
            await store.save_check(repo_id, replace(planned, due_at=later))
        return
    covering = subscriptions_covering(targets.subscriptions, repo.id, repo.name)
    pending_checks = [
        check_watch(app, history, repo, watch, now)
        for watch in targets.watches
        if watch.target.repo_id == repo.id or (watch.target.actor and covering)
    ]
    stuck = subscribed_to("stuck", covering)
    approvals = subscribed_to("approvals", covering)
    if repo.id in targets.alerted[StuckAlert] or (is_due and stuck and unfinished):
        pending_checks.append(check_stuck(app, repo, stuck, unfinished, now))
    if approvals or repo.id in targets.alerted[ApprovalAlert]:
        pending_checks.append(check_approvals(app, repo, approvals, unfinished))
    if targets.is_scan_due(app, repo.id, covering, cursor, last.scanned_at, now):
        planned = replace(planned, scanned_at=now)
        await store.save_check(repo_id, planned)
        if stuck or repo.id in targets.alerted[MissedAlert]:
            pending_checks.append(check_schedules(app, repo, stuck))
    if all(await asyncio.gather(*(_try_check(repo.id, check) for check in pending_checks))):
        await store.save_check(repo_id, replace(planned, done_at=now))


def _alerting(subscriptions: Iterable[Subscription]) -> list[Subscription]:
    return [subscription for subscription in subscriptions if _ALERT_TRIGGERS & {*subscription.on}]


async def _alerted_repo_ids(app: App) -> dict[type[AlertSubject], set[int]]:
    alerted = defaultdict[type[AlertSubject], set[int]](set)
    for subject in (alert.subject for alert in await app.state.alerts.open_alerts()):
        sources = subject.open_stalls if isinstance(subject, StuckAlert) else [subject]
        alerted[type(subject)] |= {source.repo_id for source in sources}
    return alerted


def _check_interval(app: App, checks: Mapping[int, CheckSchedule], now: int) -> int:
    recent = [check for check in checks.values() if check.due_at > now - _CHECK_TIMEOUT_SECONDS]
    cost = _QUOTA_COST_FACTOR * sum(check.cost for check in recent)
    return int(poll_interval(app.settings.poll_seconds, cost, app.github.client.auth.quotas, now))


async def _try_check(repo_id: int, check: Awaitable[None]) -> bool:
    try:
        await asyncio.wait_for(check, _CHECK_TIMEOUT_SECONDS)
    except Exception as error:
        _log_check_error(repo_id, error)
        return False
    return True


def _log_check_error(repo_id: int, error: Exception) -> None:
    if isinstance(error, StorageError):
        raise error
    if not isinstance(error, RateLimited):
        trace = None if isinstance(error, LaptimeError | TimeoutError) else error
        logger.warning("Could not check repository %s: %s", repo_id, error, exc_info=trace)

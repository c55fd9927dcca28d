"""Stores subscriptions, digest schedules and the settings that all nodes share."""

import functools
import json
from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from bot.model.messages import DigestNotice, Message, workflows_in
from bot.model.schedule import Schedule
from bot.model.subscription import Filters, Subscription
from bot.model.watches import WatchNotice
from bot.store.state import tables
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import close_messages, enqueue, pending
from bot.store.state.statements import scalar_text, upsert


class SubscriptionStore(Store):
    @reads
    def subscriptions(self, db: Connection, channel: str | None = None) -> list[Subscription]:
        if channel:
            return _select_subscriptions(db, tables.subscriptions.c.channel == channel)
        return _select_subscriptions(db)

    @reads
    def candidates_for(self, db: Connection, repo_id: int) -> list[Subscription]:
        """List the subscriptions that are bound to this repository's id, or to no id."""
        bound_to = tables.subscriptions.c.repo_id
        return _select_subscriptions(db, (bound_to == repo_id) | bound_to.is_(None))

    @reads
    def schedules(self, db: Connection, channel: str | None = None) -> list[Schedule]:
        return [
            Schedule(repos=tuple(json.loads(row.pop("repos"))), **row)
            for row in _select_rows(db, tables.schedules, channel)
        ]

    @writes
    def subscribe(self, db: Connection, subscriptions: Iterable[Subscription]) -> list[int]:
        """Add subscriptions and return their ids. An existing subscription keeps its id."""
        return [
            _save_subscription(db, subscription, subscription.since)
            for subscription in subscriptions
        ]

    @writes
    def add_schedule(self, db: Connection, schedule: Schedule) -> int:
        return _save_schedule(db, schedule, schedule.since)

    @writes
    def bind_repo_id(self, db: Connection, repo: str, repo_id: int) -> None:
        """Bind subscriptions that have only a name to the repository that has that name now."""
        table = tables.subscriptions
        named = table.update().where(func.lower(table.c.repo) == repo.lower())
        db.execute(named.filter_by(repo_id=None).values(repo_id=repo_id))

    @writes
    def unbind_repo_id(self, db: Connection, repo_id: int) -> None:
        """Match subscriptions by name again, in case a deleted repository is recreated."""
        db.execute(tables.subscriptions.update().filter_by(repo_id=repo_id).values(repo_id=None))

    @writes
    def remove(self, db: Connection, entries: Iterable[Subscription | Schedule]) -> None:
        for entry in entries:
            table = tables.schedules if isinstance(entry, Schedule) else tables.subscriptions
            db.execute(table.delete().filter_by(id=entry.id))
        _drop_unwanted_messages(db)

    @writes
    def sync_from_settings(
        self,
        db: Connection,
        subscriptions: Iterable[Subscription],
        schedules: Iterable[Schedule],
        now: int,
        shared: str = "{}",
    ) -> None:
        """Make the rows from the settings file match it. Unchanged ones keep their progress."""
        subscription_ids = [_save_subscription(db, entry, now) for entry in subscriptions]
        schedule_ids = [_save_schedule(db, entry, now) for entry in schedules]
        for table, kept_ids in (
            (tables.subscriptions, subscription_ids),
            (tables.schedules, schedule_ids),
        ):
            db.execute(table.delete().where(table.c.from_settings > 0, table.c.id.not_in(kept_ids)))
        upsert(db, tables.facts, name="settings", value=shared)
        _drop_unwanted_messages(db)

    @reads
    def shared_settings(self, db: Connection) -> str | None:
        """Return the shared settings of the `serve` that started last, or None if none has."""
        return scalar_text(db, select(tables.facts.c.value).filter_by(name="settings"))

    @writes
    def enqueue_digest(self, db: Connection, schedule: Schedule, since: int, until: int) -> None:
        covered = tables.schedules.update().filter_by(covered_until=schedule.covered_until)
        if not db.execute(covered.filter_by(id=schedule.id).values(covered_until=until)).rowcount:
            return
        # A digest that could not be posted is merged into this one, so that digests do not pile up.
        prefix = f"digest:{schedule.id}:"
        channel = schedule.channel
        paused = db.execute(select(tables.pauses).filter_by(channel=channel)).first()
        for message in pending(db, channel):
            if (
                message.key.startswith(prefix)
                and not message.maybe_posted
                and (message.tries or paused)
            ):
                assert isinstance(message.subject, DigestNotice)
                since = min(since, message.subject.since)
                close_messages(db, [message.key], "folded")
        notice = DigestNotice(schedule.repos, since, until, schedule.tz)
        enqueue(db, [Message(f"{prefix}{until}:{channel}", channel, notice)], self.clock())


def _select_rows(db: Connection, table: Table, channel: str | None) -> list[dict[str, Any]]:
    query = select(table).order_by(table.c.id)
    if channel:
        query = query.filter_by(channel=channel)
    rows = db.execute(query).mappings()
    return [{**row, "from_settings": bool(row["from_settings"])} for row in rows]


def _select_subscriptions(db: Connection, *conditions: ColumnElement[bool]) -> list[Subscription]:
    query = select(tables.subscriptions).where(*conditions).order_by(tables.subscriptions.c.id)
    return list(map(_to_subscription, db.execute(query)))


@functools.lru_cache(4096)
def _to_subscription(stored: Row[Any]) -> Subscription:
    """Decode a subscription's row. This is cached, because every poll and webhook reads them."""
    row: dict[str, Any] = stored._asdict() | {"from_settings": bool(stored.from_settings)}
    on, filters, mentions = (json.loads(row.pop(k)) for k in ("triggers", "filters", "mentions"))
    filters = Filters(**{key: tuple(globs) for key, globs in filters.items()})
    return Subscription(**row, on=tuple(on), filters=filters, mentions=tuple(mentions))


def _save_subscription(db: Connection, subscription: Subscription, since: int) -> int:
    filters = asdict(subscription.filters)
    if not subscription.filters.selects_failures:
        # Rows are compared as text, and those stored before these filters existed lack the keys.
        del filters["owner"], filters["job"]
    lists = {
        "triggers": subscription.on,
        "filters": filters,
        "mentions": subscription.mentions,
    }
    columns = {
        "repo": subscription.repo,
        **{name: json.dumps(value) for name, value in lists.items()},
    }
    subscription_id = _find_or_add(db, tables.subscriptions, subscription, columns, since)
    if subscription.repo_id:
        db.execute(
            tables.subscriptions.update()
            .filter_by(id=subscription_id)
            .values(repo_id=subscription.repo_id)
        )
    return subscription_id


def _save_schedule(db: Connection, schedule: Schedule, since: int) -> int:
    columns = {
        "repos": json.dumps(schedule.repos),
        "at": schedule.at,
        "tz": schedule.tz,
        "every": schedule.every,
    }
    return _find_or_add(db, tables.schedules, schedule, columns, since)


def _find_or_add(
    db: Connection,
    table: Table,
    entry: Subscription | Schedule,
    columns: dict[str, str],
    since: int,
) -> int:
    owner = {"channel": entry.channel, "from_settings": int(entry.from_settings)}
    same_values = (
        func.lower(table.c[name]) == func.lower(value) for name, value in columns.items()
    )
    existing_id = db.scalar(select(func.min(table.c.id)).filter_by(**owner).where(*same_values))
    added = table.insert().values({**owner, **columns, "since": since}).returning(table.c.id)
    return int(existing_id or db.execute(added).scalar_one())


def _drop_unwanted_messages(db: Connection) -> None:
    subscriptions = _select_subscriptions(db)
    scheduled = set(db.scalars(select(tables.schedules.c.channel)))

    def wanted(message: Message) -> bool:
        subject = message.subject
        if isinstance(subject, WatchNotice):
            return True
        if isinstance(subject, DigestNotice):
            return message.channel in scheduled
        repos = {
            subscription.repo_id
            for subscription in subscriptions
            if subscription.channel == message.channel
        }
        message_repos = {repo_id for repo_id, _ in workflows_in(subject)}
        if not message_repos:
            return bool(repos)
        # A subscription with no repository id may cover any repository.
        return None in repos or not repos.isdisjoint(message_repos)

    close_messages(db, [message.key for message in pending(db) if not wanted(message)], "dropped")
    pending_channels = select(tables.messages.c.channel).filter_by(state="pending")
    db.execute(tables.pauses.delete().where(tables.pauses.c.channel.not_in(pending_channels)))

"""Subscriptions, digest schedules, and the settings that every node has to go by."""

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
        return _select_subscriptions(
            db, *[tables.subscriptions.c.channel == channel] * bool(channel)
        )

    @reads
    def candidates_for(self, db: Connection, repo_id: int) -> list[Subscription]:
        """List those that may cover a repository: its own, and those that go by a name."""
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
        """Add subscriptions and return their ids. One that exists already keeps its own."""
        return [
            _save_subscription(db, subscription, subscription.since)
            for subscription in subscriptions
        ]

    @writes
    def add_schedule(self, db: Connection, schedule: Schedule) -> int:
        return _save_schedule(db, schedule, schedule.since)

    @writes
    def bind_repo_id(self, db: Connection, repo: str, repo_id: int) -> None:
        """Tie subscriptions that have only a name to the repository that has it now."""
        table = tables.subscriptions
        named = table.update().where(func.lower(table.c.repo) == repo.lower())
        db.execute(named.filter_by(repo_id=None).values(repo_id=repo_id))

    @writes
    def unbind_repo_id(self, db: Connection, repo_id: int) -> None:
        """Go by the name again, in case a deleted repository is made anew."""
        db.execute(tables.subscriptions.update().filter_by(repo_id=repo_id).values(repo_id=None))

    @writes
    def remove(self, db: Connection, entries: Iterable[Subscription | Schedule]) -> None:
        for each in entries:
            table = tables.schedules if isinstance(each, Schedule) else tables.subscriptions
            db.execute(table.delete().filter_by(id=each.id))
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
        for table, kept in (
            (
                tables.subscriptions,
                [_save_subscription(db, subscription, now) for subscription in subscriptions],
            ),
            (tables.schedules, [_save_schedule(db, schedule, now) for schedule in schedules]),
        ):
            db.execute(table.delete().where(table.c.from_settings > 0, table.c.id.not_in(kept)))
        upsert(db, tables.facts, name="settings", value=shared)
        _drop_unwanted_messages(db)

    @reads
    def shared_settings(self, db: Connection) -> str | None:
        """Find what the last `serve` to start goes by, if one has."""
        return scalar_text(db, select(tables.facts.c.value).filter_by(name="settings"))

    @writes
    def enqueue_digest(self, db: Connection, schedule: Schedule, since: int, until: int) -> None:
        covered = tables.schedules.update().filter_by(covered_until=schedule.covered_until)
        if not db.execute(covered.filter_by(id=schedule.id).values(covered_until=until)).rowcount:
            return
        # One that could not be posted is taken into this one, so that they do not pile up.
        prefix, channel = f"digest:{schedule.id}:", schedule.channel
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
    query = select(table).filter_by(**{"channel": channel} if channel else {}).order_by(table.c.id)
    rows = db.execute(query).mappings()
    return [{**row, "from_settings": bool(row["from_settings"])} for row in rows]


def _select_subscriptions(db: Connection, *conditions: ColumnElement[bool]) -> list[Subscription]:
    query = select(tables.subscriptions).where(*conditions).order_by(tables.subscriptions.c.id)
    return list(map(_to_subscription, db.execute(query)))


@functools.lru_cache(4096)
def _to_subscription(stored: Row[Any]) -> Subscription:
    """Each poll and webhook reads these, and they seldom change."""
    row: dict[str, Any] = stored._asdict() | {"from_settings": bool(stored.from_settings)}
    on, filters, mentions = (json.loads(row.pop(k)) for k in ("triggers", "filters", "mentions"))
    filters = Filters(**{key: tuple(globs) for key, globs in filters.items()})
    return Subscription(**row, on=tuple(on), filters=filters, mentions=tuple(mentions))


def _save_subscription(db: Connection, subscription: Subscription, since: int) -> int:
    lists = {
        "triggers": subscription.on,
        "filters": asdict(subscription.filters),
        "mentions": subscription.mentions,
    }
    facts = {
        "repo": subscription.repo,
        **{name: json.dumps(value) for name, value in lists.items()},
    }
    number = _find_or_add(db, tables.subscriptions, subscription, facts, since)
    if subscription.repo_id:
        db.execute(
            tables.subscriptions.update().filter_by(id=number).values(repo_id=subscription.repo_id)
        )
    return number


def _save_schedule(db: Connection, schedule: Schedule, since: int) -> int:
    facts = {
        "repos": json.dumps(schedule.repos),
        "at": schedule.at,
        "tz": schedule.tz,
        "every": schedule.every,
    }
    return _find_or_add(db, tables.schedules, schedule, facts, since)


def _find_or_add(
    db: Connection, table: Table, entry: Subscription | Schedule, facts: dict[str, str], since: int
) -> int:
    place = {"channel": entry.channel, "from_settings": int(entry.from_settings)}
    alike = (func.lower(table.c[name]) == func.lower(value) for name, value in facts.items())
    found = db.scalar(select(func.min(table.c.id)).filter_by(**place).where(*alike))
    added = table.insert().values({**place, **facts, "since": since}).returning(table.c.id)
    return int(found or db.execute(added).scalar_one())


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
        about = {repo_id for repo_id, _ in workflows_in(subject)}
        return bool({None, *about} & repos if about else repos)

    close_messages(db, [message.key for message in pending(db) if not wanted(message)], "dropped")
    owing = select(tables.messages.c.channel).filter_by(state="pending")
    db.execute(tables.pauses.delete().where(tables.pauses.c.channel.not_in(owing)))

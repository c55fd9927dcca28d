"""Stores the mutes of channels and workflows."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select

from bot.model.messages import Message, MuteEnded
from bot.model.mutes import Mute
from bot.store.state.alerts import requeue_open_alerts
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue
from bot.store.state.tables import mutes


class MuteStore(Store):
    @reads
    def mutes(self, db: Connection, channel: str | None = None) -> list[Mute]:
        return [mute for mute in _all_mutes(db) if channel in (None, mute.channel)]

    @writes
    def mute(self, db: Connection, mute: Mute) -> None:
        """Start a mute, or change the end time of an active one."""
        if not db.execute(mutes.update().filter_by(**_key(mute)).values(until=mute.until)).rowcount:
            db.execute(mutes.insert().values(asdict(mute)))

    @writes
    def end(self, db: Connection, ending: Iterable[Mute], now: int) -> None:
        """End mutes and announce it, except for a workflow whose whole channel was also muted."""
        ended = [
            mute
            for mute in ending
            if db.execute(mutes.delete().filter_by(**_key(mute), until=mute.until)).rowcount
        ]
        muted_channels = {
            mute.channel for mute in (*ended, *_all_mutes(db)) if not mute.workflow_id
        }
        for mute in ended:
            requeue_open_alerts(db, mute.channel, now)
            if not (mute.workflow_id and mute.channel in muted_channels):
                key = f"mute:{mute.workflow_id}:{mute.since}:{mute.until}:{mute.channel}"
                notice = MuteEnded(replace(mute, until=min(now, mute.until)))
                enqueue(db, [Message(key, mute.channel, notice)], now)


def active_mutes(db: Connection, channel: str, now: float) -> list[Mute]:
    query = select(mutes).filter_by(channel=channel).where(mutes.c.until > int(now))
    return [Mute(**row) for row in db.execute(query).mappings()]


def _all_mutes(db: Connection) -> list[Mute]:
    return [Mute(**row) for row in db.execute(select(mutes).order_by(mutes.c.until)).mappings()]


def _key(mute: Mute) -> dict[str, object]:
    return {"channel": mute.channel, "repo_id": mute.repo_id, "workflow_id": mute.workflow_id}

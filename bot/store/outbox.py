"""Messages owed to channels. A row stays until its fate is known, and its key stays after."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from pydantic import TypeAdapter

from bot.model.notice import CatchUp, Delivery, DigestNotice, Notice, RunNotice
from bot.model.schedule import Schedule
from bot.store.database import Store, reads, writes

BACKLOG = 30
"""More runs than this, waiting for one channel, become one message."""

HOLDS_THE_LINE = 8
"""After this many failed tries, a delivery lets those of other workflows past."""


class Outbox(Store):
    @cached_property
    def _notices(self) -> TypeAdapter[Notice]:
        return TypeAdapter(Notice)

    def add(self, deliveries: Iterable[Delivery]) -> None:
        """Queue deliveries, as part of a transaction that is already open."""
        sql = "INSERT OR IGNORE INTO deliveries (key, channel, notice, created_at) VALUES (?,?,?,?)"
        rows = [
            (
                each.key,
                each.channel,
                self._notices.dump_json(each.notice).decode(),
                int(time.time()),
            )
            for each in deliveries
        ]
        self.db.conn.executemany(sql, rows)

    @writes
    def add_digest(self, schedule: Schedule, since: int, until: int) -> None:
        sql = "UPDATE schedules SET covered_until = ? WHERE id = ?"
        if not self.db.execute(sql, [until, schedule.id]).rowcount:
            return
        # One that could not be posted is taken into this one, so that they do not pile up.
        sql = """
            UPDATE deliveries SET state = 'folded'
            WHERE state = 'pending' AND channel = ? AND key GLOB ? AND NOT unsure
            AND (tries OR channel IN (SELECT channel FROM pauses))
            RETURNING json_extract(notice, '$.since')
        """
        unsent = self.db.execute(sql, [schedule.channel, f"digest:{schedule.id}:*"]).fetchall()
        since = min([since, *(start for (start,) in unsent)])
        key = f"digest:{schedule.id}:{until}:{schedule.channel}"
        notice = DigestNotice(schedule.repos, since, until, schedule.tz)
        self.add([Delivery(key, schedule.channel, notice)])

    @reads
    def waiting_channels(self, now: float) -> list[str]:
        sql = """
            SELECT DISTINCT channel FROM deliveries WHERE state = 'pending' AND due_at <= ?
            AND channel NOT IN (SELECT channel FROM pauses WHERE retry_at > ?)
        """
        return [channel for (channel,) in self.db.execute(sql, [now, now])]

    @reads
    def depth(self) -> int:
        return self.db.table("deliveries").count_where("state = 'pending'")

    @writes
    def next(self, channel: str, now: float) -> Delivery | None:
        """Find what a channel is to be sent now, folding a backlog into one catch-up."""
        self._fold_backlog(channel)
        sql = """
            SELECT key, notice, tries, unsure, due_at,
                json_extract(notice, '$.repo_id', '$.workflow')
            FROM deliveries WHERE state = 'pending' AND channel = ? ORDER BY id
        """
        stuck = set()
        for key, notice, tries, unsure, due_at, workflow in self.db.execute(
            sql, [channel]
        ).fetchall():
            # "Fixed" must never come before its "broke".
            if workflow in stuck:
                continue
            if due_at <= now:
                return Delivery(
                    key, channel, self._notices.validate_json(notice), tries, bool(unsure)
                )
            if tries < HOLDS_THE_LINE:
                return None
            stuck.add(workflow)
        return None

    @writes
    def handing_over(self, delivery: Delivery) -> None:
        """Note, before a try, that from here on the message may be in the channel."""
        self.db.execute("UPDATE deliveries SET unsure = 1 WHERE key = ?", [delivery.key])

    @writes
    def finish(self, delivery: Delivery, state: Literal["sent", "dropped"]) -> str:
        self.db.execute("UPDATE deliveries SET state = ? WHERE key = ?", [state, delivery.key])
        if state == "sent":
            self.db.execute("DELETE FROM pauses WHERE channel = ?", [delivery.channel])
        return state

    @writes
    def postpone(self, delivery: Delivery, due_at: float, *, unsure: bool) -> None:
        sql = "UPDATE deliveries SET tries = tries + 1, due_at = ?, unsure = ? WHERE key = ?"
        self.db.execute(sql, [due_at, unsure, delivery.key])

    @writes
    def pause(self, channel: str, reason: str, retry_at: int) -> None:
        self.db.execute(
            "INSERT OR REPLACE INTO pauses VALUES (?, ?, ?)", [channel, reason, retry_at]
        )

    @writes
    def resume(self, channel: str) -> None:
        self.db.execute("DELETE FROM pauses WHERE channel = ?", [channel])

    @reads
    def pauses(self) -> dict[str, str]:
        """Map each paused channel to the reason."""
        return dict(self.db.execute("SELECT channel, reason FROM pauses"))

    @writes
    def claim_shift(self, delivery: Delivery, job: str, began: int, through: int) -> bool:
        """Reserve a slowdown for one delivery, unless the channel has heard of it.

        Its first run can move as more runs come in, so it is new only if it `began` after the last
        run that the previous announcement took in.
        """
        sql = """
            INSERT INTO announced_shifts VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE
            SET through = excluded.through, delivery_key = excluded.delivery_key
            WHERE through < ? OR delivery_key = excluded.delivery_key
            OR delivery_key IN (SELECT key FROM deliveries WHERE state IN ('folded', 'dropped'))
        """
        values = [delivery.channel, job, through, delivery.key, began]
        return bool(self.db.execute(sql, values).rowcount)

    @writes
    def prune(self, before: int) -> None:
        sql = "DELETE FROM deliveries WHERE created_at < ? AND state != 'pending'"
        self.db.execute(sql, [before])

    def _fold_backlog(self, channel: str) -> None:
        sql = """
            SELECT key, notice FROM deliveries
            WHERE state = 'pending' AND channel = ? AND NOT unsure
            AND (json_extract(notice, '$.wanted') OR json_extract(notice, '$.kind') = 'catch_up')
            ORDER BY id
        """
        rows = self.db.execute(sql, [channel]).fetchall()
        if len(rows) < 2:
            return
        notices = [self._notices.validate_json(notice) for _, notice in rows]
        if len(runs := _runs_in(notices)) > BACKLOG:
            sql = "UPDATE deliveries SET state = 'folded', notice = '{}' WHERE key = ?"
            self.db.conn.executemany(sql, [(key,) for key, _ in rows])
            last = runs[-1]
            key = f"catch-up:{last.repo_id}:{last.run_id}:{last.attempt}:{len(runs)}:{channel}"
            self.add([Delivery(key, channel, CatchUp(tuple(runs)))])


def _runs_in(notices: Sequence[Notice]) -> list[RunNotice]:
    groups = (each.notices if isinstance(each, CatchUp) else (each,) for each in notices)
    return [each for group in groups for each in group if isinstance(each, RunNotice)]

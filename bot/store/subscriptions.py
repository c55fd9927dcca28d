"""Subscriptions and digest schedules."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Literal

from bot.model.schedule import Schedule
from bot.model.subscription import Filters, Subscription
from bot.store.database import Store, reads, writes


class SubscriptionStore(Store):
    @reads
    def subscriptions(self, channel: str | None = None) -> list[Subscription]:
        sql = """
            SELECT channel, repo, triggers, filters, mentions, repo_id, since, from_settings, id
            FROM subscriptions WHERE channel = coalesce(?, channel) ORDER BY id
        """
        return [
            Subscription(
                channel=row[0],
                repo=row[1],
                on=tuple(json.loads(row[2])),
                filters=Filters(**{key: tuple(globs) for key, globs in json.loads(row[3]).items()}),
                mentions=tuple(json.loads(row[4])),
                repo_id=row[5],
                since=row[6],
                from_settings=bool(row[7]),
                id=row[8],
            )
            for row in self.db.execute(sql, [channel])
        ]

    @reads
    def schedules(self, channel: str | None = None) -> list[Schedule]:
        sql = "SELECT * FROM schedules WHERE channel = coalesce(?, channel) ORDER BY id"
        rows = list(self.db.query(sql, [channel]))
        for row in rows:
            row.update(
                repos=tuple(json.loads(row["repos"])), from_settings=row["from_settings"] > 0
            )
        return [Schedule(**row) for row in rows]

    @writes
    def subscribe(self, subscriptions: Iterable[Subscription]) -> list[int]:
        """Add subscriptions and return their ids. One that exists already keeps its own."""
        return [self._subscribe(each, each.since) for each in subscriptions]

    @writes
    def schedule(self, schedule: Schedule) -> int:
        return self._schedule(schedule, schedule.since)

    @writes
    def bind(self, repo: str, repo_id: int) -> None:
        """Tie subscriptions that have only a name to the repository that has it now."""
        sql = "UPDATE subscriptions SET repo_id = ? WHERE repo = ? AND repo_id IS NULL"
        self.db.execute(sql, [repo_id, repo])

    @writes
    def unbind(self, repo_id: int) -> None:
        """Go by the name again, in case a deleted repository is made anew."""
        self.db.execute("UPDATE subscriptions SET repo_id = NULL WHERE repo_id = ?", [repo_id])

    @writes
    def remove(self, table: Literal["subscriptions", "schedules"], ids: Iterable[int]) -> None:
        self.db.conn.executemany(f"DELETE FROM {table} WHERE id = ?", [(each,) for each in ids])
        self._drop_unwanted_deliveries()

    @writes
    def adopt_settings(
        self, subscriptions: Iterable[Subscription], schedules: Iterable[Schedule], now: int
    ) -> None:
        """Make the rows from the settings file match it. Unchanged ones keep their progress."""
        kept = {
            "subscriptions": [self._subscribe(each, now) for each in subscriptions],
            "schedules": [self._schedule(each, now) for each in schedules],
        }
        for table, ids in kept.items():
            others = "id NOT IN (SELECT value FROM json_each(?))"
            self.db.execute(
                f"DELETE FROM {table} WHERE from_settings AND {others}", [json.dumps(ids)]
            )
        self._drop_unwanted_deliveries()

    def _subscribe(self, each: Subscription, since: int) -> int:
        lists = map(json.dumps, (each.on, asdict(each.filters), each.mentions))
        sql = """
            INSERT INTO subscriptions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET repo_id = coalesce(excluded.repo_id, repo_id) RETURNING id
        """
        values = [each.channel, each.repo, *lists, each.from_settings, each.repo_id, since]
        return int(self.db.execute(sql, values).fetchall()[0][0])

    def _schedule(self, each: Schedule, since: int) -> int:
        sql = """
            INSERT INTO schedules VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)
            ON CONFLICT DO UPDATE SET since = since RETURNING id
        """
        when = each.at, each.tz, each.every
        values = [each.channel, json.dumps(each.repos), *when, each.from_settings, since]
        return int(self.db.execute(sql, values).fetchall()[0][0])

    def _drop_unwanted_deliveries(self) -> None:
        self.db.execute(
            """
            UPDATE deliveries SET state = 'dropped' WHERE state = 'pending' AND CASE
                WHEN json_extract(notice, '$.kind') = 'digest'
                THEN channel NOT IN (SELECT channel FROM schedules)
                ELSE channel NOT IN (
                    SELECT channel FROM subscriptions
                    WHERE coalesce(repo_id = json_extract(notice, '$.repo_id'), TRUE)
                )
            END
            """
        )
        owed = "SELECT channel FROM deliveries WHERE state = 'pending'"
        self.db.execute(f"DELETE FROM pauses WHERE channel NOT IN ({owed})")

"""Leader election and node liveness, using PostgreSQL advisory locks."""

import logging
import time
import uuid
from collections.abc import Iterable

from bot.store.state.locks import Locks, LocksLost

logger = logging.getLogger(__name__)

_RELOCK_GRACE_SECONDS = 5
"""Seconds that a node gets to take its lock again, as all have to when PostgreSQL restarts."""


class NodeLockLost(Exception):
    """This node has lost its lock since the work began, so another may have taken that over."""


class Node:
    """One process in the cluster. Without `locks`, it is the only node and always the leader."""

    def __init__(self, name: str, locks: Locks | None, *, may_lead: bool) -> None:
        # A new id at each start keeps two processes that were given one name apart.
        self.id = f"{name}-{uuid.uuid4().hex[:8]}" if locks else "serve"
        self.term: int | None = None
        """How many times this node has taken its lock, or None while it does not hold it."""
        self.is_leader = self.is_retired = False
        self._locks = locks
        self._may_lead = may_lead
        self._term_count = 0
        self._free_since: dict[str, float] = {}

    async def step(self) -> None:
        """Take or keep this node's lock, and the leader's if that is free."""
        try:
            await self._keep_locks()
        except LocksLost:
            self._on_lock_lost()

    async def confirm_lock(self, term: int | None) -> None:
        """Raise NodeLockLost unless this node has held its lock since `term` began.

        This asks the database, because a process that was suspended may have outdated state.
        """
        try:
            if self._locks and self.term:
                await self._locks.check_connection()
        except LocksLost:
            self._on_lock_lost()
        if not self.term or self.term != term:
            raise NodeLockLost

    def retire(self) -> None:
        """Stop starting work, but keep the lock until the work in progress has ended."""
        self.term = None
        self.is_leader = False
        self.is_retired = True

    async def find_dead(self, ids: Iterable[str]) -> list[str]:
        """Return the ids of the nodes whose locks have been free for the whole grace period."""
        if not self._locks:
            return []
        try:
            free = [
                node_id
                for node_id in ids
                if node_id != self.id and await self._locks.is_free(node_id)
            ]
        except LocksLost:
            self._on_lock_lost()
            return []
        now = time.monotonic()
        self._free_since = {node_id: self._free_since.get(node_id, now) for node_id in free}
        return [
            node_id
            for node_id, since in self._free_since.items()
            if now >= since + _RELOCK_GRACE_SECONDS
        ]

    async def _keep_locks(self) -> None:
        locks = self._locks
        if self.is_retired:
            return
        if not self.term and (not locks or await locks.try_acquire(self.id)):
            self._term_count += 1
            self.term = self._term_count
        elif locks:
            await locks.check_connection()
        if self.term and self._may_lead and not self.is_leader:
            self.is_leader = not locks or await locks.try_acquire("leader")
            if self.is_leader and locks:
                logger.info("Leading as %s", self.id)

    def _on_lock_lost(self) -> None:
        if self.term:
            logger.warning("Lost this node's lock; waiting for PostgreSQL")
        self.term = None
        self.is_leader = False
        self._free_since = {}

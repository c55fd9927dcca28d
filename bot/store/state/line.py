"""What a channel is owed: the order to take it in, and what is folded or muted."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, select

from bot.model.messages import (
    CatchUp,
    CommitNotice,
    DigestNotice,
    Message,
    RunNotice,
    Subject,
    notices_in,
    sources_of,
)
from bot.model.mutes import Mute
from bot.store.state import pacing
from bot.store.state.incidents import leave
from bot.store.state.mutes import in_force
from bot.store.state.owed import Ending, add, close, delete, owed
from bot.store.state.tables import pauses

BACKLOG = 30
"""More runs than this, waiting for one channel, become one message."""


class Line(NamedTuple):
    heads: list[Message]
    """Those that wait for no other, in the order to take them in. `due_at` has every wait."""
    untidy: bool = False
    """Whether some are to be muted or folded first."""

    def due(self, now: float) -> list[Message]:
        return [each for each in self.heads if each.due_at <= now]

    @property
    def due_at(self) -> float | None:
        return min((each.due_at for each in self.heads), default=None)


def line_of(db: Connection, channel: str) -> Line:
    if not (waiting := owed(db, channel)):
        return Line([])
    mutes = in_force(db, channel)
    quiet_until = max((each.until for each in mutes if not each.workflow_id), default=0)
    posts = [each for each in waiting if not each.posted_id]
    unposted, heads, taken = (
        {each.key for each in posts},
        list[tuple[float, Message]](),
        set[object](),
    )
    for each in posts:
        if taken.isdisjoint(each.subject.topics) and each.parent not in unposted:
            # The next digest would not take in what this one covers, so it waits.
            heads.append((quiet_until if isinstance(each.subject, DigestNotice) else 0, each))
        taken |= each.subject.topics
    if edits := sorted((each for each in waiting if each.posted_id), key=lambda each: each.due_at):
        open_at = pacing.open_at(db, channel)
        heads += ((open_at, each) for each in edits)
    paused_until = db.scalar(select(pauses.c.retry_at).filter_by(channel=channel)) or 0
    timed = [replace(each, due_at=max(at, each.due_at, paused_until)) for at, each in heads]
    # Folding rewrites the whole catch-up, so it waits until the channel is tried again.
    needs_folding = paused_until <= time.time() and _backlog(waiting)
    return Line(timed, bool(_muted(waiting, mutes) or needs_folding))


def tidy(db: Connection, channel: str) -> None:
    """Pass over what is muted, and fold a backlog into one catch-up."""
    _pass_over(db, _muted(owed(db, channel), in_force(db, channel)), "muted")
    if not (backlog := _backlog(owed(db, channel))):
        return
    _pass_over(db, backlog, "folded")
    # The new catch-up repeats every run of the earlier ones, so keeping those would be quadratic.
    delete(db, [message.key for message in backlog if isinstance(message.subject, CatchUp)])
    runs = _runs_in(backlog)
    last = runs[-1]
    key = f"catch-up:{last.repo_id}:{last.run_id}:{last.attempt}:{len(runs)}:{channel}"
    add(db, [Message(key, channel, CatchUp(tuple(runs)))])


def _pass_over(db: Connection, messages: Sequence[Message], ending: Ending) -> None:
    close(db, [each.key for each in messages], ending)
    for each in messages:
        if isinstance(each.subject, RunNotice) and each.subject.turn == "fixed":
            leave(db, each, each.subject)


def _muted(waiting: Sequence[Message], mutes: Sequence[Mute]) -> list[Message]:
    def silenced(subject: Subject) -> bool:
        sources = sources_of(subject)
        return bool(sources) and all(any(m.covers(*each) for m in mutes) for each in sources)

    return [each for each in waiting if mutes and _is_fresh(each) and silenced(each.subject)]


def _backlog(waiting: Sequence[Message]) -> list[Message]:
    """Take in the messages that might say nothing too, or they would trail the catch-up."""
    foldable = [each for each in waiting if _is_fresh(each) and _has_ended(each.subject)]
    telling = [each for each in foldable if _runs_in([each])]
    # However many workflows a commit has, it is one message.
    size = sum(len(m.subject.notices) if isinstance(m.subject, CatchUp) else 1 for m in telling)
    if len(telling) < 2 or size <= BACKLOG:
        return []
    keys = {each.key for each in foldable}
    return [each for each in waiting if each.key in keys or each.parent in keys]


def _is_fresh(message: Message) -> bool:
    return not (message.unsure or message.posted_id)


def _has_ended(subject: Subject) -> bool:
    if isinstance(subject, CommitNotice):
        return all(each.over for each in subject.runs)
    return isinstance(subject, RunNotice | CatchUp)


def _runs_in(backlog: Sequence[Message]) -> list[RunNotice]:
    runs: dict[tuple[int, int], RunNotice] = {}
    for notice in (n for each in backlog for n in notices_in(each.subject) if n.wanted):
        known = runs.get(which := (notice.run_id, notice.attempt), notice)
        runs[which] = replace(known, turn=known.turn or notice.turn)
    return list(runs.values())

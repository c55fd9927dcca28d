"""Keeps message edits within the platforms' rate limits, across channels and nodes."""

from sqlalchemy import Connection, func, select

from bot.model.caller import platform_of
from bot.store.state.outbox import PENDING
from bot.store.state.statements import upsert
from bot.store.state.tables import edit_limits, messages

_EDIT_INTERVAL_SECONDS = 1.5
"""Slack takes 50 edits a minute in a workspace, and Discord about 5 in 5 seconds in a channel."""
_BURST_SECONDS = {"slack": 6, "discord": 1.5}
"""Up to this much idle time is saved and can be spent on a burst of edits."""


def next_edit_at(db: Connection, channel: str) -> float:
    """Return the earliest time at which a channel's next edit may be sent."""
    return db.scalar(select(edit_limits.c.open_at).filter_by(scope=_limit_scope(channel))) or 0


def try_reserve_edit(db: Connection, channel: str, now: float) -> bool:
    """Reserve the channel's next edit, or return False if its rate limit allows none yet."""
    allowed_at = next_edit_at(db, channel)
    if allowed_at <= now:
        burst_seconds = _BURST_SECONDS.get(platform_of(channel), 0)
        delay_edits(db, channel, max(allowed_at, now - burst_seconds) + _EDIT_INTERVAL_SECONDS)
    return allowed_at <= now


def delay_edits(db: Connection, channel: str, until: float) -> None:
    upsert(db, edit_limits, scope=_limit_scope(channel), open_at=until)


def edit_round_seconds(db: Connection, channel: str) -> float:
    """Return the seconds needed to send every pending edit that shares a channel's rate limit."""
    sharing = (
        messages.c.channel.startswith(_limit_scope(channel)),
        messages.c.posted_id.is_not(None),
    )
    return (
        db.execute(select(func.count()).where(PENDING, *sharing)).scalar_one()
        * _EDIT_INTERVAL_SECONDS
    )


def _limit_scope(channel: str) -> str:
    return "slack" if platform_of(channel) == "slack" else channel

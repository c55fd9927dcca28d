"""Gathering the infrastructure's failures in a channel into one message."""

from msgspec.structs import replace
from sqlalchemy import Connection, select

from bot.model.durations import DAY, HOUR, MINUTE
from bot.model.messages import Incident, IncidentFailure, Message, RunNotice
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import close_messages, enqueue, requeue, serialize_subject, to_message
from bot.store.state.tables import messages

_JOIN_WINDOW_SECONDS = 10 * MINUTE
"""After its latest hit."""
_MAX_INCIDENT_SECONDS = 6 * HOUR
"""Edits notify nobody, so trouble that goes on is told anew."""
_LOOKBACK_SECONDS = 4 * DAY


class IncidentStore(Store):
    @writes
    def add_failure(self, db: Connection, message: Message, hit: IncidentFailure) -> bool:
        """Add a failure to its channel's incident, and tell whether that now speaks for it."""
        at = hit.notice.finished_at
        for key, incident in _recent_incidents(db, message.channel, at):
            latest = max(failure.notice.finished_at for failure in incident.failures)
            earlier = _open_failure(incident, hit.notice)
            near = incident.began - _JOIN_WINDOW_SECONDS <= at <= latest + _JOIN_WINDOW_SECONDS
            if (
                near or (earlier and _is_announced(incident))
            ) and at <= incident.began + _MAX_INCIDENT_SECONDS:
                # The reply at a run's first failed job cannot know yet that the run will break.
                if earlier and earlier.notice.transition:
                    hit = replace(
                        hit, notice=replace(hit.notice, transition=earlier.notice.transition)
                    )
                return _save(db, key, _with_failure(incident, hit), message, self.clock())
        # It lies unposted until a second workflow is hit.
        key = f"incident:{message.key}"
        enqueue(db, [Message(key, message.channel, Incident(at, (hit,)))], self.clock())
        close_messages(db, [key], "folded")
        return False

    @reads
    def covers_series(self, db: Connection, channel: str, notice: RunNotice) -> bool:
        """Tell whether an incident has been speaking for a run's series."""
        found = _recent_incidents(db, channel, notice.finished_at)
        return any(
            _is_announced(incident) and _open_failure(incident, notice) for _, incident in found
        )

    @writes
    def resolve_series(self, db: Connection, message: Message, notice: RunNotice) -> bool:
        return resolve_series(db, message, notice, self.clock())


def resolve_series(db: Connection, message: Message, notice: RunNotice, now: float) -> bool:
    """Note a pass or a real failure, and tell whether an incident speaks for it."""
    passed, spoken_for = notice.outcome == "passed", False
    for key, incident in _recent_incidents(db, message.channel, notice.finished_at):
        if hit := _open_failure(incident, notice):
            after = _with_failure(incident, replace(hit, ending="recovered" if passed else "broke"))
            # A workflow that was red before the incident has had a real fix.
            covered = passed and hit.notice.transition == "broke" and "all" not in notice.on
            spoken_for |= _save(db, key, after, message if covered else None, now)
    return spoken_for


def _recent_incidents(db: Connection, channel: str, at: int) -> list[tuple[str, Incident]]:
    """List a channel's recent ones, the latest first, less those that could not be posted."""
    # Unlike LIKE, a range of letters uses the keys' index on either database.
    own = (
        messages.c.key.between("incident", "incidenu"),
        messages.c.created_at > at - _LOOKBACK_SECONDS,
    )
    rows = db.execute(select(messages).where(*own).filter_by(channel=channel)).mappings()
    kept = (r for r in rows if r["posted_id"] or r["state"] != "dropped")
    found = map(to_message, sorted(kept, key=lambda row: -row["id"]))
    return [
        (message.key, message.subject) for message in found if isinstance(message.subject, Incident)
    ]


def _open_failure(incident: Incident, notice: RunNotice) -> IncidentFailure | None:
    own = (failure for failure in incident.failures if failure.notice.series == notice.series)
    return next((failure for failure in own if not failure.ending), None)


def _with_failure(incident: Incident, hit: IncidentFailure) -> Incident:
    hits = {failure.notice.series: failure for failure in (*incident.failures, hit)}
    return Incident(min(incident.began, hit.notice.finished_at), tuple(hits.values()))


def _is_announced(incident: Incident) -> bool:
    return len({failure.notice.workflow_id for failure in incident.failures}) > 1


def _save(
    db: Connection, key: str, incident: Incident, instead_of: Message | None, now: float
) -> bool:
    """Store an incident, and tell whether it took a message's place."""
    db.execute(messages.update().filter_by(key=key).values(subject=serialize_subject(incident)))
    if not _is_announced(incident):
        return False
    requeue(db, key, incident, now)
    close_messages(db, [instead_of.key] if instead_of else [], "folded")
    return bool(instead_of)

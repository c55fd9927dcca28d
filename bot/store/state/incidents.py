"""Merges a channel's infrastructure failures, or failures with one signature, into an incident."""

from msgspec.structs import replace
from sqlalchemy import Connection, select

from bot.model.durations import DAY, HOUR, MINUTE
from bot.model.messages import Incident, IncidentFailure, Message, RunNotice
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import close_messages, enqueue, requeue, serialize_subject, to_message
from bot.store.state.tables import messages

MIN_SHARING_REPOS = 3
"""The same failure in this many repositories is an incident, whatever its diagnosis."""
JOIN_WINDOW_SECONDS = 10 * MINUTE
"""A failure joins an incident if it is this close in time to the incident's other failures."""
_MAX_INCIDENT_SECONDS = 6 * HOUR
"""An outage that lasts longer than this gets a new message, because edits notify nobody."""
_LOOKBACK_SECONDS = 4 * DAY


class IncidentStore(Store):
    @writes
    def add_failure(self, db: Connection, message: Message, failure: IncidentFailure) -> bool:
        """Add a failure to its channel's incident, and return whether that replaces `message`."""
        at = failure.notice.finished_at
        incidents = _recent_incidents(db, message.channel, at)
        if failure.signature:
            others = [
                (key, other) for key, other in incidents if other.signature != failure.signature
            ]
            _end_series(db, others, message, failure.notice, self.clock())
        for key, incident in incidents:
            if incident.signature != failure.signature:
                continue
            if _has_ended(incident, failure.notice):
                # A late diagnosis must not reopen a series that has recovered since.
                return False
            latest = max(failure.notice.finished_at for failure in incident.failures)
            earlier = _open_failure(incident, failure.notice)
            in_window = incident.began - JOIN_WINDOW_SECONDS <= at <= latest + JOIN_WINDOW_SECONDS
            continues_series = earlier and _is_announced(incident)
            if (in_window or continues_series) and at <= incident.began + _MAX_INCIDENT_SECONDS:
                # The reply for a run's first failed job has no transition yet, so keep the one that
                # is already recorded.
                if earlier and earlier.notice.transition:
                    failure = replace(
                        failure,
                        notice=replace(failure.notice, transition=earlier.notice.transition),
                    )
                joined = _with_failure(incident, failure)
                if not _is_announced(incident):
                    joined = _within_window(joined)
                return _save(db, key, joined, message, self.clock())
        # An incident is not posted until enough other workflows have failed.
        key = f"incident:{message.key}"
        enqueue(db, [Message(key, message.channel, Incident(at, (failure,)))], self.clock())
        close_messages(db, [key], "folded")
        return False

    @reads
    def covering_series(self, db: Connection, channel: str, notice: RunNotice) -> Incident | None:
        """Find the announced incident that has an open failure in the run's series."""
        for _, incident in _recent_incidents(db, channel, notice.finished_at):
            if _is_announced(incident) and _open_failure(incident, notice):
                return incident
        return None

    @writes
    def resolve_series(self, db: Connection, message: Message, notice: RunNotice) -> bool:
        return resolve_series(db, message, notice, self.clock())


def resolve_series(db: Connection, message: Message, notice: RunNotice, now: float) -> bool:
    """Record a series' pass or real failure, and return whether an incident replaces `message`."""
    incidents = _recent_incidents(db, message.channel, notice.finished_at)
    return _end_series(db, incidents, message, notice, now)


def _end_series(
    db: Connection,
    incidents: list[tuple[str, Incident]],
    message: Message,
    notice: RunNotice,
    now: float,
) -> bool:
    passed = notice.outcome == "passed"
    replaced = False
    for key, incident in incidents:
        if failure := _open_failure(incident, notice):
            after = _with_failure(
                incident, replace(failure, ending="recovered" if passed else "broke")
            )
            # A workflow that was failing before the incident had a real fix, which gets its own
            # message.
            covered = passed and failure.notice.transition == "broke" and "all" not in notice.on
            replaced |= _save(db, key, after, message if covered else None, now)
    return replaced


def _recent_incidents(db: Connection, channel: str, at: int) -> list[tuple[str, Incident]]:
    """List a channel's recent incidents, newest first, except those that could not be posted."""
    # This range matches the prefix "incident". Unlike LIKE, it uses the index on both databases.
    conditions = (
        messages.c.key.between("incident", "incidenu"),
        messages.c.created_at > at - _LOOKBACK_SECONDS,
        # Most failures start an incident that is never announced, and it soon stops mattering.
        (messages.c.state != "folded") | (messages.c.created_at > at - _MAX_INCIDENT_SECONDS),
    )
    rows = db.execute(select(messages).where(*conditions).filter_by(channel=channel)).mappings()
    usable = (row for row in rows if row["posted_id"] or row["state"] != "dropped")
    candidates = map(to_message, sorted(usable, key=lambda row: -row["id"]))
    return [
        (message.key, message.subject)
        for message in candidates
        if isinstance(message.subject, Incident)
    ]


def _open_failure(incident: Incident, notice: RunNotice) -> IncidentFailure | None:
    for failure in incident.failures:
        if failure.notice.series == notice.series and not failure.ending:
            return failure
    return None


def _with_failure(incident: Incident, failure: IncidentFailure) -> Incident:
    by_series = {item.notice.series: item for item in (*incident.failures, failure)}
    return Incident(min(incident.began, failure.notice.finished_at), tuple(by_series.values()))


def _has_ended(incident: Incident, notice: RunNotice) -> bool:
    return any(
        failure.ending and failure.notice.diagnosis_key == notice.diagnosis_key
        for failure in incident.failures
    )


def _within_window(incident: Incident) -> Incident:
    """Drop the failures that are too long before the latest one to count with it."""
    start = max(failure.notice.finished_at for failure in incident.failures) - JOIN_WINDOW_SECONDS
    recent = tuple(failure for failure in incident.failures if failure.notice.finished_at >= start)
    return Incident(min(failure.notice.finished_at for failure in recent), recent)


def _is_announced(incident: Incident) -> bool:
    if incident.signature:
        return len({failure.notice.repo_id for failure in incident.failures}) >= MIN_SHARING_REPOS
    return len({failure.notice.workflow_id for failure in incident.failures}) > 1


def _save(
    db: Connection, key: str, incident: Incident, instead_of: Message | None, now: float
) -> bool:
    """Save an incident, and return whether it replaced the message `instead_of`."""
    db.execute(messages.update().filter_by(key=key).values(subject=serialize_subject(incident)))
    if not _is_announced(incident):
        return False
    requeue(db, key, incident, now)
    if not instead_of or instead_of.posted_id:
        return False
    close_messages(db, [instead_of.key], "folded")
    return True

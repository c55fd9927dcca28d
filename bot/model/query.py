"""A search for runs, which both GitHub and the cache can answer."""

from msgspec import Struct
from msgspec.structs import replace

from bot.model.events import comparable_events
from bot.model.run import Run


class RunQuery(Struct, frozen=True):
    """A filter for runs. Every field that is set must match, and results come newest first."""

    workflow_id: int | None = None
    branch: str | None = None
    event: str | None = None
    head_repo_id: int | None = None
    sha: str | None = None
    number: int | None = None
    conclusions: tuple[str, ...] = ()
    excluded_events: tuple[str, ...] = ()
    """Glob patterns for the events to leave out."""
    before: tuple[int, int] | None = None
    """Only runs whose `Run.sort_key` is lower than this value match."""

    run_id: int | None = None
    ref_family: str | None = None
    actor: str | None = None
    statuses: tuple[str, ...] = ()
    events: tuple[str, ...] = ()

    @classmethod
    def series_of(cls, run: Run, before: tuple[int, int] | None = None) -> "RunQuery":
        series = cls(**run.series._asdict(), before=before)
        if series.branch == run.branch:
            return series
        return replace(series, branch=None, ref_family=series.branch)

    def comparable_with(self, run: Run) -> "RunQuery":
        """Narrow the search to the events whose runs do the same kind of work as `run`."""
        events = comparable_events(run.event)
        # GitHub's lists can filter by one event, but not by several.
        return replace(self, event=events[0] if len(events) == 1 else None, events=events)

    @property
    def api_filters(self) -> "RunQuery":
        """The part of this query that GitHub's API can apply as filters."""
        has_one_status = len(self.conclusions) + len(self.statuses) == 1
        return RunQuery(
            self.workflow_id,
            self.branch,
            self.event,
            sha=self.sha,
            conclusions=self.conclusions if has_one_status else (),
            before=(self.before[0] + 1, 0) if self.before else None,
            actor=self.actor,
            statuses=self.statuses if has_one_status else (),
        )

"""What one watch has to tell: the first failed job, and then the end."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct, field

from bot.app import App
from bot.features.runs.load_current import latest_per_workflow, load_newest_runs
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.watches.commit_status import (
    attempt_of,
    first_failure,
    has_failed,
    is_insignificant_run,
)
from bot.features.watches.load_watched import load_watched_runs
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.errors import NotFound
from bot.model.messages import Message
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.watches import Attempt, Stage, Watch, WatchNotice

PUSH_GRACE_SECONDS = 10
"""Seconds in which a push can still gain workflows, though its first have ended."""
_MAX_RUNS_PER_COMMIT = 100
_PUSH_EVENTS = ("push", "pull_request", "pull_request_target")


class _WatchUpdate(Struct):
    watch: Watch
    reported: Mapping[Attempt, Stage]
    now: int
    stages: dict[Attempt, Stage] = field(default_factory=dict)
    notices: list[WatchNotice] = field(default_factory=list)

    @property
    def open_run_ids(self) -> set[int]:
        return {run_id for (run_id, _), stage in self.reported.items() if stage != "ended"}

    def unreported(self, runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if self.reported.get(attempt_of(run)) != "ended"]

    async def add_commit_runs(self, history: History, repo: Repo, runs: Sequence[Run]) -> bool:
        """Take in one commit's runs, and tell whether they have all ended."""
        if not self.unreported(runs):
            return True
        runs = await with_cancel_reasons(history, repo, runs)
        untold, going = self.unreported(runs), any(not run.is_final for run in runs)
        if not going and len(untold) < len(runs):
            listed = await history.cached_runs(
                repo, RunQuery(sha=runs[0].sha), _MAX_RUNS_PER_COMMIT
            )
            others = await with_cancel_reasons(history, repo, listed)
            if all(is_insignificant_run(run, others) for run in untold):
                self.stages |= dict.fromkeys(map(attempt_of, untold), "ended")
                return True
        if not going and (
            self.watch.target.run_id or runs[0].created_at + PUSH_GRACE_SECONDS <= self.now
        ):
            self._record_end(runs)
            return True
        for run in untold:
            stage: Stage = "failed" if going and first_failure([run]) else "running"
            if self.reported.get(attempt_of(run)) not in (stage, "failed"):
                self.stages[attempt_of(run)] = stage
        heard = any(self.reported.get(attempt_of(run)) == "failed" for run in untold)
        if going and not heard and (first := first_failure(untold)):
            run, job = first
            attempts, job_id = (attempt_of(run),), job.id if job else None
            self.notices.append(
                WatchNotice(self.watch, "failed", self.now, run.repo_id, attempts, job_id)
            )
        return False

    def _record_end(self, runs: Sequence[Run]) -> None:
        attempts = tuple(map(attempt_of, runs))
        self.stages |= dict.fromkeys(attempts, "ended")
        # The push that took over has its own messages.
        follows = self.watch.target.pr or self.watch.target.actor
        superseded = follows and any(run.cancelled_as == "superseded" for run in runs)
        if not superseded or any(map(has_failed, runs)):
            self.notices.append(
                WatchNotice(self.watch, "ended", self.now, runs[0].repo_id, attempts)
            )


async def check_watch(app: App, history: History, repo: Repo, watch: Watch, now: int) -> None:
    news = _WatchUpdate(watch, await app.state.watches.stages(watch, repo.id), now)
    if watch.target.actor:
        over = False
        for runs in await _actor_pushes(history, repo, news):
            await news.add_commit_runs(history, repo, runs)
    else:
        over = await _check_target(history, repo, news)
    if news.stages or over:
        owed = list(map(message_for, news.notices))
        await app.state.watches.record(watch, repo.id, news.stages, owed, finished=over)


def message_for(notice: WatchNotice) -> Message:
    """Key it by what it says, so that two of a person's watches do not say it twice."""
    watch = notice.watch
    said = (notice.repo_id, notice.attempts) if notice.attempts else (watch.id, watch.since)
    digest = hashlib.sha256(repr((watch.channel, said)).encode()).hexdigest()[:16]
    return Message(f"watch:{notice.event}:{digest}:{watch.direct}", watch.direct, notice)


async def _check_target(history: History, repo: Repo, news: _WatchUpdate) -> bool:
    """Look at a run, a commit or a pull request, and tell whether the watch is over."""
    target = news.watch.target
    try:
        found = await load_watched_runs(history, repo, target)
    except NotFound:
        news.notices.append(WatchNotice(news.watch, "deleted", news.now, repo.id))
        return True
    take = partial(news.add_commit_runs, history, repo)
    if not target.pr:
        return bool(found.runs) and await take(found.runs)
    # What was running when it closed, or when a newer push came, is seen to its end.
    latest = [run for run in found.runs if attempt_of(run) in news.reported or not found.closed]
    earlier = await _earlier_pushes(history, repo, news, found.runs)
    return all([await take(runs) for runs in (*earlier, latest)]) and found.closed


async def _earlier_pushes(
    history: History, repo: Repo, news: _WatchUpdate, latest: Sequence[Run]
) -> list[list[Run]]:
    commits = defaultdict[str, list[Run]](list)
    if followed := news.open_run_ids - {run.id for run in latest}:
        for run in await load_newest_runs(history, repo, followed):
            if run.id in followed and all(run.sha != each.sha for each in latest):
                commits[run.sha].append(run)
    return [await history.with_jobs(repo, latest_per_workflow(runs)) for runs in commits.values()]


async def _actor_pushes(history: History, repo: Repo, news: _WatchUpdate) -> list[list[Run]]:
    """List the runs of each of a person's commits that has something left to tell."""
    watch, commits = news.watch, defaultdict[str, list[Run]](list)
    for run in await load_newest_runs(history, repo, news.open_run_ids):
        if run.actor.lower() == watch.target.actor and run.event in _PUSH_EVENTS:
            commits[run.sha].append(run)

    def is_news(run: Run) -> bool:
        # `updated_at` can move long after a run has ended, and some runs stay queued for a year.
        lately = (run.started_at or run.created_at) > watch.since - DAY
        since_then = lately and (not run.is_final or run.updated_at >= watch.since)
        return since_then or attempt_of(run) in news.reported

    return [
        await history.with_jobs(repo, runs)
        for runs in map(latest_per_workflow, commits.values())
        if any(map(is_news, news.unreported(runs)))
    ]

"""Decides which messages a watch needs: one for the first failed job, and one at the end."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from bot.app import App
from bot.features.runs.load_current import RUNS_PER_PAGE, latest_per_workflow, load_newest_runs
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
"""A push can still start workflows for this long, even if its first runs have ended."""
_MAX_RUNS_PER_COMMIT = 100
_PUSH_EVENTS = ("push", "pull_request", "pull_request_target")


class _WatchUpdate(Struct):
    watch: Watch
    reported: Mapping[Attempt, Stage]
    """The stage of each attempt as of the previous check."""
    now: int
    stages: dict[Attempt, Stage] = field(default_factory=dict)
    """The stages that have changed in this check."""
    notices: list[WatchNotice] = field(default_factory=list)

    @property
    def open_run_ids(self) -> set[int]:
        return {run_id for (run_id, _), stage in self.reported.items() if stage != "ended"}

    def unreported(self, runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if self.reported.get(attempt_of(run)) != "ended"]

    async def add_commit_runs(self, history: History, repo: Repo, runs: Sequence[Run]) -> bool:
        """Record the stages and notices for a commit's runs, and return whether all have ended."""
        if not self.unreported(runs):
            return True
        runs = await with_cancel_reasons(history, repo, runs)
        unreported = self.unreported(runs)
        any_unfinished = any(not run.is_final for run in runs)
        if not any_unfinished and len(unreported) < len(runs):
            listed = await history.cached_runs(
                repo, RunQuery(sha=runs[0].sha), _MAX_RUNS_PER_COMMIT
            )
            others = await with_cancel_reasons(history, repo, listed)
            if all(is_insignificant_run(run, others) for run in unreported):
                self.stages |= dict.fromkeys(map(attempt_of, unreported), "ended")
                return True
        if not any_unfinished and (
            self.watch.target.run_id or runs[0].created_at + PUSH_GRACE_SECONDS <= self.now
        ):
            self._record_end(runs)
            return True
        for run in unreported:
            stage: Stage = "failed" if any_unfinished and first_failure([run]) else "running"
            if self.reported.get(attempt_of(run)) not in (stage, "failed"):
                self.stages[attempt_of(run)] = stage
        failure_reported = any(self.reported.get(attempt_of(run)) == "failed" for run in unreported)
        if any_unfinished and not failure_reported and (first := first_failure(unreported)):
            run, job = first
            attempts = (attempt_of(run),)
            job_id = job.id if job else None
            self.notices.append(
                WatchNotice(self.watch, "failed", self.now, run.repo_id, attempts, job_id)
            )
        return False

    async def add_ejections(self, history: History, repo: Repo) -> None:
        """Record a notice for each failure of the watched pull request in the merge queue."""
        target = self.watch.target
        query = RunQuery(target.workflow_id, event="merge_group")
        # Loading the pull request's runs has cached the repository's newest runs.
        ended = [
            run
            for run in self.unreported(await history.cached_runs(repo, query, RUNS_PER_PAGE))
            if run.queued_pr == target.pr and run.is_final and run.updated_at >= self.watch.since
        ]
        for run in await with_cancel_reasons(history, repo, ended):
            self.stages[attempt_of(run)] = "ended"
            if has_failed(run):
                attempts = (attempt_of(run),)
                self.notices.append(WatchNotice(self.watch, "ejected", self.now, repo.id, attempts))

    def _record_end(self, runs: Sequence[Run]) -> None:
        attempts = tuple(map(attempt_of, runs))
        self.stages |= dict.fromkeys(attempts, "ended")
        # The push that took over has its own messages.
        follows = self.watch.target.pr or self.watch.target.actor
        superseded = follows and any(run.cancelled_as == "superseded" for run in runs)
        if not superseded or any(map(has_failed, runs)):
            without_failure = tuple(attempt_of(run) for run in runs if not first_failure([run]))
            notice = WatchNotice(self.watch, "ended", self.now, runs[0].repo_id, attempts)
            self.notices.append(replace(notice, without_failure=without_failure))


async def check_watch(app: App, history: History, repo: Repo, watch: Watch, now: int) -> None:
    """Check a watch's runs in one repository, and enqueue the messages that are due."""
    update = _WatchUpdate(watch, await app.state.watches.stages(watch, repo.id), now)
    if watch.target.actor:
        finished = False
        for runs in await _actor_pushes(history, repo, update):
            await update.add_commit_runs(history, repo, runs)
    else:
        finished = await _check_target(history, repo, update)
    if update.stages or finished:
        messages = list(map(message_for, update.notices))
        await app.state.watches.record(watch, repo.id, update.stages, messages, finished=finished)


def message_for(notice: WatchNotice) -> Message:
    """Build a notice's message, keyed by content so that overlapping watches send it once."""
    watch = notice.watch
    content = (notice.repo_id, notice.attempts) if notice.attempts else (watch.id, watch.since)
    digest = hashlib.sha256(repr((watch.channel, content)).encode()).hexdigest()[:16]
    return Message(f"watch:{notice.event}:{digest}:{watch.direct}", watch.direct, notice)


async def _check_target(history: History, repo: Repo, update: _WatchUpdate) -> bool:
    """Check a watched run, commit or pull request, and return whether the watch has ended."""
    target = update.watch.target
    try:
        watched = await load_watched_runs(history, repo, target)
    except NotFound:
        update.notices.append(WatchNotice(update.watch, "deleted", update.now, repo.id))
        return True
    add_runs = partial(update.add_commit_runs, history, repo)
    if not target.pr:
        return bool(watched.runs) and await add_runs(watched.runs)
    await update.add_ejections(history, repo)
    # A failure in the merge queue has its own notice, and a pass there needs none.
    head_runs = [run for run in watched.runs if not run.queued_pr]
    # Runs that were active when the pull request closed or got a new push are followed to the end.
    latest = [run for run in head_runs if attempt_of(run) in update.reported or not watched.closed]
    earlier = await _earlier_pushes(history, repo, update, head_runs)
    return all([await add_runs(runs) for runs in (*earlier, latest)]) and watched.closed


async def _earlier_pushes(
    history: History, repo: Repo, update: _WatchUpdate, latest: Sequence[Run]
) -> list[list[Run]]:
    commits = defaultdict[str, list[Run]](list)
    if followed := update.open_run_ids - {run.id for run in latest}:
        for run in await load_newest_runs(history, repo, followed):
            is_earlier = not run.queued_pr and all(run.sha != other.sha for other in latest)
            if run.id in followed and is_earlier:
                commits[run.sha].append(run)
    return [await history.with_jobs(repo, latest_per_workflow(runs)) for runs in commits.values()]


async def _actor_pushes(history: History, repo: Repo, update: _WatchUpdate) -> list[list[Run]]:
    """List the runs of each commit by the watched user that has unreported results."""
    watch = update.watch
    commits = defaultdict[str, list[Run]](list)
    for run in await load_newest_runs(history, repo, update.open_run_ids):
        if run.actor.lower() == watch.target.actor and run.event in _PUSH_EVENTS:
            commits[run.sha].append(run)

    def is_relevant(run: Run) -> bool:
        # `updated_at` can move long after a run has ended, and some runs stay queued for a year.
        is_recent = (run.started_at or run.created_at) > watch.since - DAY
        since_then = is_recent and (not run.is_final or run.updated_at >= watch.since)
        return since_then or attempt_of(run) in update.reported

    return [
        await history.with_jobs(repo, runs)
        for runs in map(latest_per_workflow, commits.values())
        if any(map(is_relevant, update.unreported(runs)))
    ]

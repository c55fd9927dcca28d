"""Tracks the runs of a commit for `on:commits` subscriptions.

Ingest decides which runs a message covers. A job's webhook, or a poll that replaces it, only asks
for the message to be rendered again, so the order of these events does not matter.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.app import App
from bot.features.runs.outcome import FAILED_OUTCOMES, outcome_of
from bot.github.quota import PROGRESS
from bot.model.caller import SYSTEM
from bot.model.errors import Forbidden
from bot.model.messages import CommitNotice, CommitRun, Message, commit_key
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription, subscribed_to, subscriptions_covering
from bot.notify.audience import build_notice, group_by_channel
from bot.notify.new_results import NewResults, may_match

logger = logging.getLogger(__name__)


def commit_subscriptions(
    subscriptions: Iterable[Subscription], repo_id: int, name: str
) -> list[Subscription]:
    """List the `on:commits` subscriptions that cover a repository."""
    return subscriptions_covering(subscribed_to("commits", subscriptions), repo_id, name)


async def commit_messages(
    new_results: NewResults, listed: Sequence[Run], ended: Sequence[Run]
) -> list[Message]:
    """Build a message per channel for each commit with an active or newly ended run.

    The message lists all of the commit's runs that are in `listed` or `ended`.
    """
    app, repo = new_results.app, new_results.repo
    if not (subscriptions := commit_subscriptions(new_results.subscriptions, repo.id, repo.name)):
        return []
    active = [
        run for run in listed if new_results.is_active(run) and may_match(subscriptions, repo, run)
    ]
    if not (active or ended):
        return []
    by_sha: defaultdict[str, dict[tuple[int, int], Run]] = defaultdict(dict)
    oldest_first = sorted(listed, key=lambda run: (run.sort_key, run.is_final))
    for run in (*await new_results.with_workflow_names(oldest_first), *ended):
        by_sha[run.sha][run.id, run.attempt] = run
    failing = await app.state.commits.failing_attempts(repo.id)
    messages = []
    for channel, channel_subscriptions in group_by_channel(subscriptions).items():
        announced = (
            run
            for run in ended
            if not set(channel_subscriptions).isdisjoint(new_results.audience(run))
        )
        live = {(run.id, run.attempt) for run in (*active, *announced)}
        for sha, attempts in by_sha.items():
            runs = []
            for attempt, run in attempts.items():
                matching = [
                    entry for entry in channel_subscriptions if entry.filters.allow(run, repo)
                ]
                if matching:
                    runs.append(
                        _build_commit_run(run, matching, attempt in live, attempt in failing)
                    )
            if any(run.notice.matches_trigger for run in runs):
                subject = CommitNotice(repo.id, sha, ()).merged_with(runs)
                key = commit_key(repo.id, sha, channel)
                messages.append(Message(key, channel, subject, channel_subscriptions[0].id))
    return messages


async def request_commit_edits(
    app: App, subscriptions: Sequence[Subscription], repo_id: int, shas: Iterable[str]
) -> list[str]:
    """Request edits of the commits' messages, and return the channels that now have work."""
    keys = {
        commit_key(repo_id, sha, subscription.channel)
        for sha in shas
        for subscription in subscriptions
    }
    return await app.state.commits.request_edits(keys) if keys else []


async def poll_jobs(
    app: App, subscriptions: Sequence[Subscription], repo: Repo, active: Sequence[Run]
) -> bool:
    """Poll for failed jobs in place of job webhooks, and return whether an ingest is needed."""
    store = app.state.commits
    failing = await store.failing_attempts(repo.id)
    not_yet_failing = [run for run in active if (run.id, run.attempt) not in failing]
    try:
        not_yet_failing = await app.history(SYSTEM, PROGRESS).with_jobs(repo, not_yet_failing)
    except Forbidden as error:
        logger.warning("Could not poll the jobs of %s: %s", repo.name, error)
    failed = [run for run in not_yet_failing if any(job.failed for job in run.latest_jobs)]
    for run in failed:
        await store.record_job_failure(repo.id, (run.id, run.attempt))
    return bool(
        await request_commit_edits(app, subscriptions, repo.id, {run.sha for run in active})
        or failed
    )


def _build_commit_run(
    run: Run, matching: Sequence[Subscription], live: bool, failing: bool
) -> CommitRun:
    is_failing = outcome_of(run) in FAILED_OUTCOMES if run.is_final else failing
    notice = build_notice(run, matching, matching if is_failing else ())
    return CommitRun(
        replace(notice, matches_trigger=live or (is_failing and not run.is_final)),
        run.is_final,
        is_failing,
    )

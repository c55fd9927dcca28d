"""Following the runs of a commit, for `on:commits`.

Ingest says which runs a message is about. A job's webhook, or a poll in its place, only has the
message look again, so their order does not matter.
"""

import contextlib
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
from bot.model.subscription import Subscription
from bot.notify.audience import build_notice, group_by_channel
from bot.notify.new_results import NewResults, may_match


def commit_subscriptions(
    subscriptions: Iterable[Subscription], repo_id: int, name: str
) -> list[Subscription]:
    return [
        subscription
        for subscription in subscriptions
        if "commits" in subscription.on and subscription.covers(repo_id, name)
    ]


async def commit_messages(
    news: NewResults, seen: Sequence[Run], ended: Sequence[Run]
) -> list[Message]:
    """Describe each commit that has a run going or one of `ended`, with all its runs in view."""
    app, repo = news.app, news.repo
    if not (subscriptions := commit_subscriptions(news.subscriptions, repo.id, repo.name)):
        return []
    going = [run for run in seen if news.is_active(run) and may_match(subscriptions, repo, run)]
    if not (going or ended):
        return []
    by_sha: defaultdict[str, dict[tuple[int, int], Run]] = defaultdict(dict)
    for run in (
        *await news.with_workflow_names(sorted(seen, key=lambda run: (run.sort_key, run.is_final))),
        *ended,
    ):
        by_sha[run.sha][run.id, run.attempt] = run
    failing, messages = await app.state.commits.failing_attempts(repo.id), []
    for channel, own in group_by_channel(subscriptions).items():
        told = (run for run in ended if not set(own).isdisjoint(news.audience(run)))
        live = {(run.id, run.attempt) for run in (*going, *told)}
        for sha, attempts in by_sha.items():
            runs = [
                _build_commit_run(app, run, wanting, which in live, which in failing)
                for which, run in attempts.items()
                if (
                    wanting := [
                        subscription
                        for subscription in own
                        if subscription.filters.allow(run, repo)
                    ]
                )
            ]
            if any(run.notice.matches_trigger for run in runs):
                subject = CommitNotice(repo.id, sha, ()).merged_with(runs)
                messages.append(
                    Message(commit_key(repo.id, sha, channel), channel, subject, own[0].id)
                )
    return messages


async def request_commit_edits(
    app: App, subscriptions: Sequence[Subscription], repo_id: int, shas: Iterable[str]
) -> list[str]:
    """Have commits' messages look again, and list the channels that this gives work to."""
    keys = {
        commit_key(repo_id, sha, subscription.channel)
        for sha in shas
        for subscription in subscriptions
    }
    return await app.state.commits.request_edits(keys) if keys else []


async def poll_jobs(
    app: App, subscriptions: Sequence[Subscription], repo: Repo, going: Sequence[Run]
) -> bool:
    """Find out what job webhooks would have said, and tell whether that calls for anything."""
    store = app.state.commits
    failing = await store.failing_attempts(repo.id)
    unknown = [run for run in going if (run.id, run.attempt) not in failing]
    with contextlib.suppress(Forbidden):
        unknown = await app.history(SYSTEM, PROGRESS).with_jobs(repo, unknown)
    failed = [run for run in unknown if any(job.failed for job in run.latest_jobs)]
    for run in failed:
        await store.record_job_failure(repo.id, (run.id, run.attempt))
    return bool(
        await request_commit_edits(app, subscriptions, repo.id, {run.sha for run in going})
        or failed
    )


def _build_commit_run(
    app: App, run: Run, wanting: Sequence[Subscription], live: bool, failing: bool
) -> CommitRun:
    red = outcome_of(run) in FAILED_OUTCOMES if run.is_final else failing
    notice = build_notice(run, wanting, wanting if red else (), app.settings.people)
    return CommitRun(
        replace(notice, matches_trigger=live or (red and not run.is_final)), run.is_final, red
    )

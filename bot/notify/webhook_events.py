"""What a webhook calls for. It asks GitHub nothing, since GitHub is waiting for the answer."""

from bot.app import App
from bot.github.webhooks import WebhookEvent
from bot.model.caller import SYSTEM
from bot.notify import commits
from bot.notify.watches.checks import needs_check
from bot.notify.work import Work


async def handle_webhook(app: App, event: WebhookEvent) -> Work:
    """Store what has to outlast a crash, and say what to start."""
    if event.private:
        await app.history(SYSTEM).mark_private(event.repo_id)
    if not event.attempt:
        return Work()
    repo_id, run, state = event.repo_id, event.run, app.state
    near = await state.subscriptions.candidates_for(repo_id)
    is_news, channels = False, list[str]()
    if run and run.is_final:
        covered = any(subscription.covers(repo_id, event.repo) for subscription in near)
        is_news = covered and await state.results.add_to_inbox([run])
    elif following := commits.commit_subscriptions(near, repo_id, event.repo):
        if run:
            # A re-run of an old run is on no page that ingest reads.
            await app.history(SYSTEM).cache_runs([run])
        first = event.job_failed and await state.commits.record_job_failure(repo_id, event.attempt)
        is_news = first or bool(run)
        channels = await commits.request_commit_edits(app, following, repo_id, [event.sha])
    return Work(ingest=[repo_id] * is_news, deliver=channels)


async def checks_for_webhook(app: App, event: WebhookEvent) -> Work:
    """Bring a repository's watches forward. The tick would too, so this can follow the answer."""
    if not (event.job_failed or (event.run and event.run.is_final)):
        return Work()
    near = await app.state.subscriptions.candidates_for(event.repo_id)
    covering = [
        subscription for subscription in near if subscription.covers(event.repo_id, event.repo)
    ]
    return Work(check=[event.repo_id] * await needs_check(app, event.repo_id, covering))

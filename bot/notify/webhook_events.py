"""Handles webhooks without calling GitHub, which is waiting for the response."""

from bot.app import App
from bot.github.webhooks import WebhookEvent
from bot.model.caller import SYSTEM
from bot.model.subscription import subscribed_to, subscriptions_covering
from bot.notify import commits
from bot.notify.wait_alerts import is_awaiting_approval
from bot.notify.watches.checks import needs_check
from bot.notify.work import Work


async def handle_webhook(app: App, event: WebhookEvent) -> Work:
    """Store the parts of an event that must survive a crash, and return the work to start."""
    if event.private:
        await app.history(SYSTEM).mark_private(event.repo_id)
    if not event.attempt:
        return Work()
    repo_id, run = event.repo_id, event.run
    state = app.state
    candidates = await state.subscriptions.candidates_for(repo_id)
    needs_ingest = False
    channels: list[str] = []
    if run and run.is_final:
        covered = any(subscription.covers(repo_id, event.repo) for subscription in candidates)
        covered = covered or app.settings.retries_in(event.repo)
        needs_ingest = covered and await state.results.add_to_inbox([run])
    elif subscriptions := commits.commit_subscriptions(candidates, repo_id, event.repo):
        if run:
            # A re-run of an old run is on no page that ingest reads.
            await app.history(SYSTEM).cache_runs([run])
        is_first_failure = event.job_failed and await state.commits.record_job_failure(
            repo_id, event.attempt
        )
        needs_ingest = is_first_failure or bool(run)
        channels = await commits.request_commit_edits(app, subscriptions, repo_id, [event.sha])
    return Work(ingest=[repo_id] if needs_ingest else [], deliver=channels)


async def checks_for_webhook(app: App, event: WebhookEvent) -> Work:
    """Return an early check of the repository's watches and alerts, if the event calls for one.

    The tick would run the check anyway, so this may be called after the response is sent.
    """
    if event.attempt and await is_awaiting_approval(app, event.attempt[0]):
        return Work(check=[event.repo_id])
    if not (event.awaits_review or event.job_failed or (event.run and event.run.is_final)):
        return Work()
    candidates = await app.state.subscriptions.candidates_for(event.repo_id)
    covering = subscriptions_covering(candidates, event.repo_id, event.repo)
    if event.awaits_review:
        is_needed = bool(subscribed_to("approvals", covering))
    else:
        is_needed = await needs_check(app, event.repo_id, covering)
    if is_needed:
        return Work(check=[event.repo_id])
    return Work()

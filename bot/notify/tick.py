"""Time-based work: queues the digests that are due and ends expired mutes."""

from bot.app import App


async def tick(app: App, now: int) -> None:
    for schedule in await app.state.subscriptions.schedules():
        if period := schedule.due_period(now):
            await app.state.subscriptions.enqueue_digest(schedule, *period)
    if expired := [mute for mute in await app.state.mutes.mutes() if mute.until <= now]:
        await app.state.mutes.end(expired, now)

"""What the clock alone calls for."""

from bot.app import App


async def tick(app: App, now: int) -> None:
    for schedule in await app.state.subscriptions.schedules():
        if period := schedule.due_period(now):
            await app.state.subscriptions.enqueue_digest(schedule, *period)
    if over := [mute for mute in await app.state.mutes.mutes() if mute.until <= now]:
        await app.state.mutes.end(over, now)

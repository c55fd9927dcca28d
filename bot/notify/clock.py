"""The digests that have come due."""

from bot.store.stores import Stores


async def queue_due_digests(stores: Stores, now: int) -> None:
    for schedule in await stores.subscriptions.schedules():
        if period := schedule.due_period(now):
            await stores.outbox.add_digest(schedule, *period)

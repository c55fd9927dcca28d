"""Taking each channel's deliveries, in order, from the outbox to the queue."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from bot.commands.chat import Caller, NotPosted
from bot.commands.context import Services
from bot.commands.notices import Composer
from bot.history.source import FetchJobs
from bot.model.errors import ChannelClosed, LaptimeError, NotFound, Refused, Unavailable
from bot.model.notice import Delivery
from bot.notify.errands import Post
from bot.notify.reserves import DELIVERING
from bot.reports.fitting import tidy
from bot.store.outbox import HOLDS_THE_LINE

_LONGEST_BACKOFF = 300
_PAUSE_INTERVALS = 15
"""A closed channel is tried again after this many polling intervals."""


class Poster(Protocol):
    async def post(self, ticket: str, post: Post) -> None: ...

    async def resume(self, ticket: str) -> bool: ...


class Courier:
    def __init__(
        self,
        services: Services,
        poster: Poster,
        *,
        fetch_jobs: FetchJobs | None = None,
        settled: Callable[[str], None] = lambda outcome: None,
    ) -> None:
        self._services = services
        self._outbox = services.stores.outbox
        self._poster = poster
        self._fetch_jobs = fetch_jobs
        self._settled = settled
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._log = logging.getLogger(__name__)

    async def step(self) -> None:
        """Start on each channel that has something due. A slow one holds up no other."""
        for channel in [name for name, task in self._rounds.items() if task.done()]:
            self._rounds.pop(channel).result()
        for channel in await self._outbox.waiting_channels(time.time()):
            if channel not in self._rounds:
                self._rounds[channel] = asyncio.create_task(self.deliver_to(channel))

    async def close(self) -> None:
        for task in self._rounds.values():
            task.cancel()
        await asyncio.gather(*self._rounds.values(), return_exceptions=True)

    async def deliver_to(self, channel: str) -> None:
        while delivery := await self._outbox.next(channel, time.time()):
            outcome = await self._try(delivery)
            self._settled(outcome)
            if outcome == "paused":
                return

    async def _try(self, delivery: Delivery) -> str:
        ticket, unsure = f"{delivery.key}:{delivery.tries}", delivery.unsure
        try:
            if not (unsure and await self._poster.resume(ticket)):
                if (post := await self._compose(delivery)) is None:
                    return await self._outbox.finish(delivery, "dropped")
                await self._outbox.handing_over(delivery)
                unsure = True
                await self._poster.post(ticket, post)
        except (Refused, NotFound) as error:
            self._log.warning("Not posting in %s: %s", delivery.channel, error)
            return await self._outbox.finish(delivery, "dropped")
        except ChannelClosed as error:
            return await self._pause(delivery, error)
        except Exception as error:
            return await self._delay(delivery, error, unsure=unsure)
        return await self._outbox.finish(delivery, "sent")

    async def _compose(self, delivery: Delivery) -> Post | None:
        history = self._services.history(Caller(delivery.channel), DELIVERING)
        history.source.fetch_jobs = self._fetch_jobs
        report = await Composer(self._services, history, delivery).report()
        if report is None:
            return None
        return Post(delivery.channel, replace(tidy(report), data={}), delivery.key, delivery.unsure)

    async def _pause(self, delivery: Delivery, error: ChannelClosed) -> str:
        self._log.warning("Pausing %s: %s", delivery.channel, error)
        wait = _PAUSE_INTERVALS * self._services.settings.poll_seconds
        retry_at = int(time.time() + wait)
        await self._outbox.pause(delivery.channel, str(error), retry_at)
        # The fault may be this message's own, so in the end the others get the first turn.
        due_at = retry_at + 1 if delivery.tries >= HOLDS_THE_LINE else 0
        await self._outbox.postpone(delivery, due_at, unsure=delivery.unsure)
        return "paused"

    async def _delay(self, delivery: Delivery, error: Exception, *, unsure: bool) -> str:
        expected = isinstance(error, LaptimeError)
        self._log.warning(
            "Delaying a message for %s: %s", delivery.channel, error, exc_info=not expected
        )
        told = error.retry_at if isinstance(error, Unavailable) else 0
        # Told to try again at once, it would spin.
        wait = max(1, told - time.time()) if told else min(_LONGEST_BACKOFF, 2**delivery.tries)
        unsure = delivery.unsure if isinstance(error, NotPosted) else unsure
        await self._outbox.postpone(delivery, time.time() + wait, unsure=unsure)
        return "delayed"

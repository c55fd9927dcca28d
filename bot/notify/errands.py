"""The two things a worker can do, from plain arguments to a plain outcome.

Arguments and outcomes wait in the queue through upgrades, so they are JSON, and new fields need
defaults.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import TypeAdapter

from bot.commands.chat import Chat, NotPosted, platform_of
from bot.github.api import GitHub
from bot.model.errors import ChannelClosed, LaptimeError, NotFound, RateLimited, Unavailable
from bot.model.job import Job
from bot.reports.report import Report


@dataclass(frozen=True)
class Post:
    channel: str
    report: Report
    key: str
    look_first: bool


@dataclass(frozen=True)
class Fetch:
    repo: str
    run_id: int
    attempt: int | None


@dataclass(frozen=True)
class Outcome:
    kind: Literal["done", "closed", "not_posted", "limited", "missing", "unknown"]
    message: str = ""
    retry_at: float = 0
    jobs: tuple[Job, ...] = ()

    def check(self) -> None:
        """Raise, on this side of the queue, what went wrong on the other."""
        if self.kind == "closed":
            raise ChannelClosed(self.message)
        if self.kind == "missing":
            raise NotFound(self.message)
        failures = {"not_posted": NotPosted, "limited": RateLimited, "unknown": Unavailable}
        if self.kind != "done":
            raise failures[self.kind](self.message, retry_at=self.retry_at)


class Errands:
    def __init__(self, chats: Mapping[str, Chat], github: GitHub) -> None:
        self._chats = chats
        self._github = github
        self.requests: TypeAdapter[Post | Fetch] = TypeAdapter(Post | Fetch)
        self.outcomes = TypeAdapter(Outcome)

    async def run(self, request: str, interrupted: bool) -> str:
        """`interrupted` says that an earlier go at it was cut off, at a point unknown."""
        errand = self.requests.validate_json(request)
        try:
            outcome = await (
                self._post(errand, interrupted) if isinstance(errand, Post) else self._fetch(errand)
            )
        except LaptimeError as error:
            outcome = _outcome_of(error)
        except Exception:
            logging.getLogger(__name__).exception("An errand failed")
            outcome = Outcome("unknown", "Laptime hit a fault of its own.")
        if interrupted and outcome.kind == "not_posted":
            outcome = replace(outcome, kind="unknown")
        return self.outcomes.dump_json(outcome).decode()

    async def _post(self, post: Post, interrupted: bool) -> Outcome:
        platform = platform_of(post.channel)
        if platform not in self._chats:
            raise ChannelClosed(f"Laptime has no token for {platform.title()}.")
        look_first = post.look_first or interrupted
        await self._chats[platform].post(post.channel, post.report, post.key, look_first=look_first)
        return Outcome("done")

    async def _fetch(self, fetch: Fetch) -> Outcome:
        jobs = await self._github.jobs(fetch.repo, fetch.run_id, fetch.attempt)
        return Outcome("done", jobs=tuple(jobs))


def _outcome_of(error: LaptimeError) -> Outcome:
    match error:
        case ChannelClosed():
            return Outcome("closed", str(error))
        case NotFound():
            return Outcome("missing", str(error))
        case NotPosted():
            return Outcome("not_posted", str(error), error.retry_at)
        case RateLimited():
            return Outcome("limited", str(error), error.retry_at)
    return Outcome("unknown", str(error))

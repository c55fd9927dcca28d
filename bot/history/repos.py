"""Repositories by name or id. Each has passed the access check before it is returned."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from bot.github.client import Forbidden
from bot.history.source import Source
from bot.model.durations import HOUR
from bot.model.errors import NotFound, Refused
from bot.model.run import Repo

_PUBLIC_FOR = HOUR
"""How long "public" is believed without word from GitHub."""

Admit = Callable[[str | None, Repo | None], Awaitable[None]]
"""Raise Refused unless the asker may see a repository: the name asked for, and what it names."""


class Repos:
    def __init__(self, source: Source, admit: Admit) -> None:
        self._source = source
        self.admit = admit

    async def find(self, which: str | int) -> Repo:
        """Find a repository by name or id, if the asker may see it."""
        return await self.refresh(which, await self._source.cache.repos.find(which))

    async def refresh(self, which: str | int, known: Repo | None) -> Repo:
        """Do the same, given what the cache has."""
        name = which if isinstance(which, str) else None
        # One that is hidden from the asker is waited for as a missing one is, to give nothing away.
        cached = bool(known and await self.visible([known]))
        try:
            repo = await self._source.ask(partial(self._fetch_repo, which, known), cached=cached)
        except (NotFound, Forbidden) as error:
            if known:
                await self._source.cache.repos.end_public_status(known.id)
            # A 403 can pass, so work that nobody waits for is to be delayed, and not refused.
            if isinstance(error, NotFound) or self._source.patience is not None:
                await self.admit(name, None)
            if isinstance(error, Forbidden):
                raise
            hint = (
                "set GITHUB_TOKEN"
                if self._source.github.anonymous
                else "give the token access to it"
            )
            raise NotFound(
                f"GitHub has no repository {name or 'with that id'}. If it is private, {hint}."
            ) from None
        if repo is None:
            assert known
            self._source.cached_at = known.checked_at
            return _aged(known)
        await self._source.cache.repos.save([repo], asked_as=name)
        await self.admit(name, repo)
        return repo

    async def owned_by(self, owner: str) -> list[Repo]:
        """List those of an owner's repositories that the asker may see."""
        cached = await self._source.cache.repos.containing(f"{owner}/")
        cached = [repo for repo in cached if repo.name.lower().startswith(f"{owner.lower()}/")]
        try:
            repos = await self._source.ask(
                partial(self._source.github.repos_of, owner), cached=bool(cached)
            )
        except NotFound:
            repos = []
        await self._source.cache.repos.save(repos or ())
        return await self.visible(cached if repos is None else repos)

    async def visible(self, repos: Sequence[Repo]) -> list[Repo]:
        """Keep the repositories that the asker may see, without asking GitHub."""
        allowed = []
        for repo in map(_aged, repos):
            with contextlib.suppress(Refused):
                await self.admit(repo.name, repo)
                allowed.append(repo)
        return allowed

    async def _fetch_repo(self, which: str | int, known: Repo | None) -> Repo:
        if isinstance(which, str):
            return await self._source.github.repo(which)
        # The name has an ETag already, but may have passed to another repository.
        if known and (repo := await self._source.github.repo(known.name)).id == which:
            return repo
        return await self._source.github.repo_by_id(which, known.name if known else "")


def _aged(repo: Repo) -> Repo:
    return replace(repo, public=repo.public and time.time() - repo.checked_at < _PUBLIC_FOR)

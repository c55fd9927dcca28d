"""Repositories by name or id. Each has passed the access check before it is returned."""

import contextlib
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from bot.history.access import Access
from bot.history.source import Source
from bot.model.durations import HOUR
from bot.model.errors import Forbidden, NotFound, Refused
from bot.model.names import matches_glob
from bot.model.run import Repo, Run

_PUBLIC_TTL_SECONDS = HOUR
"""How long "public" is believed without word from GitHub."""


class Repos:
    def __init__(self, source: Source, access: Access) -> None:
        self._source = source
        self._access = access
        self._require_access = access.require_access

    async def find(self, which: str | int) -> Repo:
        """Find a repository by name or id, if the asker may see it."""
        return await self.refresh(which, await self._source.cache.repos.find(which))

    async def find_cached(
        self, which: str | int, max_age_seconds: float = float("inf")
    ) -> Repo | None:
        """Find one that the asker may see in the cache alone, if it was checked lately enough."""
        known = await self._source.cache.repos.find(which)
        fresh = (
            [known] if known and known.checked_at > self._source.clock() - max_age_seconds else []
        )
        return next(iter(await self.filter_visible(fresh)), None)

    async def search_cached(self, text: str) -> list[Repo]:
        """List cached repositories that the asker may see, by part of their name."""
        return await self.filter_visible(await self._source.cache.repos.search_by_name(text))

    async def expand_pattern(self, pattern: str) -> list[Repo]:
        """List what a name or a pattern covers, of what the asker may see."""
        if "*" not in pattern:
            return [await self.find(pattern)]
        owner = pattern.partition("/")[0]
        if repos := [
            repo for repo in await self._owned_by(owner) if matches_glob(repo.name, pattern)
        ]:
            return repos
        await self._require_access(pattern, None)
        self._source.raise_if_failed(f"{owner}/*")
        raise NotFound(f"GitHub lists no repository that matches {pattern}.")

    async def recheck_if_private(self, repo: Repo, runs: Sequence[Run]) -> None:
        """Check access again if a run says that its repository is private after all."""
        if repo.public and any(run.private and run.repo_id == repo.id for run in runs):
            await self._require_access(repo.name, replace(repo, public=False))

    async def refresh(self, which: str | int, known: Repo | None) -> Repo:
        """Do the same, given what the cache has."""
        name = which if isinstance(which, str) else None
        address = known.name if known else str(which)
        # One that is hidden from the asker is waited for as a missing one is, to give nothing away.
        cached = bool(known and await self.filter_visible([known]))
        try:
            fetch = partial(self._fetch_repo, which, known)
            repo = await self._source.fetch(address, fetch, has_fallback=cached)
        except (NotFound, Forbidden) as error:
            if known:
                await self._source.cache.repos.mark_private(known.id)
            # A person is not to learn which exist. Other work has to know that this may pass.
            if self._access.caller.user:
                await self._require_access(name, None)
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
            self._source.record_cache_fallback(address, known.checked_at)
            return _expire_public_status(known, self._source.clock())
        await self._source.cache.repos.save([repo], alias=name)
        await self._require_access(name, repo)
        return repo

    async def _owned_by(self, owner: str) -> list[Repo]:
        """List those of an owner's repositories that the asker may see."""
        cached = await self._source.cache.repos.search_by_name(f"{owner}/")
        cached = [repo for repo in cached if repo.name.lower().startswith(f"{owner.lower()}/")]
        try:
            fetch = partial(self._source.github.repos_of, owner)
            repos = await self._source.fetch(f"{owner}/*", fetch, has_fallback=bool(cached))
        except NotFound:
            repos = []
        await self._source.cache.repos.save(repos or ())
        return await self.filter_visible(cached if repos is None else repos)

    async def filter_visible(self, repos: Sequence[Repo]) -> list[Repo]:
        """Keep the repositories that the asker may see, without asking GitHub."""
        allowed, now = [], self._source.clock()
        for repo in (_expire_public_status(repo, now) for repo in repos):
            with contextlib.suppress(Refused):
                await self._require_access(repo.name, repo)
                allowed.append(repo)
        return allowed

    async def _fetch_repo(self, which: str | int, known: Repo | None) -> Repo:
        if isinstance(which, str):
            return await self._source.github.repo(which)
        # The name has an ETag already, but may have passed to another repository.
        if known and (repo := await self._source.github.repo(known.name)).id == which:
            return repo
        return await self._source.github.repo_by_id(which, known.name if known else "")


def _expire_public_status(repo: Repo, now: float) -> Repo:
    return replace(repo, public=repo.public and now - repo.checked_at < _PUBLIC_TTL_SECONDS)

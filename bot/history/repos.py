"""Finds repositories by name or id. Each one passes the access check before it is returned."""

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
"""A cached repository counts as public for this long after GitHub last confirmed it."""


class Repos:
    def __init__(self, source: Source, access: Access) -> None:
        self._source = source
        self._access = access
        self._require_access = access.require_access

    async def find(self, name_or_id: str | int) -> Repo:
        """Find a repository by name or id, if the caller may see it."""
        return await self.refresh(name_or_id, await self._source.cache.repos.find(name_or_id))

    async def find_cached(
        self, name_or_id: str | int, max_age_seconds: float = float("inf")
    ) -> Repo | None:
        """Find a cached repository that the caller may see and that was checked recently enough."""
        cached_repo = await self._source.cache.repos.find(name_or_id)
        if not cached_repo or cached_repo.checked_at <= self._source.clock() - max_age_seconds:
            return None
        return next(iter(await self.filter_visible([cached_repo])), None)

    async def search_cached(self, text: str) -> list[Repo]:
        """List cached repositories that the caller may see, by part of their name."""
        return await self.filter_visible(await self._source.cache.repos.search_by_name(text))

    async def expand_pattern(self, pattern: str) -> list[Repo]:
        """List the repositories that match a name or a pattern and that the caller may see."""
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

    async def refresh(self, name_or_id: str | int, cached_repo: Repo | None) -> Repo:
        """Fetch a repository and check access. Use the cached copy if GitHub is unavailable."""
        name = name_or_id if isinstance(name_or_id, str) else None
        address = cached_repo.name if cached_repo else str(name_or_id)
        # A hidden repository gets the same timeout as a missing one, so that timing does not reveal
        # that it exists.
        cached = bool(cached_repo and await self.filter_visible([cached_repo]))
        try:
            fetch = partial(self._fetch_repo, name_or_id, cached_repo)
            repo = await self._source.fetch(address, fetch, has_fallback=cached)
        except (NotFound, Forbidden) as error:
            if cached_repo:
                await self._source.cache.repos.mark_private(cached_repo.id)
            # A user must not learn which repositories exist. Background work needs the original
            # error, because it may be temporary.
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
            assert cached_repo
            self._source.record_cache_fallback(address, cached_repo.checked_at)
            return _expire_public_status(cached_repo, self._source.clock())
        await self._source.cache.repos.save([repo], alias=name)
        await self._require_access(name, repo)
        return repo

    async def _owned_by(self, owner: str) -> list[Repo]:
        """List an owner's repositories that the caller may see."""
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
        """Keep the repositories that the caller may see, without asking GitHub."""
        allowed = []
        now = self._source.clock()
        for repo in (_expire_public_status(repo, now) for repo in repos):
            with contextlib.suppress(Refused):
                await self._require_access(repo.name, repo)
                allowed.append(repo)
        return allowed

    async def _fetch_repo(self, name_or_id: str | int, cached_repo: Repo | None) -> Repo:
        if isinstance(name_or_id, str):
            return await self._source.github.repo(name_or_id)
        # The request by name has an ETag, but the name may now belong to another repository.
        if (
            cached_repo
            and (repo := await self._source.github.repo(cached_repo.name)).id == name_or_id
        ):
            return repo
        return await self._source.github.repo_by_id(
            name_or_id, cached_repo.name if cached_repo else ""
        )


def _expire_public_status(repo: Repo, now: float) -> Repo:
    return replace(repo, public=repo.public and now - repo.checked_at < _PUBLIC_TTL_SECONDS)

"""Decides whether a caller may see a repository."""

from collections.abc import Awaitable, Callable, Sequence

from bot.model.caller import Caller
from bot.model.errors import ChannelClosed, Refused
from bot.model.names import matches_glob
from bot.model.run import Repo

Rule = tuple[tuple[str, ...], tuple[str, ...]]
"""An access rule pairs repository patterns with the channels and scopes that may see them."""
FindAccessScopes = Callable[[Caller], Awaitable[frozenset[str]]]


class SharedChannel(Refused):
    """People outside the workspace can read the channel, so only a rule that names it counts."""


class Access:
    """Checks, for one reply, that the bot's token shows a chat only what the rules allow."""

    def __init__(
        self, rules: Sequence[Rule], caller: Caller, find_scopes: FindAccessScopes | None
    ) -> None:
        self.caller = caller
        self._rules = rules
        self._find_scopes = find_scopes
        self._scopes: frozenset[str] | None = None
        self._why_excluded = ""
        """The reason that workspace-wide rules do not apply to the channel, or an empty string."""

    async def require_access(self, requested: str | None, repo: Repo | None) -> None:
        """Raise Refused unless the caller may see the repository.

        An existing repository is checked by its current name, and a missing one by the requested
        name.
        """
        if self.caller.sees_all_repos or (repo and repo.public):
            return
        name = repo.name if repo else requested or ""
        scopes = {
            scope
            for patterns, channels in self._rules
            if any(matches_glob(name, pattern) for pattern in patterns)
            for scope in channels
        }
        if self.caller.channel in scopes or (scopes and scopes & await self._load_scopes()):
            return
        has_workspace_rule = any(scope.startswith(f"{self.caller.platform}-") for scope in scopes)
        reason = self._why_excluded if has_workspace_rule else ""
        # The message holds only the requested name, so it does not reveal whether the repository
        # exists.
        raise Refused(
            f"{requested or 'That repository'} is not a public repository, and no access rule "
            f"shows it here. {reason}If it is private, whoever runs Laptime can add this to "
            "its settings:",
            snippet=f'[[access]]\nrepos = ["{requested or "owner/repo"}"]\n'
            f'channels = ["{self.caller.channel}"]',
        )

    async def _load_scopes(self) -> frozenset[str]:
        if self._scopes is None:
            find = self._find_scopes
            try:
                self._scopes = await find(self.caller) if find else frozenset()
            except SharedChannel as error:
                self._scopes = frozenset()
                self._why_excluded = f"{error} A rule for the whole workspace leaves it out. "
            except ChannelClosed as error:
                if not self.caller.user:
                    # A notification must wait until the channel reopens. Refusing would drop it.
                    raise
                self._scopes = frozenset()
                self._why_excluded = f"A rule for the whole workspace does not count yet. {error} "
        return self._scopes

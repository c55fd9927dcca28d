"""Who may see a repository."""

from collections.abc import Awaitable, Callable, Sequence

from bot.model.caller import Caller
from bot.model.errors import ChannelClosed, Refused
from bot.model.names import matches_glob
from bot.model.run import Repo

Rule = tuple[tuple[str, ...], tuple[str, ...]]
"""Repositories, and the places that may see them."""
FindAccessScopes = Callable[[Caller], Awaitable[frozenset[str]]]


class SharedChannel(Refused):
    """People outside the workspace can read the channel, so only a rule that names it counts."""


class Access:
    """The one check between the bot's token and the people in chat, for one answer."""

    def __init__(
        self, rules: Sequence[Rule], caller: Caller, find_scopes: FindAccessScopes | None
    ) -> None:
        self.caller = caller
        self._rules = rules
        self._find_scopes = find_scopes
        self._scopes: frozenset[str] | None = None
        self._why_excluded = ""
        """Why a rule for the whole workspace leaves the channel out, if it does."""

    async def require_access(self, asked: str | None, repo: Repo | None) -> None:
        """Judge a repository by its current name, or a missing one by the name asked for."""
        if self.caller.sees_all_repos or (repo and repo.public):
            return
        name = repo.name if repo else asked or ""
        places = {
            place
            for patterns, channels in self._rules
            if any(matches_glob(name, pattern) for pattern in patterns)
            for place in channels
        }
        if self.caller.channel in places or (places and places & await self._load_scopes()):
            return
        wider = any(place.startswith(f"{self.caller.platform}-") for place in places)
        why = self._why_excluded if wider else ""
        # Only what was asked goes in, so the words are the same whether or not it exists.
        raise Refused(
            f"{asked or 'That repository'} is not a public repository, and no access rule shows it "
            f"here. {why}If it is private, whoever runs Laptime can add this to "
            "its settings:",
            snippet=f'[[access]]\nrepos = ["{asked or "owner/repo"}"]\n'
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
                    # A delivery waits for the channel, where a refusal would drop it.
                    raise
                self._scopes = frozenset()
                self._why_excluded = f"A rule for the whole workspace does not count yet. {error} "
        return self._scopes

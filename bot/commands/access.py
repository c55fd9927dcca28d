"""Who may see a repository, and who may change a channel."""

from collections.abc import Mapping

from bot.commands.chat import Caller, Chat
from bot.model.errors import Refused
from bot.model.names import matches
from bot.model.run import Repo
from bot.settings import Settings


class Access:
    """The one check between the bot's token and the people in chat, for one command."""

    def __init__(self, settings: Settings, caller: Caller, chats: Mapping[str, Chat]) -> None:
        self._rules = settings.access_rules
        self._caller = caller
        self._chat = chats.get(caller.platform)
        self._surroundings: frozenset[str] | None = None

    async def admit(self, asked: str | None, repo: Repo | None) -> None:
        """Judge a repository by its current name, or a missing one by the name asked for."""
        if self._caller.is_operator or (repo and repo.public):
            return
        name = repo.name if repo else asked or ""
        places = {
            place
            for patterns, channels in self._rules
            if any(matches(name, pattern) for pattern in patterns)
            for place in channels
        }
        if self._caller.channel in places or (places and places & await self._wider_places()):
            return
        # Only what was asked goes in, so the words are the same whether or not it exists.
        raise Refused(
            f"{asked or 'That repository'} is not a public repository, and no access rule shows it "
            "here. If it is private, whoever runs Laptime can add this to its settings:",
            snippet=f'[[access]]\nrepos = ["{asked or "owner/repo"}"]\n'
            f'channels = ["{self._caller.channel}"]',
        )

    async def _wider_places(self) -> frozenset[str]:
        if self._surroundings is None:
            self._surroundings = (
                await self._chat.surroundings(self._caller) if self._chat else frozenset()
            )
        return self._surroundings


def require_manager(settings: Settings, caller: Caller) -> None:
    """Go by the settings' `managers` on this platform, or else by the platform's own rule."""
    if caller.is_operator:
        return
    if any(each.startswith(caller.platform) for each in settings.managers):
        if not caller.is_among(settings.managers):
            raise Refused(
                "Only the people listed in Laptime's settings may change this. To join them, have "
                f'"{caller.user}" added to managers.'
            )
    elif not caller.manages_channel:
        raise Refused("Changing this takes the Manage Channels permission.")

"""What a handler has to work with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.commands.access import Access
from bot.commands.chat import Caller, Chat
from bot.commands.definition import Request
from bot.github.api import GitHub
from bot.history.history import History
from bot.history.source import Cache, Source
from bot.model.run import Repo, Run
from bot.reports.common import Paging
from bot.reports.report import Action
from bot.settings import Settings
from bot.store.stores import Stores

PAGE_ROWS = 20


@dataclass
class Services:
    """The long-lived parts. `serve` fills in those that only it has."""

    settings: Settings
    github: GitHub
    stores: Stores
    chats: dict[str, Chat] = field(default_factory=dict)
    start_watching: Callable[[Repo], Awaitable[None]] | None = None
    """Take note of what has finished so far, so that none of it counts as news."""

    def source(self, reserve: float = 0) -> Source:
        """Work that leaves a `reserve` of the quota is background work, and waits for GitHub."""
        source = Source(self.github.leaving(reserve), Cache(self.stores.repos, self.stores.runs))
        if reserve:
            source.patience = None
        return source

    def history(self, caller: Caller, reserve: float = 0) -> History:
        return History(self.source(reserve), Access(self.settings, caller, self.chats).admit)


@dataclass
class Context:
    services: Services
    caller: Caller
    request: Request
    history: History
    progress: Callable[[int, int], None] = lambda done, total: None
    notes: list[str] = field(default_factory=list)
    """Said under the answer, such as which workflow was chosen."""
    offers: list[Action] = field(default_factory=list)
    subject: tuple[Repo, Run] | None = None
    """The run that the answer is about, once it is known."""
    repo_id: int | None = None
    """The channel's repository, if the request left it unsaid."""

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def stores(self) -> Stores:
        return self.services.stores

    @property
    def prefix(self) -> str:
        """What goes before a command's name here."""
        return "laptime" if self.caller.is_operator else f"/{self.settings.command}"

    @property
    def paging(self) -> Paging:
        return Paging(self.request.ids.get("page", 1), PAGE_ROWS if self.caller.paged else None)

"""What a handler has to work with."""

import json
from collections.abc import Awaitable, Callable

from msgspec import Struct, field

from bot.app import App
from bot.commands.definition import Request
from bot.features.runs.view_run import Paging
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.run import Repo, Run
from bot.report.report import Action, Report
from bot.settings import Settings

PAGE_ROWS = 20
Ingest = Callable[[Repo], Awaitable[None]]
"""Take note of all that has finished in a repository so far."""
RenderNotice = Callable[[str, str], Awaitable[Report | None]]
"""Make a notification again, from its channel and its key."""


class Context(Struct):
    app: App
    caller: Caller
    request: Request
    history: History
    ingest: Ingest | None = None
    """Only a node can."""
    progress: Callable[[int, int], None] = lambda done, total: None
    render_notice: RenderNotice | None = None
    notes: list[str] = field(default_factory=list)
    """Said under the answer, such as which workflow was chosen."""
    extra_actions: list[Action] = field(default_factory=list)
    resolved_run: tuple[Repo, Run] | None = None
    """The run that the answer is about, once it is known."""
    repo_id: int | None = None
    """The channel's repository, if the request left it unsaid."""

    @property
    def settings(self) -> Settings:
        return self.app.settings

    @property
    def prefix(self) -> str:
        """What goes before a command's name here."""
        return "laptime" if self.caller.in_terminal else f"/{self.settings.command}"

    @property
    def paging(self) -> Paging:
        return Paging(self.request.ids.get("page", 1), PAGE_ROWS if self.caller.paged else None)

    def warm_up_charts(self) -> None:
        """A terminal seldom draws one."""
        if chat := self.app.chats.get(self.caller.platform):
            chat.warm_up_charts()

    async def repeat_action(self) -> Action:
        """Keep this request, so that a button can make it again whatever its options are."""
        values = {key: text for key, text in self.request.values.items() if key != "public"}
        ids = {key: number for key, number in self.request.ids.items() if key != "from_row"}
        ids |= {"repo": self.repo_id} if self.repo_id else {}
        saved = await self.app.state.channels.save_request(json.dumps([values, ids]))
        return Action("", self.request.command.name, {"saved": saved})

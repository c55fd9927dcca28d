"""The context that is passed to every command handler."""

import json
from collections.abc import Awaitable, Callable

from msgspec import Struct, field

from bot.app import App
from bot.commands.definition import Command, Request, channel_group_name
from bot.features.runs.view_run import Paging
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.run import Repo, Run
from bot.report.report import Action, Report
from bot.settings import Settings

PAGE_ROWS = 20
Ingest = Callable[[Repo], Awaitable[None]]
"""Records every run that has finished in a repository so far."""
RenderNotice = Callable[[str, str], Awaitable[Report | None]]
"""Renders a notification again, given its channel and its key."""


class Context(Struct):
    app: App
    caller: Caller
    request: Request
    history: History
    ingest: Ingest | None = None
    """None for terminal commands, which do not ingest runs."""
    progress: Callable[[int, int], None] = lambda done, total: None
    render_notice: RenderNotice | None = None
    show_update: Callable[[Report], None] | None = None
    """Shows an interim report while a command waits. None if nobody would see it."""
    notes: list[str] = field(default_factory=list)
    """Notes to show under the reply, such as which workflow was chosen."""
    extra_actions: list[Action] = field(default_factory=list)
    resolved_run: tuple[Repo, Run] | None = None
    """The run that the answer is about, once it is known."""
    repo_id: int | None = None
    """The channel's repository, if the request did not name a repository."""

    @property
    def settings(self) -> Settings:
        return self.app.settings

    @property
    def prefix(self) -> str:
        """Return the text that the caller types before a command: `laptime` or `/ci`."""
        return "laptime" if self.caller.in_terminal else f"/{self.settings.command}"

    @property
    def channel_prefix(self) -> str:
        """Return the text before a command that manages a channel: in Discord, `/ci-channel`."""
        if self.caller.platform == "discord":
            return f"/{channel_group_name(self.settings.command)}"
        return self.prefix

    def prefix_for(self, command: Command) -> str:
        if self.caller.in_terminal:
            return self.prefix
        return command.prefix(self.settings.command, self.caller.platform)

    @property
    def paging(self) -> Paging:
        return Paging(self.request.ids.get("page", 1), PAGE_ROWS if self.caller.paged else None)

    def warm_up_charts(self) -> None:
        """Preload the chart renderer in chat. A terminal rarely needs it."""
        if chat := self.app.chats.get(self.caller.platform):
            chat.warm_up_charts()

    async def repeat_action(self) -> Action:
        """Store this request and return an action that repeats it.

        A button id holds only numbers, so text options have to be stored in the database.
        """
        values = {key: text for key, text in self.request.values.items() if key != "public"}
        ids = {key: number for key, number in self.request.ids.items() if key != "from_row"}
        if self.repo_id:
            ids["repo"] = self.repo_id
        saved = await self.app.state.channels.save_request(json.dumps([values, ids]))
        return Action("", self.request.command.name, {"saved": saved})

"""The types that describe a command, its options and a parsed request."""

from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from bot.github.quota import COMMAND, Priority
from bot.model.errors import UsageError, did_you_mean, quoted

if TYPE_CHECKING:
    from bot.commands.context import Context
    from bot.report.report import Report

MAX_COMMAND_LENGTH = 2000
HEAD = "HEAD"
"""As a run, the current commit of the caller's git checkout."""
Handler = Callable[["Context"], Awaitable["Report"]]


def channel_group_name(command: str) -> str:
    """Name the Discord command that holds the channel commands, within Discord's 32 characters."""
    return f"{command[:24]}-channel"


class Option(Struct, frozen=True):
    name: str
    help: str
    kind: Literal["text", "number", "flag", "choice"] = "text"
    choices: tuple[str, ...] = ()
    maximum: int = 10**15
    required: bool = False
    suggest: Literal["repo", "workflow", "zone", ""] = ""
    """The kind of value that Discord autocompletes for this option, if any."""
    terminal_only: bool = False

    def validate(self, text: str) -> str:
        """Return the normalized form of an option value, or raise UsageError if it is invalid."""
        word = text.lower()
        if self.kind == "number":
            return str(self._parse_number(word.removeprefix("#")))
        if self.kind == "flag":
            if word not in ("yes", "true", "on", "1", "no", "false", "off", "0"):
                raise UsageError(f"{self.name}: takes yes or no, not {quoted(text)}.")
            return "1" if word in ("yes", "true", "on", "1") else "0"
        if self.kind == "choice" and word not in self.choices:
            raise UsageError(
                f"{self.name}: takes {', '.join(self.choices)}, not {quoted(text)}."
                + did_you_mean(word, self.choices)
            )
        return word if self.kind == "choice" else text

    def _parse_number(self, digits: str) -> int:
        if not (digits.isascii() and digits.isdigit() and int(digits)):
            raise UsageError(f"{self.name}: takes a whole number from 1, not {quoted(digits)}.")
        if int(digits) > self.maximum:
            raise UsageError(f"{self.name}: can be at most {self.maximum:,}.")
        return int(digits)


class Command(Struct, frozen=True):
    name: str
    summary: str
    handler: str
    """The module in `handlers/` and the function, as in `cost.cost`. It is imported lazily."""
    options: tuple[Option, ...] = ()
    example: str = ""
    positional: int = 1
    """How many of the first options can be given without their keys."""
    takes_files: bool = False
    """If true, the first option can be several paths in a terminal. It holds one on each line."""
    changes_channel: bool = False
    """If true, using any option changes the channel, which needs a manager and is announced."""
    acts_without_options: bool = False
    """If true, the command changes the channel even when no option is given."""
    has_effects: bool = False
    """If true, the command changes something besides a channel, such as a watch or a run."""
    in_channel_group: bool = False
    """If true, Discord lists the command under `/ci-channel`, as `/ci` holds only 25 commands."""
    surfaces: Literal["all", "terminal", "button"] = "all"
    """Where the command is offered: everywhere, only in a terminal, or only through a button."""
    priority: Priority = COMMAND
    """The priority of the command's requests, which decides its share of GitHub's quota."""

    @property
    def is_read_only(self) -> bool:
        """Return whether the command only answers, as mentions and MCP tools require."""
        return not (self.changes_channel or self.has_effects)

    def prefix(self, slash: str, platform: str) -> str:
        """Return what is typed before the command in a chat, such as `/ci` or `/ci-channel`."""
        in_group = self.in_channel_group and platform == "discord"
        return f"/{channel_group_name(slash) if in_group else slash}"

    def load_handler(self) -> Handler:
        module, _, name = self.handler.rpartition(".")
        handler: Handler = getattr(import_module(f"bot.commands.handlers.{module}"), name)
        return handler

    def option(self, name: str) -> Option | None:
        return next((option for option in self.options if option.name == name), None)

    def options_for(self, *, terminal: bool) -> list[Option]:
        if terminal:
            return [option for option in self.options if option.name != "public"]
        return [option for option in self.options if not option.terminal_only]

    @property
    def usage(self) -> str:
        words = (
            option.name.upper() if option.required else f"[{option.name.upper()}]"
            for option in self.options[: self.positional]
        )
        return " ".join((self.name, *words))


class Request(Struct, frozen=True):
    command: Command
    values: Mapping[str, str] = field(default_factory=dict)
    """The validated option values, by option name."""
    ids: Mapping[str, int] = field(default_factory=dict)
    """The numbers carried by a button, such as the repository id, the run id and the page."""

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str) -> int | None:
        return int(self.values[name]) if name in self.values else None

    def flag(self, name: str) -> bool:
        return self.values.get(name) == "1"

    @property
    def changes_channel(self) -> bool:
        return self.command.changes_channel and (
            bool(self.values) or self.command.acts_without_options
        )

    @property
    def is_public(self) -> bool:
        return self.changes_channel or self.flag("public")

    @property
    def turns_page(self) -> bool:
        """Return whether the request asks for another page of a private reply."""
        return not {"page", "from_row"}.isdisjoint(self.ids) and not self.is_public

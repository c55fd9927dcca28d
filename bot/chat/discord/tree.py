"""Builds Discord's command groups from the command table, with types and autocomplete."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

import discord
from discord import app_commands

from bot.commands.definition import MAX_COMMAND_LENGTH, Command, Option, channel_group_name
from bot.commands.table import COMMANDS

Answer = Callable[[discord.Interaction, Command, Mapping[str, str]], Awaitable[None]]
Suggest = Callable[[discord.Interaction, Option, Mapping[str, str]], Awaitable[list[str]]]


def command_groups(name: str, answer: Answer, suggest: Suggest) -> list[app_commands.Group]:
    """Build `/ci` and `/ci-channel`. Discord allows each 25 subcommands and 8,000 characters."""
    main = app_commands.Group(
        name=name, description="Why GitHub Actions runs fail, and how to speed them up"
    )
    channel = app_commands.Group(
        name=channel_group_name(name), description="What Laptime posts in this channel"
    )
    for command in COMMANDS:
        if command.surfaces == "all":
            group = channel if command.in_channel_group else main
            group.add_command(_subcommand(command, answer, suggest))
    return [main, channel]


def _subcommand(
    command: Command, answer: Answer, suggest: Suggest
) -> app_commands.Command[Any, ..., None]:
    async def callback(interaction: discord.Interaction, **values: object) -> None:
        await answer(interaction, command, _as_strings(values))

    # discord.py reads a command's options from its function's signature.
    options = command.options_for(terminal=False)
    first = inspect.Parameter("interaction", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    signature = inspect.Signature([first, *map(_parameter, options)])
    callback.__signature__ = signature  # type: ignore[attr-defined]
    app_commands.describe(**{option.name: option.help for option in options})(callback)
    subcommand: app_commands.Command[Any, ..., None] = app_commands.Command(
        name=command.name, description=command.summary, callback=callback
    )
    for option in options:
        if option.suggest:
            subcommand.autocomplete(option.name)(_autocomplete(option, suggest))
    return subcommand


def _parameter(option: Option) -> inspect.Parameter:
    ranged: Any = app_commands.Range
    kinds = {
        "text": ranged[str, 1, MAX_COMMAND_LENGTH],
        "number": ranged[int, 1, option.maximum],
        "flag": bool,
        "choice": Literal[option.choices],
    }
    default = inspect.Parameter.empty if option.required else None
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, keyword, default=default, annotation=kinds[option.kind])


def _autocomplete(option: Option, suggest: Suggest) -> Any:
    async def choices(
        interaction: discord.Interaction, typed: str
    ) -> list[app_commands.Choice[str]]:
        given = _as_strings({**dict(iter(interaction.namespace)), option.name: typed})
        names = await suggest(interaction, option, given)
        return [app_commands.Choice(name=name, value=name) for name in names]

    return choices


def _as_strings(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items() if value not in (None, "")}

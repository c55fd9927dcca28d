"""The `help` command."""

from bot.commands.context import Context
from bot.commands.definition import Command
from bot.commands.table import FIRST_COMMANDS, GROUPS, typed_commands
from bot.model.errors import UsageError, did_you_mean, quoted
from bot.report.report import Report, Row, Span, row, section


async def explain(ctx: Context) -> Report:
    """List the commands, or describe the options of one command."""
    listed = typed_commands(terminal=ctx.caller.in_terminal)
    if wanted := ctx.request.text("command").lower():
        return _describe_command(ctx, listed, wanted)
    return _list_commands(ctx, listed)


def _list_commands(ctx: Context, listed: list[Command]) -> Report:
    first = [command for name in FIRST_COMMANDS for command in listed if command.name == name]
    groups = [("Start here", first)] + [
        (group.HEADING, [command for command in group.COMMANDS if command not in first])
        for group in GROUPS
    ]
    mention_note = (
        "" if ctx.caller.in_terminal else "You can also mention Laptime, as in @Laptime why."
    )
    return Report(
        "Laptime: why GitHub Actions runs fail, and how to speed them up",
        subtitle=f"Follow a command with a link or owner/repo: {ctx.prefix} why acme/widgets",
        sections=tuple(
            section(heading, (_command_row(ctx, member) for member in members if member in listed))
            for heading, members in groups
        ),
        notes=(f"{ctx.prefix} help COMMAND lists a command's options.", mention_note),
        data={
            "commands": [{"name": command.name, "summary": command.summary} for command in listed]
        },
    )


def _describe_command(ctx: Context, listed: list[Command], wanted: str) -> Report:
    terminal = ctx.caller.in_terminal
    command = next((command for command in listed if command.name == wanted), None)
    if command is None:
        hint = did_you_mean(wanted, (command.name for command in listed))
        if terminal and not hint:
            hint = " For serve and the like, try laptime COMMAND --help."
        raise UsageError(f"There is no command {quoted(wanted)} to explain.{hint}")
    options = command.options_for(terminal=terminal)
    return Report(
        f"{ctx.prefix_for(command)} {command.usage}",
        subtitle=command.summary,
        sections=(
            section(
                "", (row(Span(f"{option.name}:", "code"), f" {option.help}") for option in options)
            ),
        ),
        notes=(f"For example: {ctx.prefix_for(command)} {command.example}",),
        data={
            "name": command.name,
            "options": [{"name": option.name, "help": option.help} for option in options],
        },
    )


def _command_row(ctx: Context, command: Command) -> Row:
    prefix = ctx.prefix_for(command)
    name = command.name if prefix == ctx.prefix else f"{prefix} {command.name}"
    return row(Span(name, "code"), f" {command.summary}")

"""The command table, which generates help, Discord's commands, the CLI and the reference."""

from bot.commands.definition import Command, Option
from bot.commands.table import changes, failures, progress, results, setup

GROUPS = (failures, progress, changes, results, setup)
COMMANDS: tuple[Command, ...] = (
    *(command for group in GROUPS for command in group.COMMANDS),
    Command(
        "help",
        "Explain the commands",
        "help.explain",
        (Option("command", "A command's name"),),
        "help compare",
    ),
    Command("question", "Answer text that is not a command", "questions.answer", surfaces="button"),
    Command("notice", "Show all of a notification", "subscriptions.show", surfaces="button"),
)
FIRST_COMMANDS = ("status", "why", "watch", "advise", "subscribe")
"""The commands that most people need, which `help` lists first."""


def typed_commands(*, terminal: bool) -> list[Command]:
    """List the commands that a user can type in a terminal, or in chat."""
    surfaces = ("all", "terminal") if terminal else ("all",)
    return [command for command in COMMANDS if command.surfaces in surfaces]


def find_command(name: str) -> Command:
    return next(command for command in COMMANDS if command.name == name)

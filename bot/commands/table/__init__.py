"""Every command. Help, Discord's command tree, the terminal and the docs are all made from this."""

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
    Command("notice", "Show all of a notification", "subscriptions.show", surfaces="button"),
)


def find_command(name: str) -> Command:
    return next(command for command in COMMANDS if command.name == name)

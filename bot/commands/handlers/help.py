"""The command that explains the others."""

from bot.commands.context import Context
from bot.commands.definition import Command
from bot.commands.table import COMMANDS, GROUPS
from bot.model.errors import UsageError, did_you_mean, quoted
from bot.report.report import Report, Row, Span, row, section


async def explain(ctx: Context) -> Report:
    terminal = ctx.caller.in_terminal
    listed = [
        command for command in COMMANDS if command.surfaces in ("all", terminal and "terminal")
    ]
    wanted = ctx.request.text("command").lower()
    if not wanted:
        return Report(
            "Laptime: where your GitHub Actions time goes",
            subtitle=f"Start with {ctx.prefix} run and a link to a run, or owner/repo.",
            sections=tuple(
                section(
                    group.HEADING, (_command_row(each) for each in group.COMMANDS if each in listed)
                )
                for group in GROUPS
            ),
            notes=(f"{ctx.prefix} help COMMAND lists a command's options.",),
            data={
                "commands": [
                    {"name": command.name, "summary": command.summary} for command in listed
                ]
            },
        )
    command = next((command for command in listed if command.name == wanted), None)
    if command is None:
        hint = did_you_mean(wanted, (command.name for command in listed))
        hint = hint or " For serve and the like, try laptime COMMAND --help." * terminal
        raise UsageError(f"There is no command {quoted(wanted)} to explain.{hint}")
    options = command.options_for(terminal=terminal)
    return Report(
        f"{ctx.prefix} {command.usage}",
        subtitle=command.summary,
        sections=(section("", (row(Span(f"{o.name}:", "code"), f" {o.help}") for o in options)),),
        notes=(f"For example: {ctx.prefix} {command.example}",),
        data={"name": command.name, "options": [{"name": o.name, "help": o.help} for o in options]},
    )


def _command_row(command: Command) -> Row:
    return row(Span(command.name, "code"), f" {command.summary}")

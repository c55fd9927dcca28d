"""The generated part of docs/commands.md. Run as a program, this rewrites it."""

import re

from bot.cli.main import build_cli
from bot.commands.table import COMMANDS
from tests.harness import ROOT

PAGE = ROOT / "docs" / "commands.md"


def current_page():
    listed = [command for command in COMMANDS if command.surfaces != "button"]
    text = "\n".join([*map(_command, listed), _programs({command.name for command in listed})])
    between_marks = r"(?s)(?<=table\.py\. -->\n).*(?=<!-- End)"
    return re.sub(between_marks, lambda _: f"\n{text}\n", PAGE.read_text(encoding="utf-8"))


def _command(command):
    only_here = command.surfaces == "terminal"
    example = f"{'laptime' if only_here else '/ci'} {command.example}"
    rows = [_option(each) for each in command.options]
    table = "\n| Option | |\n|---|---|\n" + "".join(rows) if rows else ""
    where = " In a terminal only." * only_here
    return f"### `{command.usage}`\n\n{command.summary}.{where} For example: `{example}`\n{table}"


def _option(option):
    limit = f". At most {option.maximum:,}" * (option.maximum < 10**9)
    where = ". In a terminal only" * option.terminal_only
    return f"| `{option.name}:` | {option.help}{limit}{where} |\n"


def _programs(shared):
    others = (each for name, each in build_cli().commands.items() if name not in shared)
    rows = (
        f"| `laptime {each.name}` | {each.get_short_help_str(90).rstrip('.')} |\n"
        for each in others
    )
    return "### Running Laptime\n\n| Command | |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")

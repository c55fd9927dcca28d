"""The generated part of docs/commands.md. Run this module as a program to rewrite that part."""

import re
from collections import Counter

from bot.cli.main import build_cli
from bot.commands.table import COMMANDS
from tests.harness import ROOT

PAGE = ROOT / "docs" / "commands.md"
GENERATED_PART = re.compile(r"(?s)(?<=<!-- Start of generated text\. -->\n).*(?=<!-- End)")
MIN_COMMANDS_TO_SHARE_AN_OPTION = 3


def current_page():
    commands = [command for command in COMMANDS if command.surfaces != "button"]
    shared = _shared_options(commands)
    sections = [
        f"### Shared options\n\n{_option_table(shared)}",
        *(_command_section(command, shared) for command in commands),
        _programs_section({command.name for command in commands}),
    ]
    text = "\n".join(sections)
    page, replaced = GENERATED_PART.subn(lambda _: f"\n{text}\n", PAGE.read_text(encoding="utf-8"))
    assert replaced, "docs/commands.md has lost the markers around its generated text"
    return page


def _shared_options(commands):
    """Find the options that many commands take. A name is shared with its most common meaning."""
    counts = Counter(option for command in commands for option in command.options)
    by_name = {}
    for option, count in counts.most_common():
        if count >= MIN_COMMANDS_TO_SHARE_AN_OPTION:
            by_name.setdefault(option.name, option)
    return [by_name[name] for name in sorted(by_name)]


def _command_section(command, shared):
    if command.surfaces == "terminal":
        intro = f"{command.summary}. In a terminal only. For example: `laptime {command.example}`"
    else:
        intro = f"{command.summary}. For example: `/ci {command.example}`"
    if command.in_channel_group:
        intro += ". In Discord it follows `/ci-channel`."
    parts = [f"### `{command.usage}`\n", f"{intro}\n"]
    if own := [option for option in command.options if option not in shared]:
        parts.append(_option_table(own))
    if names := [f"`{option.name}:`" for option in command.options if option in shared]:
        parts.append(f"[Shared options](#shared-options): {', '.join(names)}\n")
    return "\n".join(parts)


def _option_table(options):
    return "| Option | Meaning |\n|---|---|\n" + "".join(map(_option_row, options))


def _option_row(option):
    sentences = [option.help]
    if option.maximum < 10**9:
        sentences.append(f"At most {option.maximum:,}")
    if option.terminal_only:
        sentences.append("In a terminal only")
    return f"| `{option.name}:` | {'. '.join(sentences)} |\n"


def _programs_section(documented_names):
    rows = (
        f"| `laptime {name}` | {program.get_short_help_str(90).rstrip('.')} |\n"
        for name, program in build_cli().commands.items()
        if name not in documented_names
    )
    return "### Running Laptime\n\n| Command | Purpose |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")

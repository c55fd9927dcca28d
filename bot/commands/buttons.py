"""Encodes and decodes button ids: a version, a verb and numbers, such as `1:jobs:r12.n345.p2`.

Buttons stay in chat after an upgrade, so the meaning of a letter must never change.
"""

import re
from types import MappingProxyType

from bot.commands.definition import Request
from bot.commands.table import COMMANDS
from bot.model.errors import UsageError
from bot.report.report import Action

_KEY_LETTERS = MappingProxyType(
    {
        "repo": "r", "run": "n", "attempt": "a", "workflow": "w", "job": "j", "base": "b",
        "base_repo": "R", "base_attempt": "A", "page": "p", "sort": "s", "top": "t", "csv": "c",
        "public": "P", "saved": "v", "item": "i", "days": "d", "hours": "h", "pr": "q",
        "from_row": "f",
    }
)  # fmt: skip


def encode(action: Action) -> str:
    numbers = ".".join(f"{_KEY_LETTERS[key]}{value}" for key, value in action.ids.items() if value)
    return f"1:{action.verb}:{numbers}"


def decode(text: str) -> Request:
    """Turn a button id into a request, or raise UsageError if the id is not recognised."""
    unknown = UsageError("This button is not one that this release of Laptime knows.")
    match = re.fullmatch(r"1:(?P<verb>[a-z-]+):(?P<numbers>(?:[A-Za-z][0-9]{1,18}\.?)*)", text)
    if not match:
        raise unknown
    command = next((command for command in COMMANDS if command.name == match["verb"]), None)
    if not command or command.surfaces == "terminal":
        raise unknown
    given = dict(re.findall(r"([A-Za-z])([0-9]+)", match["numbers"]))
    values, ids = {}, {}
    for key, letter in _KEY_LETTERS.items():
        option = command.option(key)
        if letter not in given:
            continue
        if option is None or option.kind == "text":
            ids[key] = int(given[letter])
        elif option.kind != "choice":
            values[key] = option.validate(given[letter])
        elif int(given[letter]) < len(option.choices):
            values[key] = option.choices[int(given[letter])]
    return Request(command, values, ids)

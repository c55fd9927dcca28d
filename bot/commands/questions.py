"""Tells a command from ordinary text, in a slash command or in a mention of the bot."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from bot.commands.definition import MAX_COMMAND_LENGTH, Command, Request
from bot.commands.parsing import implies_run_command, parse_text
from bot.commands.table import find_command, typed_commands
from bot.model.caller import Caller
from bot.model.errors import Refused, did_you_mean

_OPENING_PATTERN = (
    r"(any|are|can|did|do|does|hello|hey|hi|how|is|thanks|was|what|when|where|which|who|whose|why)"
    r"(['’]?s)?[?!,]*"
)
"""These words start a sentence. Some look like a mistyped command, as `what` does for `whatif`."""
_KEY_PATTERN = r"(?:--|[—–])(?P<dashed>[a-z]+)|(?P<plain>[a-z]+)[:=]"
_RUN_SELECTORS = frozenset(("number", "pr", "workflow", "branch", "event", "days", "month"))
"""With one of these options, a request is not about the run of the message above it."""


def parse_chat_text(text: str) -> Request:
    """Read a command, or else treat the text as a question in ordinary words."""
    if is_ordinary_text(text):
        return Request(find_command("question"), {"text": text[:MAX_COMMAND_LENGTH]})
    # A final question mark is punctuation, except in an option's value, where it is a wildcard.
    has_options = re.search(r"[:=](?!//)|\s(--|[—–])", text)
    return parse_text(text if has_options else text.rstrip("?! "))


def parse_mention(text: str, run_ids: Mapping[str, int], caller: Caller, slash: str) -> Request:
    """Read the text of a mention. `run_ids` names the run of the message that it replies to."""
    text = re.sub(rf"^/{re.escape(slash)}(-channel)?(\s+|$)", "", text)
    command = _named_command(text)
    if command and not command.is_read_only:
        prefix = command.prefix(slash, caller.platform)
        raise Refused(
            f"{command.name} can change something, and a mention only answers questions. "
            f"Type {prefix} {command.name} instead."
        )
    request = parse_chat_text(text) if text else Request(find_command("question"))
    # The answer is public already, so it needs no note on who shared it.
    values = {name: value for name, value in request.values.items() if name != "public"}
    takes_run = request.command.name == "question" or request.command.option("run")
    if values.keys() & {"run", "repo", "repos"}:
        run_ids = {}
    elif run_ids and not (takes_run and _RUN_SELECTORS.isdisjoint(values)):
        run_ids = {"repo": run_ids["repo"]}
    return replace(request, values=values, ids=run_ids)


def is_ordinary_text(text: str) -> bool:
    """Return whether text is a sentence, and neither a command nor a mistyped one."""
    if not (words := text.lower().split()):
        return False
    first, *rest = words
    command = _named_command(text)
    known = command or find_command("run")
    matches = (re.match(_KEY_PATTERN, word) for word in words)
    if any(match and known.option(match["dashed"] or match["plain"]) for match in matches):
        return False
    plain = [word for word in rest if not implies_run_command(word.rstrip("?"))]
    is_sentence = len(plain) > 1 or (bool(plain) and words[-1].endswith("?"))
    if command:
        # A job's name can be several words, and so can anything after a repository or a link.
        takes_words = command.positional > 1 or (rest and implies_run_command(rest[0]))
        return is_sentence and command.is_read_only and not takes_words
    if implies_run_command(first):
        return is_sentence
    if is_sentence or re.fullmatch(_OPENING_PATTERN, first):
        return True
    names = (command.name for command in typed_commands(terminal=True))
    return not did_you_mean(first, names)


def _named_command(text: str) -> Command | None:
    first = "".join(text.lower().split()[:1]).rstrip("?!")
    commands = typed_commands(terminal=False)
    return next((command for command in commands if command.name == first), None)

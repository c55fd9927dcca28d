"""Parses command text into a Request, undoing smart quotes and the link markup of chat apps."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bot.commands.definition import HEAD, MAX_COMMAND_LENGTH, Command, Request
from bot.commands.table import find_command, typed_commands
from bot.model.errors import UsageError, did_you_mean, quoted
from bot.model.names import REPO_PATTERN

_WORD_PATTERN = r"""(?:<[^<>]*>|"[^"]*"|(?<![^\s:=])'[^']*'(?!\w)|[^\s"])+"""
_OPTION_PATTERN = (
    r"(?s)(?:--|[—–])(?P<dashed_key>[a-z][a-z-]*)(?:[=:](?P<dashed_value>.*))?"
    r"|(?P<plain_key>[a-z_][a-z_-]+)[:=](?!//)(?P<plain_value>.*)"
)


def parse_text(text: str) -> Request:
    """Read everything after the slash command, such as `run acme/widgets branch:"my fix"`."""
    return parse_words(split_words(text), terminal=False)


def split_words(text: str) -> list[str]:
    _check_length(text)
    text = _normalize_quotes(text)
    if text.count('"') % 2:
        raise UsageError("A quote is opened and never closed.")
    return re.findall(_WORD_PATTERN, text)


def parse_words(words: Sequence[str], *, terminal: bool) -> Request:
    if not words:
        return Request(find_command("help"))
    names = [command.name for command in typed_commands(terminal=terminal)]
    if (name := words[0].lower()) in names:
        return parse_arguments(find_command(name), words[1:], {}, terminal=terminal)
    if implies_run_command(words[0]):
        return parse_arguments(find_command("run"), words, {}, terminal=terminal)
    hint = did_you_mean(name, names) or " Try help."
    raise UsageError(f"There is no command {quoted(words[0])}.{hint}")


def implies_run_command(first_word: str) -> bool:
    """Return whether the first word is a link, repository, option or number, which means `run`."""
    return "/" in first_word or bool(re.match(r"(?i)[a-z]+:|#?[0-9]+$", first_word))


def parse_arguments(
    command: Command, words: Sequence[str], given: Mapping[str, str], *, terminal: bool
) -> Request:
    """Combine typed words with the already named options in `given`, and validate them all."""
    # A shell's wildcard can expand to any number of paths.
    takes_files = terminal and command.takes_files
    if not takes_files:
        _check_length(" ".join((*words, *given.values())))
    positional: list[str] = []
    pairs = list(given.items())
    rest = iter(words)
    for word in rest:
        if pair := _parse_option(command, word, rest, terminal=terminal):
            pairs.append(pair)
        elif re.fullmatch(r"#[0-9]+", word) and command.option("number"):
            named = "number" in dict(pairs) or _names_a_run([*words, *given.values()])
            is_base = named and command.option("base")
            pairs.append(("base" if is_base else "number", word))
        else:
            positional.append(_unwrap(word))
    if takes_files and not _is_repo_and_run_id(positional):
        positional = ["\n".join(positional)]
    pairs += _assign_positionals(
        command, list(filter(None, positional)), taken=[key for key, _ in pairs]
    )
    return Request(command, _validate(command, pairs))


def _validate(command: Command, pairs: list[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, text in pairs:
        option = command.option(key)
        assert option
        if not (text := _unwrap(text)):
            raise UsageError(f"{key}: needs a value. {option.help}.")
        if values.setdefault(key, option.validate(text)) != option.validate(text):
            raise UsageError(f"{key}: is given twice. Keep one, or join a list with commas.")
    for option in command.options:
        if option.required and option.name not in values:
            raise UsageError(f"{command.name} needs more. For example: {command.example}")
    return values


def _parse_option(
    command: Command, word: str, rest: Iterator[str], *, terminal: bool
) -> tuple[str, str] | None:
    """Parse `key:value` or `--key value`, or return None if the word is not an option.

    The value is taken from `rest` if it is missing or ends with a comma. A flag such as `--csv`
    means "yes". An option that the command does not have raises UsageError.
    """
    match = re.fullmatch(_OPTION_PATTERN, word, re.IGNORECASE)
    if not match:
        return None
    key = (match["dashed_key"] or match["plain_key"]).lower()
    value = match["dashed_value"] or match["plain_value"]
    # A job's name, such as `build-linux:test`, can look like an option.
    if "-" in key and match["plain_key"] and not command.option(key):
        return None
    known = {
        option.name: option for option in command.options if terminal or not option.terminal_only
    }
    if key not in known:
        hint = did_you_mean(key, known) or f" It has: {', '.join(known) or 'none'}."
        raise UsageError(f"{command.name} has no option {quoted(key)}.{hint}")
    if not value:
        value = "yes" if known[key].kind == "flag" and match["dashed_key"] else next(rest, "")
    while value.endswith(",") and (more := next(rest, "")):
        value += more
    return key, value


def _assign_positionals(
    command: Command, words: list[str], taken: list[str]
) -> list[tuple[str, str]]:
    """Assign the words that have no key to the positional options that are still free."""
    slots = [
        option.name for option in command.options[: command.positional] if option.name not in taken
    ]
    pairs = []
    takes_repo_list = command.option("days") or command.option("status")
    if takes_repo_list and slots and len(words) > 1 and all(map(_is_repo_or_link, words)):
        return [(slots[0], ",".join(words))]
    if (
        words
        and slots[:1] == ["run"]
        and ("name" not in slots or words[0] == HEAD or _is_repo_or_link(words[0]))
    ):
        size = 2 if _is_repo_and_run_id(words) else 1
        pairs.append(("run", " ".join(words[:size])))
        words = words[size:]
    slots = [slot for slot in slots if slot != "run"]
    if not words:
        return pairs
    if slots[:1] in (["repos"], ["which"]):
        return [*pairs, (slots[0], ",".join(words))]
    if slots and (len(words) == 1 or slots[0] in ("name", "base")):
        return [*pairs, (slots[0], " ".join(words))]
    raise UsageError(
        f"{command.name} does not understand {quoted(words[-1])}. Write options as key:value, "
        f"with quotes around a value that has spaces. For example: {command.example}"
    )


def _names_a_run(words: Sequence[str]) -> bool:
    """Return whether the words already identify a run, a pull request or a commit."""
    marks = (
        rf"(?i)/(?:runs|pull|commit)/\w|{REPO_PATTERN}(?:#|/? )[0-9]|(?:^| )(?:pr[:=]|--pr|"
        rf"[0-9]{{7}})"
    )
    return bool(re.search(marks, " ".join(words)))


def _is_repo_and_run_id(words: Sequence[str]) -> bool:
    return bool(re.fullmatch(rf"{REPO_PATTERN}/? [0-9]+", " ".join(words[:2])))


def _is_repo_or_link(word: str) -> bool:
    return "/" in word and " " not in word


def _unwrap(text: str) -> str:
    """Remove surrounding quotes, and the markup that a chat app adds to a link."""
    text = _normalize_quotes(text).strip()
    if text.count('"') < 3:
        text = re.sub(r"""(?s)^(["'`])(.*)\1$""", r"\2", text)
    else:
        text = text.replace('"', "")
    # Slack makes a link of anything like a host name, such as `release.io`, and keeps it as label.
    text = re.sub(r"<http://([^|>]*)\|\1>", r"\1", text)
    text = re.sub(r"<(https?://[^|>]*)(?:\|[^>]*)?>", r"\1", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _normalize_quotes(text: str) -> str:
    return text.translate(str.maketrans("“”„‘’\u00a0", '"""\'\' ', "\u200b\ufeff"))


def _check_length(text: str) -> None:
    if len(text) > MAX_COMMAND_LENGTH:
        raise UsageError(
            f"That is over the limit of {MAX_COMMAND_LENGTH:,} characters for a command."
        )

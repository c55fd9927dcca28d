"""Parse a Discord message or command tree and check it against Discord's limits."""

import re

from tests.fakes.messages import ChatMessage, units, within


def read(message, channel, files):
    """Raise AssertionError where Discord would say 50035."""
    content, embeds = within(message.get("content") or "", 0, 2000), message.get("embeds") or []
    assert content or embeds or files
    assert len(embeds) <= 10
    within(str(message.get("nonce", "")), 0, 25)
    texts = [
        text
        for embed in embeds
        for text in (
            within(embed.get("title", ""), 0, 256),
            within(embed.get("description", ""), 0, 4096),
            within(embed.get("footer", {}).get("text", ""), 0, 2048),
        )
    ]
    assert sum(map(units, texts)) <= 6000
    for attachment in message.get("attachments") or []:
        within(attachment.get("description", ""), 0, 1024)
    seen = ChatMessage(
        channel, _shown("\n".join(filter(None, [content, *texts]))), message, files=files
    )
    seen.buttons, seen.pings = _buttons(message.get("components") or []), _pings(message, content)
    return seen


def _shown(markup):
    """Return what a reader sees: a link's label, an escaped character, and code as it is."""
    pieces = re.split(r"(?s)(?<!\\)```\n?(.*?)\n?```", markup)
    unlinked = (re.sub(r"(?<!\\)\[([^]]*)\]\(\S+?\)", r"\1", piece) for piece in pieces[::2])
    pieces[::2] = (re.sub(r"\\(\W|_)", r"\1", piece) for piece in unlinked)
    return "".join(pieces)


def _buttons(rows):
    assert len(rows) <= 5
    assert all(1 <= len(row["components"]) <= 5 for row in rows)
    buttons = [button for row in rows for button in row["components"]]
    assert len({within(button["custom_id"], 1, 100) for button in buttons}) == len(buttons)
    return {within(button["label"], 1, 80): button for button in buttons}


def _pings(message, content):
    allowed = message.get("allowed_mentions") or {"parse": ["users", "roles", "everyone"]}
    kinds = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": r"@(everyone|here)"}
    return sorted(
        found[0]
        for kind, pattern in kinds.items()
        for found in re.finditer(pattern, content)
        if kind in allowed.get("parse", []) or found[1] in map(str, allowed.get(kind, []))
    )


def check_command(command):
    if command["type"] == 3:
        assert not command.get("description")
        assert not command.get("options")
        within(command["name"], 1, 32)
    else:
        assert tree_size(command) <= 8000


def tree_size(command):
    """Check a command or option, and count the characters that go toward its limit of 8,000."""
    assert re.fullmatch(r"[a-z0-9_-]{1,32}", command["name"])
    options, choices = command.get("options", []), command.get("choices", [])
    assert len(options) <= 25
    assert len(choices) <= 25
    required = [bool(option.get("required")) for option in options]
    assert required == sorted(required, reverse=True)
    words = [command["name"], within(command["description"], 1, 100)]
    words += [f"{choice['name']}{choice['value']}" for choice in choices]
    return sum(map(len, words)) + sum(map(tree_size, options))

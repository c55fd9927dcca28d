"""Parse a Slack message and check it against Block Kit's limits."""

import json
import re

from tests.fakes.messages import ChatMessage, within


def read(message, channel, ready_files):
    """Raise AssertionError where Slack would say `invalid_blocks`."""
    assert not message.get("link_names")
    assert message.get("parse") != "full"
    blocks, seen = message.get("blocks") or [], ChatMessage(channel, "", message)
    top = within(message.get("text", ""), 0 if blocks else 1, 4000)
    assert len(blocks) <= 50
    assert len(json.dumps(blocks)) <= 13_000
    lines = [_block(block, seen, ready_files) for block in blocks]
    seen.text = "\n".join(lines) if blocks else top
    seen.pings = sorted({*seen.pings, *_mentions(top, verbatim=False)})
    return seen


def _block(block, seen, ready_files):
    match block["type"]:
        case "rich_text":
            assert block["elements"]
            return "\n".join(map(_rich_part, block["elements"]))
        case "section":
            return _text(block["text"], 3000, seen)
        case "context":
            assert 1 <= len(block["elements"]) <= 10
            return "\n".join(_text(element, 3000, seen) for element in block["elements"])
        case "image":
            seen.files["chart.png"] = ready_files[block["slack_file"]["id"]]
            return within(block["alt_text"], 1, 2000)
        case "actions":
            ids = [within(element["action_id"], 1, 255) for element in block["elements"]]
            assert 1 <= len(ids) == len(set(ids)) <= 25
            seen.buttons = {
                _text(element["text"], 75, seen): element for element in block["elements"]
            }
            return ""
    raise AssertionError(f"The fake does not know the block {block['type']}")


def _rich_part(part):
    pieces = part["elements"]
    assert pieces
    assert all(piece["type"] in ("text", "link") for piece in pieces)
    assert all(within(piece["url"], 1, 3000) for piece in pieces if piece["type"] == "link")
    return "".join(within(piece["text"], 1, 12_000) for piece in pieces)


def has_rich_text(message):
    return any(block["type"] == "rich_text" for block in message.get("blocks") or [])


def _text(text, maximum, seen):
    if text["type"] == "mrkdwn":
        seen.pings += _mentions(text["text"], verbatim=text.get("verbatim", False))
    return within(text["text"], 1, maximum)


def _mentions(text, *, verbatim):
    bare = [] if verbatim else re.findall(r"@(?:here|channel|everyone)", text)
    return [*re.findall(r"<[@!][^>]*>", text), *bare]

"""Draw what the fake chats received at a phone's width, for looking at messages.

    script/test -p tests.pictures --pictures DIRECTORY tests/chat/test_pasted_links.py

writes a page for each test that used a chat and, if Chromium is installed, a picture of it. A
script can call `draw` itself. The look is an imitation, good for judging length and layout.
"""

import base64
import html
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from tests.fakes.messages import ChatMessage

WIDTH, MAX_HEIGHT = 390, 6000
STYLE = f"""
html {{ background: #fff }}
body {{ width: {WIDTH}px; margin: 0; font: 15px/1.4 Lato, "Liberation Sans", sans-serif }}
h6 {{ margin: 0; padding: 4px 12px; background: #ddd }}
article {{ padding: 10px 12px 10px 52px; white-space: pre-wrap; overflow-wrap: anywhere;
  border-bottom: 1px solid #bbb; color: #1d1c1d }}
article > * + *, .embed > * + * {{ margin-top: 8px }}
article.discord {{ background: #313338; color: #dbdee1 }}
.embed {{ background: #2b2d31; border-left: 4px solid; border-radius: 4px; padding: 10px;
  font-size: 14px }}
a {{ color: #1264a3 }} .discord a {{ color: #00a8fc }}
small {{ display: block; font-size: 12px; opacity: .7 }}
code, pre {{ font: 12px/1.5 "Liberation Mono", monospace; background: #8882; border-radius: 3px }}
pre {{ margin: 4px 0; padding: 6px; white-space: pre-wrap; border: 1px solid #8884 }}
button {{ margin: 0 6px 6px 0; padding: 5px 10px; font-weight: bold }}
img {{ display: block; max-width: 100% }}
"""
MARKUP = (
    r"\\(?P<escaped>\W|_)|```\n(?P<pre>.*?)\n```\n?|`(?P<code>[^`]*)`|\*\*(?P<b>(?:\\.|.)+?)\*\*"
    r"|\[(?P<a>[^]]*)\]\(\S+?\)|(?P<plain>.)"
)


def draw(path, messages):
    """Write PATH.html and PATH.png. Each item is a message of either fake, or a caption."""
    page, picture = Path(f"{path}.html").resolve(), Path(f"{path}.png").resolve()
    body = "".join(_tag("h6", m) if isinstance(m, str) else _message(m) for m in messages)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(f"<!doctype html><meta charset=utf-8><style>{STYLE}</style>{body}", "utf-8")
    if browser := shutil.which("chromium"):
        _screenshot(browser, page, picture)


def received(chat):
    """List a fake's replies, posts as they stand now, and unfurls, in the order that they came."""
    unfurls = [seen for call in getattr(chat, "unfurls", ()) for seen in call["seen"].values()]
    replies = [message for message in chat.replies.values() if isinstance(message, ChatMessage)]
    return [
        message.now for message in sorted([*replies, *chat.posts, *unfurls], key=lambda m: m.at)
    ]


def _screenshot(browser, page, picture):
    with tempfile.TemporaryDirectory() as profile:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        headless = ["--headless", "--no-sandbox", f"--user-data-dir={profile}", *offline]
        shot = [f"--screenshot={picture}", f"--window-size=600,{MAX_HEIGHT}", "--hide-scrollbars"]
        command = [browser, *headless, *shot, page.as_uri()]
        subprocess.run(command, check=True, capture_output=True, timeout=60)
    with Image.open(picture) as whole:
        height = ImageChops.invert(whole.convert("RGB")).getbbox()[3]
        cropped = whole.crop((0, 0, WIDTH, height))
    cropped.save(picture)


def _message(seen):
    in_discord = "allowed_mentions" in seen.raw
    parts = _discord(seen) if in_discord else _slack(seen)
    buttons = "".join(_tag("button", label) for label in seen.buttons)
    kind = "discord" if in_discord else "slack"
    return f"<article class={kind}>{''.join(parts)}<div>{buttons}</div></article>"


def _slack(seen):
    if not seen.raw.get("blocks"):
        yield _tag("div", html.unescape(seen.raw["text"]))
    for block in seen.raw.get("blocks") or []:
        match block["type"]:
            case "rich_text":
                yield f"<div>{''.join(map(_rich_part, block['elements']))}</div>"
            case "section":
                yield _tag("div", block["text"]["text"])
            case "context":
                yield _tag("small", "  ".join(element["text"] for element in block["elements"]))
            case "image":
                yield _chart(seen)


def _rich_part(part):
    def piece(element):
        styles = {"bold": "b", "code": "code"}
        text = _tag("a" if element["type"] == "link" else "span", element["text"])
        return next((f"<{styles[s]}>{text}</{styles[s]}>" for s in element.get("style", ())), text)

    tag = "pre" if part["type"] == "rich_text_preformatted" else "div"
    return f"<{tag}>{''.join(map(piece, part['elements']))}</{tag}>"


def _discord(seen):
    if seen.raw.get("content"):
        yield f"<div>{_markdown(seen.raw['content'])}</div>"
    for embed in seen.raw.get("embeds") or []:
        title = _markdown(embed.get("title", ""))
        yield f'<div class=embed style="border-color: #{embed.get("color", 0x1E1F22):06x}">'
        yield f"<div><b>{f'<a>{title}</a>' if embed.get('url') else title}</b></div>"
        yield f"<div>{_markdown(embed.get('description', ''))}</div>"
        yield _chart(seen) if embed.get("image") else ""
        yield _tag("small", embed.get("footer", {}).get("text", "")) + "</div>"


def _markdown(text):
    def piece(found):
        kind, inner = found.lastgroup, found[found.lastgroup]
        if kind == "b":
            return f"<b>{_markdown(inner)}</b>"
        return html.escape(inner) if kind in ("escaped", "plain") else _tag(kind, inner)

    return re.sub(MARKUP, piece, text, flags=re.DOTALL)


def _chart(seen):
    return f'<img src="data:image/png;base64,{base64.b64encode(seen.files["chart.png"]).decode()}">'


def _tag(name, text):
    return f"<{name}>{html.escape(text)}</{name}>"


def pytest_addoption(parser):
    parser.addoption("--pictures", type=Path, required=True, help="Where to put the pictures")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    finally:
        chats = {item.funcargs[n] for n in ("slack", "discord", "chat") if n in item.funcargs}
        if messages := [message for chat in chats for message in received(chat)]:
            directory = item.config.invocation_params.dir / item.config.getoption("pictures")
            draw(directory / re.sub(r"\W+", "-", item.name).strip("-")[:120], messages)

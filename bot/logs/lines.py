"""Parse log bytes into lines without timestamps, colour codes or control characters."""

import re

from msgspec import Struct

from bot.logs.continued_secrets import mask_continued_values

MAX_LINE_CHARS = 1000
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z"
# `gh run view --log` puts the job and the step before each line.
_PREFIX = rf"([^\t]{{1,200}}+\t[^\t]{{1,300}}+\t)?{TIMESTAMP} ?"
_INVISIBLE = (
    # Newer versions of `gh` write the escape character as `^[`.
    r"\x1b\[[0-?]{0,40}+[ -/]?[@-~]|\^\[\[[\d;]{0,40}+[mKG]"
    r"|\x1b\][^\x07\x1b\n]{0,500}+(?:\x07|\x1b\\)?|\x1b[()][0-B]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff]"
)
_MARK = r"(?:##\[([a-z-]{1,12})(?: [^\]]{0,500}+)?\]|::(error|warning)(?: [^:]{0,500}+)?::)"
_PRIVATE_KEY_BODY = r"(?:\S+ +){0,3}(?:[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info):.*)"


class Line(Struct, frozen=True):
    text: str
    indent: int = 0
    mark: str = ""
    """The runner's mark on the line: `error`, `warning`, `group`, `command` and so on."""


def parse_lines(data: bytes) -> list[Line]:
    invisible, prefix, mark = map(re.compile, (_INVISIBLE, _PREFIX, _MARK))
    lines: list[Line] = []
    columns = ""
    in_annotation = in_key = False
    for raw in data.decode("utf-8", errors="replace").split("\n"):
        text = raw[: 4 * MAX_LINE_CHARS]
        if not text.isprintable() or "^[[" in text:
            text = invisible.sub("", text)
        if stamped := prefix.match(text):
            columns, text = stamped[1] or "", text[stamped.end() :]
        else:
            text = text.removeprefix(columns)
        kind = ""
        while marked := mark.match(text):
            kind, text = kind or marked[1] or marked[2], text[marked.end() :]
        # The later lines of an annotation have no timestamp, and count as indented under it.
        if stamped:
            in_annotation = kind == "error"
        line = _build_line(text, kind, extra_indent=in_annotation and not stamped)
        if not (in_key and re.fullmatch(_PRIVATE_KEY_BODY, line.text)):
            in_key = "PRIVATE KEY" in text and "BEGIN" in text
            lines.append(line)
    return _mask_continued_values(lines)


def _mask_continued_values(lines: list[Line]) -> list[Line]:
    """Mask the secrets that span lines now, because later stages mask each line on its own."""
    texts = mask_continued_values(" " * line.indent + line.text for line in lines)
    return [
        Line(text.lstrip(), line.indent, line.mark) if "***" in text else line
        for line, text in zip(lines, texts, strict=True)
    ]


def _build_line(text: str, mark: str, extra_indent: bool) -> Line:
    if len(text) > MAX_LINE_CHARS:
        # Half a credential might not be recognised, so cut between words where possible.
        space = text.rfind(" ", MAX_LINE_CHARS * 3 // 4, MAX_LINE_CHARS)
        text = text[: space if space > 0 else MAX_LINE_CHARS]
    text = text.replace("\t", "  ").replace("\N{NO-BREAK SPACE}", " ").rstrip()
    bare = text.lstrip()
    return Line(bare, len(text) - len(bare) + extra_indent, mark)

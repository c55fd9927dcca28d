"""Streams the elements of untrusted XML, without keeping its text."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.parsers import expat

from bot.test_formats.limits import MAX_TOKEN_BYTES, Allowance, Unreadable, too_long

_MAX_DISTINCT_NAMES = 10_000
# Tools copy a test's output into the report, with characters that XML forbids, such as ESC.
_CONTROL_BYTES = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_FORBIDDEN_REFERENCE = (
    rb"&#(?:[xX]0{0,4}(?i:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef])"
    rb"|0{0,4}(?:[0-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3}|6553[45]));"
)
_LONGEST_REFERENCE = 12


def stream_elements(
    chunks: Iterable[str],
    elements: Allowance,
    on_start: Callable[[str, dict[str, str]], None],
    on_end: Callable[[str], None],
) -> None:
    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler = on_start
    parser.EndElementHandler = on_end
    parser.StartDoctypeDeclHandler = _refuse_declarations
    fed = 0
    try:
        for data in _without_forbidden_characters(chunks):
            elements.spend(data.count(b"<") - data.count(b"</"))
            parser.Parse(data)
            fed += len(data)
            # Expat keeps an unfinished tag, and every distinct name, in memory.
            if fed - parser.CurrentByteIndex > MAX_TOKEN_BYTES:
                raise too_long("a tag")
            if len(parser.intern) > _MAX_DISTINCT_NAMES:
                raise Unreadable(f"it has over {_MAX_DISTINCT_NAMES:,} kinds of tag or attribute")
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise Unreadable(f"it is cut off or damaged at line {error.lineno:,}") from error


def _refuse_declarations(
    name: str, system_id: str | None, public_id: str | None, has_declarations: int
) -> None:
    if has_declarations:
        raise Unreadable("it has XML entity or type declarations, which are not allowed")


def _without_forbidden_characters(chunks: Iterable[str]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        text = chunk.replace("\ufffe", "").replace("\uffff", "")
        data = held + text.encode().translate(None, _CONTROL_BYTES)
        # A character reference may continue in the next chunk.
        cut = data.rfind(b"&", -_LONGEST_REFERENCE)
        data, held = (data, b"") if cut < 0 else (data[:cut], data[cut:])
        yield re.sub(_FORBIDDEN_REFERENCE, b"", data)
    yield held

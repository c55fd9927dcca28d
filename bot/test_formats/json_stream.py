"""Walks a large JSON document, holding one value at a time in memory."""

import json
import re
from collections.abc import Iterator

from bot.test_formats.limits import MAX_TOKEN_BYTES, Allowance, Unreadable, too_deep, too_long

_LONGEST_NUMBER = 100


class JsonStream:
    def __init__(self, chunks: Iterator[str], elements: Allowance) -> None:
        self._chunks = chunks
        self._elements = elements
        self._text = ""
        self._position = 0
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._find_token = re.compile(r"[^ \t\r\n]").search

    def keys(self) -> Iterator[object]:
        """Yield each key of an object. The caller must then read that key's value."""
        for _ in self._members("{", "}"):
            self._elements.spend(1)
            key = self.value()
            self._expect(":")
            yield key

    def items(self) -> Iterator[object]:
        """Yield each value of an array."""
        for _ in self._members("[", "]"):
            yield self.value()

    def value(self) -> object:
        self.peek()
        if len(self._text) - self._position <= _LONGEST_NUMBER:
            self._fill(_LONGEST_NUMBER)
        while True:
            start = self._position
            try:
                value, self._position = self._decode(self._text, start)
            except RecursionError:
                raise too_deep() from None
            except ValueError as error:
                available = len(self._text) - start
                if available > MAX_TOKEN_BYTES:
                    raise too_long("a damaged value, or one") from error
                if not self._fill(min(2 * available, MAX_TOKEN_BYTES)):
                    raise _damaged() from error
            else:
                return value

    def peek(self) -> str:
        """Skip white space, and return the next character."""
        while not (token := self._find_token(self._text, self._position)):
            self._position = len(self._text)
            if not self._fill(0):
                raise _damaged()
        self._position = token.start()
        return token[0]

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._position += 1
                yield
        self._expect(closing)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise _damaged()
        self._position += 1

    def _fill(self, wanted: int) -> bool:
        """Read until more than `wanted` characters are ahead. Return whether any were added."""
        added = False
        while len(self._text) - self._position <= wanted:
            if (chunk := next(self._chunks, None)) is None:
                break
            # Four plain values take about as long to read as one object.
            self._elements.spend(chunk.count("[") + chunk.count("{") + chunk.count(",") // 4)
            self._text, self._position, added = self._text[self._position :] + chunk, 0, True
        return added


def _damaged() -> Unreadable:
    return Unreadable("it is cut off or damaged")

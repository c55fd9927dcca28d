"""Makes a report's text safe to store and show: masked, on one line, and of limited length."""

import re
import zlib

from bot.logs.masking import mask
from bot.test_formats.limits import Budget

MAX_NAME_LENGTH = 1000
# Masking takes far longer than parsing, so it is kept for text with one of these signs: an
# assignment, an address, an argument, a label with a value, a token's prefix, or a random word.
_MAY_HOLD_SECRET = (
    r"[=@]|:[ /\"']| -|(?:pass|pwd|secret|token|key|auth|cred|bearer|basic)\w{0,20}+[^\w\]]."
    r"|gh[pousr]_|_pat_|gl\w{2,3}-|xox|xapp-|sk[-_]|akia|aiza|eyj|\.com/"
    r"|(?<![a-z0-9])(?=[a-z]*+\d)[a-z0-9]{12}|[a-z0-9]{40}"
)


class NameCleaner:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._may_hold_secret = re.compile(_MAY_HOLD_SECRET).search
        self._same_digits = bytes.maketrans(b"0123456789", b"7777777777")
        self._harmless: set[bytes] = set()
        """The texts that needed no masking, with all digits alike, as parameters often differ."""

    def clean(self, text: str) -> str:
        cleaned = text[: 2 * MAX_NAME_LENGTH]
        if not cleaned.isprintable():
            cleaned = re.sub(r"\x1b\[[\d;]*m", "", cleaned.encode(errors="replace").decode())
            cleaned = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", cleaned)
        cleaned = self._masked(cleaned).strip()
        if len(cleaned) > MAX_NAME_LENGTH:
            # The checksum keeps apart long names that differ only near the end.
            checksum = zlib.crc32(text.encode(errors="replace"))
            return f"{cleaned[: MAX_NAME_LENGTH - 9]}…{checksum:08x}"
        return cleaned

    def _masked(self, text: str) -> str:
        shape = text.encode().translate(self._same_digits)
        if shape in self._harmless or not self._may_hold_secret(text.lower()):
            return text
        self._budget.masked.spend(len(text))
        masked = mask(text)
        if masked == text:
            self._harmless.add(shape)
        return masked

"""Makes a report's text safe to store and show: masked, on one line, and of limited length."""

import re
import zlib
from string import ascii_lowercase, digits

from bot.logs.masking import mask
from bot.test_formats.limits import Budget

MAX_NAME_LENGTH = 1000
# Masking takes far longer than parsing, so it is kept for text with one of these signs: an
# assignment, an address, an argument, a label with a value, a token's prefix, or a random word.
_SIGNS = (
    *(b"=", b"@", b": ", b":/", b':"', b":'", b" -", b".com/", b"_pat_", b"xox", b"xapp-", b"akia"),
    *(b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_", b"glpat-", b"sk-", b"k_live_", b"aiza", b"eyj"),
    *(b"'-", b'"-', b"identified ", b"securestring", b"k_test_", b"ya29.", b"gocspx-", b"sg."),
    *(b"asia", b"abia", b"acca", b"glrt-", b"gldt-", b"glptt-", b"glcbt-", b"pypi-ag", b"sntry"),
    *(b"hvs.", b"hvb.", b"hvr.", b".org/bot"),
)
_LABELS = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"cred", b"bearer", b"basic")
_VALUE_AFTER_LABEL = rb"\w{0,20}+[^\w\]]."
_RANDOM_WORD = (
    rb"(?<![a-z0-9])(?:(?=[a-z]*+\d)[a-z0-9]{12}|[a-z]{40}|(?<=_)[a-z]{24}|[mno][a-z]{23,27}\.)"
)
_LONG_WORD = b"a" * 12


class NameCleaner:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        labelled = (label + _VALUE_AFTER_LABEL for label in _LABELS)
        self._has_sign = re.compile(b"|".join((*map(re.escape, _SIGNS), *labelled))).search
        self._has_random_word = re.compile(_RANDOM_WORD).search
        self._letters_alike = bytes.maketrans((ascii_lowercase + digits).encode(), b"a" * 36)
        self._digits_alike = bytes.maketrans(digits.encode(), b"7" * 10)
        self._sign_shapes = [sign.translate(self._digits_alike) for sign in _SIGNS + _LABELS]
        self._harmless: set[bytes] = set()
        """The texts that masking left as they were. Parameters often differ only in digits."""

    def clean_all(self, texts: list[str]) -> list[str]:
        """Clean many names. Checking them together is much faster, and usually finds nothing."""
        joined = "|".join(texts)
        if joined.isprintable() and max(map(len, texts)) <= MAX_NAME_LENGTH:
            lower = joined.encode().lower()
            # Names that differ only in digits are searched once.
            shapes = b"|".join(set(lower.translate(self._digits_alike).split(b"|")))
            if not (any(map(shapes.__contains__, self._sign_shapes)) or self._looks_random(lower)):
                return list(map(str.strip, texts))
        return list(map(self.clean, texts))

    def clean(self, text: str) -> str:
        cleaned = text[: 2 * MAX_NAME_LENGTH]
        if not cleaned.isprintable():
            cleaned = re.sub(r"\x1b\[[\d;]*m", "", cleaned.encode(errors="replace").decode())
            cleaned = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", cleaned)
        cleaned = self._masked(cleaned) if cleaned else ""
        if len(cleaned) > MAX_NAME_LENGTH:
            # The checksum keeps apart long names that differ only near the end.
            checksum = zlib.crc32(text.encode(errors="replace"))
            return f"{cleaned[: MAX_NAME_LENGTH - 9]}…{checksum:08x}"
        return cleaned.strip()

    def _looks_random(self, lower: bytes) -> bool:
        has_long_word = _LONG_WORD in lower.translate(self._letters_alike)
        return has_long_word and bool(self._has_random_word(lower))

    def _masked(self, text: str) -> str:
        encoded = text.encode()
        shape, lower = encoded.translate(self._digits_alike), encoded.lower()
        if shape in self._harmless or not (self._has_sign(lower) or self._looks_random(lower)):
            return text
        self._budget.masked.spend(len(text))
        masked = mask(text)
        if masked == text:
            self._harmless.add(shape)
        return masked

"""Normalize a line by removing what varies between runs, such as times, ids and paths."""

import re
import zlib

WORKSPACE_PATH = (
    r"(?:/home/runner/work|/Users/runner/work|/__w|\b[A-Z]:[\\/]a|/_work)"
    r"[\\/][\w.-]++[\\/][\w.-]++[\\/]|/github/workspace/"
)
_SUBSTITUTIONS = (
    (WORKSPACE_PATH, ""),
    (r"\\", "/"),
    (r"\b(CVE|GO|RUSTSEC|PYSEC)-(\d{4})-(\d+)", r"\1x\2x\3"),
    # Of a path outside the repository, only the file's name tells one failure from another.
    (r"(?<![\w./:@~#…-])(?:[A-Z]:|~)?(?:/[\w.@+~-]++(?=/))+/", "…/"),
    (r"\?[\w%-]++=\S*", ""),
    (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|\b0x[0-9a-fA-F]++", "#"),
    (r"(?<![A-Za-z0-9])(?:(?=[a-f]{0,40}+\d)[0-9a-f]{4,}+(?![A-Za-z])|tmp\.?\w{6,}+)", "#"),
    (r"\b(?=(?:[a-z]*+\d++){3})[a-z\d]{12,}+\b", "#"),
    # `TS2322`, `E501` and `utf8` are names, and a 404 is another failure than a 503.
    (r"(?i)\b(http|status|code|error|response):? \(?([45]\d\d)\b", r"\1_\2"),
    (r"(?<!\w)v?\d(?:[\d_T]|[.:,-](?=\d))*+(?: ?(?:[mµn]?s|m|h|[kKMG]i?B|B)\b)?", "#"),
    (r"#(?:[ \dhms.]*+#)+", "#"),
    (r"\s\s+", " "),
)


def normalize(text: str) -> str:
    for pattern, replacement in _SUBSTITUTIONS:
        text = re.sub(pattern, replacement, text)
    return text


def fingerprint(text: str) -> int:
    """Hash a normalized line to a 32-bit number that is the same in every process."""
    return zlib.crc32(re.sub(r"[\d#\s]+", "", normalize(text[:300])).encode())

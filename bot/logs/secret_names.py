"""Decide whether the name of a variable, key, header or option is the name of a secret."""

import re
from enum import Enum, auto


class Secrecy(Enum):
    NONE = auto()
    POSSIBLE = auto()
    """The value is masked only if it looks random."""
    CERTAIN = auto()


SECRET_WORD_HINT = r"(?i)pass|pw|secret|token|cred|key|auth|cookie|pat|login|sess|jwt|salt|sid"
"""Every name of a secret contains a match, so text without one needs no closer look."""

_KEY_KINDS = "api|access|secret|private|account|signing|encryption|license|deploy|master|app|auth"
_SECRET_WORD = (
    r"(?:pass_?(?:word|wd|phrase|code)|(?:_|store|key|db|ssh)pass|pwd|_pw|secrets?|token"
    rf"|credentials?|creds|(?:{_KEY_KINDS})_?keys?|_auth|_pat|sonar_login"
    r"|authori[sz]ation|cookies?)(?![a-z])"
)
_AMBIGUOUS_WORD = (
    r"(?:^|_)(?:pass|pw|auth|jwt|salt|sid|tokens|passwords|[a-z]*sess(?:ion)?_?id|session)$"
    r"|(?<!cache)(?<!restore)(?<!primary)(?<!foreign)(?<!public)(?<!host)_key$"
)
# `API_KEY_PROD` is a secret, and `API_KEY_FILE` only describes one.
_VARIANT = (
    r"(?:_?(?:\d+|prod|production|stag(?:e|ing)|dev|development|qa|live|ci|old|new|b|base|hex|raw"
    r"|value|data|hash|plain|text|string|confirm|confirmation|admin|v)(?![a-z]))*+"
)
_DESCRIPTION = (
    r"_(?:file|path|dir|url|uri|endpoint|name|id|arn|type|length|len|count|size|limit|ttl|timeout"
    r"|expiry|expires|at|enabled|required|stdin|helper|provider|error|exception|test|tests|spec)$"
)


def secrecy_of(name: str) -> Secrecy:
    """Classify a name by its words, in any case and with any separator between them."""
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|[ .-]", "_", name).lower()
    if re.search(f"{_SECRET_WORD}{_VARIANT}_*$", words):
        return Secrecy.CERTAIN
    is_variable = name.isupper() and not name.endswith(("_FILE", "_PATH", "_DIR"))
    if words.endswith("secret_id") or (is_variable and re.search(_SECRET_WORD, words)):
        return Secrecy.CERTAIN
    if re.search(_DESCRIPTION, words):
        return Secrecy.NONE
    if re.search(r"[A-Z]_KEY(?:_|\d*$)", name):
        return Secrecy.CERTAIN
    if re.search(_SECRET_WORD, words):
        return Secrecy.POSSIBLE
    return Secrecy.POSSIBLE if re.search(_AMBIGUOUS_WORD, words) else Secrecy.NONE

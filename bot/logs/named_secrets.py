"""Find secrets by one rule: a secret-like name, any quoting or separator, and then a value.

The time is linear in the text. A value is judged by a bounded prefix, and the search resumes after
the end of each secret.
"""

import re
from collections.abc import Iterator

from bot.logs.secret_names import SECRET_WORD_HINT, Secrecy, secrecy_of

_MAX_NAME_LENGTH = 100
_JUDGED_LENGTH = 200

_NAME = r"(?i:(?:api|access|secret|private) (?=key\b))?[\w.-]++"
_QUOTE = r"""(?:\\{0,7}+["'`]|&quot;|&\#39;|%22)"""
_STRING_PREFIX = r"(?:[bBrRuUfL]{1,2}|[@$])?"
_SEPARATOR = rf"""(?x)
    (?P<name_quote>{_QUOTE})? [\])]? (?:
        (?P<assignment>
            (?: :[ ]?[\w&\[\]]{{1,20}}+(?=[ ]=[ ]) )?   # A type: `password: str = "x"`.
            [ \t]{{0,40}}+ (?: => | [:?+]?=(?!=) | %3[Dd] | (?<=[ ])(?:->|<-)(?=[ ]) )
          | (?: [ ](?!value)[\w-]{{1,20}}+="[^"\n]{{0,60}}+" ){{0,4}}+   # Other HTML attributes.
            [ ,]{{1,9}}+ {_QUOTE}? (?i:(?:parameter)?value) {_QUOTE}? [ ]?[:=]
        )
      | (?P<colon> [ \t]{{0,40}}+ (?: :(?!:) | %3[Aa] ) )
      | (?P<comma> [ ]?, )
      | (?P<tag> > )
      | (?P<call> \( )
      | (?P<cell> [ ]{{1,40}}+ \| (?=[ ]) )
      | (?P<space> [ ](?:is|was|[=!]==?)(?=[ ]) | (?=[ \t]) )
    ) (?P<padding>[ \t]{{0,40}}+)
"""
_QUOTED_VALUE = rf"""(?x)
    # What may wrap a string: `Some("x")`, `b'x'`. A prefix may be masked already.
    (?: [\w.:]{{0,30}}+\( ){{0,3}}+ (?: \*\*\*(?!["'][\s,)]) | {_STRING_PREFIX} )
    (?P<quote> "{{3}} | '{{3}} | {_QUOTE} )
    (?P<value> (?: (?!(?P=quote)(?!\w)) (?: \\[^\n] | [^\n] ) )*+ )
"""
_BRACKETED_VALUE = r"(?P<value>\[[^\]\n]{1,500}+\]|\{[^}\n]{1,500}+\})(?![^\s,;)\]}\"'])"
_SCHEME = r"(?i:bearer|basic|token|bot|digest|negotiate|ntlm|api-?key)"
_ANY_SCHEME = r"(?:[A-Za-z][\w-]{0,15}+|\*\*\*)"
# Punctuation belongs to an unquoted value unless nothing but punctuation follows it.
_BARE_VALUE = r"""(?P<value>(?:[,;)\]}"'`\\]*+[^\s,;)\]}"'`\\…])++)"""
_REST_OF_LINE = r"(?P<value>[^\n…]++)"

_NO_SECRET = (
    r"(?i:none|null|nil|undefined|true|false)|\$\{\{.*|\$\{?[A-Z_]+\}?|\W{0,3}|\*+|[\[{]\W*"
)
_WORD = r"(?:[a-z]{1,15}|[A-Z]{1,15}|(?:[A-Z][a-z]{2,15}){1,5})[.:!?]?|\S{1,3}"
# A password that a person chose: a word with digits or symbols, such as `Summer-2024!`.
_CHOSEN_PASSWORD = (
    r"\d{0,4}[A-Za-z]{4,}+(?:[_.-][A-Za-z]++){0,3}+[_.-]?[\d!@#$%^&*][\w!@#$%^&*?.-]*+"
)
_VERSION = r"(?:jar:|pom:)?v?\d+(?:\.\d+)+[\w.:-]*"
_LOCATION = r"\w+://|[.~]{0,2}/|[\w/.-]+\.[a-z]{1,5}(?::|$)"


def find_named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value that follows the name of a secret, in order."""
    if not re.search(SECRET_WORD_HINT, text):
        return
    names, separators = re.compile(_NAME), re.compile(_SEPARATOR)
    position = 0
    while name := names.search(text, position):
        position = name.end()
        if not re.search(SECRET_WORD_HINT, name[0]):
            continue
        separator = separators.match(text, position)
        if separator and (span := _Label(name, separator).secret_span()):
            yield span
            position = span[1]


class _Label:
    """A name and the separator that follows it."""

    def __init__(self, name: re.Match[str], separator: re.Match[str]) -> None:
        self._text = name.string
        self._name = name[0][-_MAX_NAME_LENGTH:]
        self._before = self._text[max(0, name.start() - _MAX_NAME_LENGTH) : name.start()]
        self._separator = separator
        self._secrecy = secrecy_of(self._name)

    def secret_span(self) -> tuple[int, int] | None:
        """Locate the value after the label, if it is a secret."""
        if self._secrecy is Secrecy.NONE:
            return None
        start = self._separator.end()
        for pattern in map(re.compile, self._value_patterns()):
            if prefix := pattern.match(self._text, start, start + _JUDGED_LENGTH):
                if not self._is_secret(prefix):
                    return None
                return (pattern.match(self._text, start) or prefix).span("value")
        return None

    def _value_patterns(self) -> Iterator[str]:
        """List the ways in which the value may be delimited, the most specific first."""
        if self._separator["tag"]:
            yield r"(?:<!\[CDATA\[)?(?P<value>[^<\n]++(?=</)|[^<\s]{150,}+)"
            return
        yield _QUOTED_VALUE
        if self._separator["call"]:
            return
        yield _BRACKETED_VALUE
        if self._before.endswith(("?", "&")):
            yield r"""(?P<value>[^\s&"'…]++)"""
        if self._separator["assignment"] and self._before.rstrip().endswith(";"):
            # A connection string's value may contain spaces.
            yield r"(?P<value>[^;\n]{1,100}+)(?=;(?: ?[\w ]{1,30}+=|[\s\"']|$))"
        if not self._separator["space"]:
            if re.search(r"(?i)cookies?$", self._name):
                yield rf"(?=[^\s=]++=){_REST_OF_LINE}"
            if re.search(r"(?i)authori[sz]ation$", self._name):
                yield rf"[\w*-]++ (?=\w++=[^\s=]){_REST_OF_LINE}"
                yield rf"{_ANY_SCHEME} ++(?!(?:{_WORD})(?:[\s,;]|$)){_BARE_VALUE}"
        yield rf"(?:(?P<scheme>{_SCHEME}) ++)?{_BARE_VALUE}"

    def _is_secret(self, match: re.Match[str]) -> bool:
        value, separator = match["value"], self._separator
        if re.fullmatch(_NO_SECRET, value):
            return False
        quote = match.groupdict().get("quote")
        if quote and value[0] in " ,)" and (self._before + separator[0]).count(quote) % 2:
            # This quote closes a string that contains the name: `echo "TOKEN=" >> "$FILE"`.
            return False
        if self._name.upper() == "PWD" and re.match(r"/|[A-Z]:\\", value):
            return False
        if self._name == "PASS" and separator["colon"] and not separator["name_quote"]:
            return False
        if _looks_random(value) and (quote or not separator["comma"]):
            return True
        if self._secrecy is Secrecy.POSSIBLE:
            is_key = separator["name_quote"] and (separator["colon"] or separator["assignment"])
            is_set = separator["assignment"] or (
                separator["colon"] and (quote or separator["padding"])
            )
            return bool(
                (is_key and self._name in ("auth", "pass"))
                or (is_set and re.fullmatch(_CHOSEN_PASSWORD, value))
            )
        return self._introduces(match)

    def _introduces(self, match: re.Match[str]) -> bool:
        """Tell whether the syntax alone shows that the value belongs to the name."""
        value, separator = match["value"], self._separator
        is_quoted = bool(match.groupdict().get("quote"))
        is_option = self._name.startswith("-") and not value.startswith("-")
        if separator["tag"]:
            return self._before.endswith(("<", ":"))
        if separator["comma"]:
            # This is a pair or an argument list, unlike the names in `missing 'token', 'owner'`.
            starts_pair = re.search(rf"[(\[{{]{_STRING_PREFIX}{_QUOTE}$", self._before)
            if is_quoted:
                return bool(is_option or starts_pair)
            return is_option and ("[" in self._before or not re.fullmatch(_WORD, value))
        if separator["call"]:
            # The argument of `getSecret("db")` is the secret's name.
            return not re.search(r"(?i)(?:^|\.)(?:get|read|load|fetch|has|test)[^.]*$", self._name)
        if separator["cell"]:
            is_plain = re.fullmatch(rf"{_WORD}|[\d.%]+", value)
            return self._before.rstrip().endswith("|") and not is_plain
        if separator["space"] is not None:
            if is_option:
                return not separator["space"] and value not in ("is", "or", "and", "must", "option")
            return self._follows_space_as_value(value, is_quoted)
        if separator["assignment"]:
            # `TOKEN= make` assigns nothing.
            is_empty = separator[0] == "= " and not is_quoted and re.fullmatch(_WORD, value)
            return not is_empty
        return self._follows_colon_as_value(match, is_quoted)

    def _follows_space_as_value(self, value: str, is_quoted: bool) -> bool:
        """Tell `PASSWORD 'hunter'` from prose such as `Unexpected token 'else'`."""
        if re.search(r"(?:\bENV|\bconfig set|\bsetenv|\bsetx) $", self._before):
            return True
        if is_quoted and ("pass" in self._name.lower() or self._before.endswith(":")):
            return True
        is_specific = re.search(r"(?i:pass)|_|[a-z][A-Z]", self._name)
        return bool(is_specific and re.fullmatch(_CHOSEN_PASSWORD, value))

    def _follows_colon_as_value(self, match: re.Match[str], is_quoted: bool) -> bool:
        """Tell `password: hunter` from prose such as `Invalid password: too short`."""
        if self._separator["name_quote"] or match.groupdict().get("scheme"):
            return True
        if re.search(r"(?i)(?:expected|unknown|illegal) $", self._before) and self._name == "token":
            return False
        if is_quoted:
            return True
        value = match["value"]
        # `:credentials:compileJava` is a Gradle task, and `acme-token:1.2` a package's version.
        is_path = self._before.endswith(":") and not self._separator["padding"]
        if is_path or re.fullmatch(_VERSION, value):
            return False
        if re.match(r"test_|[Tt]est[A-Z]|id-token", self._name):
            return bool(re.fullmatch(_CHOSEN_PASSWORD, value))
        if not re.fullmatch(_WORD, value):
            return True
        is_key = re.search(r"\w[_.-]\w|[a-z][A-Z]", self._name) or re.search(
            r"(?:^|\n|[{,])[ \t-]*+$", self._before
        )
        following = self._text[match.end() : match.end() + 2]
        return bool(is_key) and following.lstrip(" ")[:1] in ("", "\r", "\n", ",", "}")


def _looks_random(value: str) -> bool:
    """Tell whether letters, digits and symbols alternate as they do in no word, version or path."""
    if len(value) < 8 or re.match(_LOCATION, value):
        return False
    return bool(
        re.search(r"\d[A-Za-z]++\d|[A-Za-z]\d++[!@#$%^&]|[A-Za-z][!@#$%^&]\d++[A-Za-z]", value)
    )

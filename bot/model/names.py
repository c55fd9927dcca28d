"""Validation of repository names, and matching of names against globs."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

OWNER_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}"
REPO_PATTERN = rf"{OWNER_PATTERN}/(?!\.\.?(?![A-Za-z0-9_.-]))[A-Za-z0-9_.-]{{1,100}}"


def is_repo_pattern(text: str) -> bool:
    """Tell whether text is `owner/repo`. The repository part may contain `*`."""
    owner, _, name = text.partition("/")
    return bool(re.fullmatch(REPO_PATTERN, f"{owner}/{name.replace('*', 'x')}"))


def normalize_name(name: str) -> str:
    """Normalize case and whitespace, and remove emoji variation selectors."""
    return " ".join(name.casefold().replace("\ufe0f", "").split())


def spellings(typed: str) -> tuple[str, ...]:
    """List the normalized names that typed text can mean. Slack sends 🚀 as `:rocket:`."""
    if not re.search(r":[\w+-]+:", text := normalize_name(typed)):
        return (text,)
    # The emoji table is slow to load, and seldom needed.
    import emoji

    toned = re.sub(r":skin-tone-([2-6]):", lambda tone: chr(0x1F3F9 + int(tone[1])), text)
    return text, normalize_name(emoji.emojize(toned, language="alias"))


def is_same_name(name: str, typed: str) -> bool:
    return normalize_name(name) in spellings(typed)


def matches_glob(name: str, glob: str) -> bool:
    """Match a name against a glob. Brackets are literal, as in `dependabot[bot]`."""
    return any(
        fnmatchcase(normalize_name(name), spelling.replace("[", "[[]"))
        for spelling in spellings(glob)
    )


def passes_globs(names: Iterable[str], globs: Iterable[str]) -> bool:
    """Tell whether some name matches the globs, and no name matches a `!` exclusion."""
    names, globs = list(names), list(globs)
    included = [glob for glob in globs if not glob.startswith("!")] or ["*"]
    excluded = [glob[1:] for glob in globs if glob.startswith("!")]

    def any_match(patterns: list[str]) -> bool:
        return any(matches_glob(name, pattern) for name in names for pattern in patterns)

    return any_match(included) and not any_match(excluded)

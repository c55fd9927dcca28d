"""Code owners, and the list of a repository's files that their paths are resolved against."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from bot.model.errors import UsageError, quoted

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
"""GitHub uses the first of these that exists."""
MAX_CODEOWNERS_BYTES = 3 * 1024 * 1024
"""GitHub does not load a larger file."""
NO_OWNER = "none"
"""The value of `owner:` that selects whatever has no owner."""

_OWNER = r"@[\w-]{1,100}(?:/[\w.-]{1,100})?|[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"


class FileListing(Struct, frozen=True):
    """The paths of the files on a branch."""

    paths: tuple[str, ...] = ()
    is_complete: bool = False


class OwnedPart(Struct, frozen=True):
    """The part of a failed step that belongs to one set of owners, which may be empty."""

    owners: tuple[str, ...]
    source: Literal["tests", "files", "workflow"]
    """Whose owners these are: the failed tests', the files' in errors, or the workflow file's."""
    signature: tuple[str, ...] = ()
    step: str | None = None
    names: tuple[str, ...] = ()
    """The tests or files, as the log names them."""


class Route(Struct, frozen=True):
    """What a message keeps of a subscription that selects failures by `owner:` or `job:`."""

    on: tuple[str, ...] = ()
    owner: tuple[str, ...] = ()
    job: tuple[str, ...] = ()
    pings: tuple[str, ...] = ()
    mentions_suspects: bool = False
    mentions_owners: bool = False


def is_owner(text: str) -> bool:
    """Tell whether text is `@user`, `@org/team` or an email address."""
    return bool(re.fullmatch(_OWNER, text, re.ASCII))


def parse_owners(text: str) -> tuple[str, ...]:
    """Parse a list of owners to lowercase. A leading `@` is optional, since chat may capture it."""
    owners = []
    for word in re.findall(r"[^\s,]+", text.lower()):
        owner = word if word == NO_OWNER or "@" in word else f"@{word}"
        if not (owner == NO_OWNER or is_owner(owner)):
            raise UsageError(
                "owner: takes names from CODEOWNERS, such as @acme/payments, or none, "
                f"not {quoted(word)}. If chat turns the name into a mention, leave out the @."
            )
        owners.append(owner)
    return tuple(dict.fromkeys(owners))


def matches_owners(wanted: Collection[str], owners: Iterable[str]) -> bool:
    """Tell whether an `owner:` filter selects something with these owners. An empty one does."""
    names = {owner.lower() for owner in owners} or {NO_OWNER}
    return not wanted or not names.isdisjoint(wanted)

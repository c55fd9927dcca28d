"""Families of refs that get only one run each, such as version tags and merge queue branches.

GitHub does not say whether a run's ref is a branch or a tag, so the name decides.
"""

import re

_MERGE_QUEUE_PATTERN = r"(?P<prefix>gh-readonly-queue/.+/)pr-(?P<pr>[0-9]+)-[0-9a-f]+"
_VERSION_PATTERN = (
    r"(?P<prefix>.+@v?|[\w.]+(?:[-/][\w.]+){0,3}?[-/]v|v?)"
    r"[0-9]+(?:\.[0-9]+){2,}(?:[-+.]?[a-z][\w.-]*)?"
)
_BRANCH_PATTERN = r"""(?x)
    (?:release|hotfix|fix|feat|feature|chore|prepare|bump|update|upgrade|backport|stable|support)
    (?:e?s)?[-/] | (?:dependabot|renovate)/ | .*[-/](?:bump|update|upgrade|to)- | .*[-.]x$
"""


def ref_family(ref: str, event: str) -> str | None:
    """Return a ref's family, such as `v*`, or None for a branch. Git forbids `*` in real refs."""
    if queued := re.fullmatch(_MERGE_QUEUE_PATTERN, ref):
        return f"{queued['prefix']}*"
    if event.startswith("pull_request"):
        return None
    version = re.fullmatch(_VERSION_PATTERN, ref[:100], re.IGNORECASE)
    if not version:
        return "*" if event == "release" else None
    if event != "release" and re.match(_BRANCH_PATTERN, ref.lower()):
        return None
    return f"{version['prefix']}*"


def queue_base_branch(ref: str) -> str | None:
    """Return the branch that a merge queue branch would merge into."""
    queued = re.fullmatch(_MERGE_QUEUE_PATTERN, ref)
    return queued["prefix"].removeprefix("gh-readonly-queue/").removesuffix("/") if queued else None


def queued_pull_number(ref: str) -> int | None:
    """Return the number of the pull request that a merge queue branch tests."""
    queued = re.fullmatch(_MERGE_QUEUE_PATTERN, ref)
    return int(queued["pr"]) if queued else None

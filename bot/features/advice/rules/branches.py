"""The branches that last, each of whose commits is owed a result of its own."""

import re
from fnmatch import fnmatchcase

from bot.features.advice.workflow_history import WorkflowHistory

_LONG_LIVED_BRANCH = re.compile(
    r"(?P<family>(?:releases?|stable|support|maintenance)[/-])"
    r"|(?:main|master|develop|staging|prod|production|release|stable|v?\d+(?:\.\d+)?\.x|\d+\.\d+)$"
)
_WILDCARD = re.compile(r"[*?+\[!]")


def long_lived_branches(seen: WorkflowHistory) -> list[str]:
    """List the default branch, those that the file names, and those named as lasting ones are.

    A family of them is given as a filter, such as `release/**`.
    """
    push = seen.top_file.triggers.get("push")
    named = push.branches if push else ()
    pushed = sorted({run.branch for run in seen.runs if run.event == "push"})
    found = filter(None, map(_LONG_LIVED_BRANCH.match, (*named, *pushed)))
    usual = (each[0] + "**" * bool(each["family"]) for each in found)
    literal = (each for each in named if not _WILDCARD.search(each))
    return list(dict.fromkeys([seen.default_branch, *literal, *usual]))


def matches_branch_filter(pattern: str, branch: str) -> bool:
    """Match a filter, in which only `**` crosses a slash."""
    same_depth = "**" in pattern or pattern.count("/") == branch.count("/")
    return same_depth and fnmatchcase(branch, pattern)

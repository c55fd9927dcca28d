"""Identifies long-lived branches, on which every commit needs its own CI result."""

import re
from fnmatch import fnmatchcase

from bot.features.advice.workflow_history import WorkflowHistory

_LONG_LIVED_BRANCH = re.compile(
    r"(?P<family>(?:releases?|stable|support|maintenance)[/-])"
    r"|(?:main|master|develop|staging|prod|production|release|stable|v?\d+(?:\.\d+)?\.x|\d+\.\d+)$"
)
_WILDCARD = re.compile(r"[*?+\[!]")


def long_lived_branches(workflow: WorkflowHistory) -> list[str]:
    """Return the default branch, those in the `push` filter, and those with names like `develop`.

    A group of branches is returned as a filter, such as `release/**`.
    """
    push = workflow.top_file.triggers.get("push")
    named = push.branches if push else ()
    pushed = sorted({run.branch for run in workflow.runs if run.event == "push"})
    matches = filter(None, map(_LONG_LIVED_BRANCH.match, (*named, *pushed)))
    conventional = (f"{match[0]}**" if match["family"] else match[0] for match in matches)
    literal = (branch for branch in named if not _WILDCARD.search(branch))
    return list(dict.fromkeys([workflow.default_branch, *literal, *conventional]))


def matches_branch_filter(pattern: str, branch: str) -> bool:
    """Return whether a branch matches a GitHub branch filter, where only `**` matches a slash."""
    same_depth = "**" in pattern or pattern.count("/") == branch.count("/")
    return same_depth and fnmatchcase(branch, pattern)

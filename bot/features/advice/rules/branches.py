"""Identifies long-lived branches, on which every commit needs its own CI result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from bot.features.advice.workflow_history import WorkflowHistory
from bot.model.workflow_file import Trigger

_LONG_LIVED_BRANCH = re.compile(
    r"(?P<family>(?:releases?|stable|support|maintenance)[/-])"
    r"|(?:main|master|develop|staging|prod|production|release|stable|v?\d+(?:\.\d+)?\.x|\d+\.\d+)$"
)
_WILDCARD = re.compile(r"[*?+\[!]")
_LONG_LIVED_SAMPLES = (
    "main", "master", "develop", "dev", "next", "beta", "trunk", "staging", "production", "stable",
    "stable/1.0", "stable-1.0", "release", "release/1.0", "release-1.0", "releases/v1", "rel/1.0",
    "support/1.x", "maintenance/1.x", "maint/1.0", "lts/1", "branch-1.0", "version/1", "1.x", "1.0",
    "v1", "v1.x", "1-0-stable",
)  # fmt: skip
_WORK_BRANCH = re.compile(
    r"(?:feat(?:ure)?|(?:bug|hot)?fix|bug|chore|refactor|topic|patch|issue|task|wip|pr|revert)"
    r"(?:[/_-]|(?=\d)|$)"
)
_BRANCH_PREFIX = re.compile(r"[A-Za-z][\w-]*/|[A-Za-z]{2,}[_-]")
_VERSION_SUFFIX = re.compile(r"v?\d+(?:\.(?:\d+|x))+$")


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


def long_lived_branch_samples(workflow: WorkflowHistory) -> list[str]:
    """Name branches that are or may be long-lived. The runs do not reveal a quiet branch."""
    bases = sorted({pull.base_branch for run in workflow.runs for pull in run.pull_requests})
    targets = workflow.top_file.root.get("on").get("pull_request").get("branches").texts
    named = (name for name in targets if name[0] not in "!*")
    patterns = (*long_lived_branches(workflow), *bases, *named, *_LONG_LIVED_SAMPLES)
    return list(dict.fromkeys(re.sub(r"\*+", "1", pattern) for pattern in patterns))


def short_lived_patterns(branches: Iterable[str], long_lived: Sequence[str]) -> list[str]:
    """Return filters such as `fix/**` for the families of some pull requests' branches."""
    families: defaultdict[str, set[str]] = defaultdict(set)
    for branch in branches:
        prefix = _WORK_BRANCH.match(branch) or _BRANCH_PREFIX.match(branch)
        if prefix and not _VERSION_SUFFIX.match(branch, prefix.end()):
            families[prefix[0]].add(branch)
    return sorted(
        f"{prefix}**"
        for prefix, members in families.items()
        if len(members) > 1 or prefix.endswith("/") or _WORK_BRANCH.match(prefix)
        if not any(branch.startswith(prefix) for branch in long_lived)
    )


def triggers_on_branch(push: Trigger, branch: str) -> bool:
    """Return whether a push to a branch passes the filters of a `push` trigger."""
    if push.branches:
        matching = [
            pattern
            for pattern in push.branches
            if matches_branch_filter(pattern.removeprefix("!"), branch)
        ]
        return bool(matching) and not matching[-1].startswith("!")
    if push.branches_ignore:
        return not any(matches_branch_filter(pattern, branch) for pattern in push.branches_ignore)
    return not push.filters_tags


def matches_branch_filter(pattern: str, branch: str) -> bool:
    """Return whether a branch matches a GitHub branch filter, where only `**` matches a slash."""
    same_depth = "**" in pattern or pattern.count("/") == branch.count("/")
    return same_depth and fnmatchcase(branch, pattern)

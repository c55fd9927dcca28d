"""Recognise a check of a pull request's labels, title, description or approvals.

Such a check passes on a re-run because a person edited the pull request, so it is never flaky.
"""

import re
from collections.abc import Sequence

_PULL_REQUEST = r"(?:\bpr|pull[ _-]?request)s?"
_PROPERTY = r"(?:label|title|description|body|approv|review|milestone|assignee|checklist|template)"
_COMMAND = (
    rf"{_PULL_REQUEST}[ _.-](?:{_PROPERTY}|lint|name)"
    rf"|(?:semantic|conventional|lint)-{_PULL_REQUEST}\b"
    r"|(?:require|enforce|check|verify|match)\w*[_-](?:label|approv|review|linked|checklist)"
    r"|(?:label|title|approval|task-?list)s?[_-](?:check|requir|enforc|verif|lint)"
)
_MESSAGE = (
    rf"{_PULL_REQUEST}\b.{{0,80}}\b{_PROPERTY}|\b{_PROPERTY}.{{0,80}}{_PULL_REQUEST}\b"
    r"|\b(?:missing|requires?|required|needs?|add|must have|no|one of)\b.{0,50}(?<![\w<-])labels?\b"
    r"|\blabels?\b.{0,50}\b(?:missing|required|not (?:found|set|present|allowed))|\blabel error"
    r"|\bapprov(?:als?|ing reviews?|ers?)\b|not (?:been |yet )?approved|linked issue|do.not.merge"
    r"|\btitle\b.{0,120}(?:conventional|(?:not|must|should) (?:match|start|follow))"
    rf"|{_PULL_REQUEST}\b.{{0,60}}\b(?:draft|wip|work in progress|cla)\b"
    r"|\b(?:blocked by|blocking|forbidden|remove the)\b.{0,40}\blabels?\b"
    r"|\b(?:needs?|requires?|required|waiting for|awaiting)\b.{0,30}"
    r"\b(?:review(?:er)?s?|sign-?off)\b"
    r"|\breviews? (?:is |are )?required|changes (?:were )?requested|\b(?:no|missing) milestone"
    r"|\bchecklist\b|\b(?:unchecked|uncompleted|incomplete) (?:tasks?|items?|checkbox)"
    r"|^(?:\W*error\W+)?(?:the )?(?:title|description) (?:is|does|must|should|cannot|needs)\b"
)


def checks_pull_request(heading: str, lines: Sequence[str]) -> bool:
    """Tell from a failed step's heading and selected lines whether it is such a check."""
    if re.search(_COMMAND, heading.lower()):
        return True
    return any(re.search(_MESSAGE, line.lower()) for line in lines)

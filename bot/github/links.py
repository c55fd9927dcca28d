"""Parsing of GitHub links and `owner/repo` names. A link's own host is never contacted."""

import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from bot.model.errors import UsageError, quoted
from bot.model.names import REPO_PATTERN

ID_PATTERN = r"[0-9]{1,18}"

_PATH_PATTERNS = (
    rf"/actions/runs/(?P<run_id>{ID_PATTERN})(?:/attempts/(?P<attempt>{ID_PATTERN}))?"
    rf"(?:/jobs?/(?P<job_id>{ID_PATTERN}))?(?:/.*)?",
    rf"/runs/(?P<job_id>{ID_PATTERN})",
    # Pages, Dependabot and CodeQL have theirs in a folder.
    r"/actions/workflows/(?:[^/]+/)??(?P<workflow>[^/]+?)(?:/badge\.svg)?",
    r"/(?:blob|blame|edit)/.+/\.github/workflows/(?P<workflow>[^/]+\.ya?ml)",
    r"/releases/tag/(?P<branch>.+)",
    r"/(?:commit|pull/[0-9]+/(?:commits|changes))/(?P<sha>[0-9a-f]{7,40})(?:/.*)?",
    rf"/pull/(?P<pr>{ID_PATTERN})(?:/.*)?",
    # After any other first word, a slash more likely starts a folder.
    r"/tree/(?P<branch>[^/]+|(?:releases?|feat|feature|(?:hot|bug)?fix|chore|dependabot)/.+)",
    r"(?:/actions|/(?:tree|blob|pulls|issues)(?:/.*)?)?",
)


class Link(Struct, frozen=True):
    repo: str | int
    """A name, or the id that a button carries."""
    run_id: int | None = None
    attempt: int | None = None
    job_id: int | None = None
    workflow: str | None = None
    pr: int | None = None
    sha: str | None = None
    branch: str | None = None
    event: str | None = None

    @property
    def points_at_runs(self) -> bool:
        """Whether the link selects specific runs, and not a repository, workflow or branch."""
        return any((self.run_id, self.job_id, self.pr, self.sha))


def parse_link(text: str, hosts: Collection[str]) -> Link:
    """Read a link on one of `hosts`, a git remote, `owner/repo` or `owner/repo RUN_ID`."""
    text = text.strip().rstrip(".,;)")
    if short := re.fullmatch(rf"({REPO_PATTERN})/?(?:\s+({ID_PATTERN})|#({ID_PATTERN}))?", text):
        name, run_id, pr = short.groups()
        if name.partition("/")[0].lower() not in hosts:
            return Link(
                name.removesuffix(".git"), run_id=_optional_int(run_id), pr=_optional_int(pr)
            )
    path = _url_path(hosts, text).rstrip("/")
    check = re.search(rf"[?&]check_run_id=(?P<id>{ID_PATTERN})", text)
    for path_pattern in _PATH_PATTERNS:
        if match := re.fullmatch(rf"/(?P<repo>{REPO_PATTERN}){path_pattern}", path, re.IGNORECASE):
            groups = match.groupdict()
            return Link(
                groups["repo"].removesuffix(".git"),
                run_id=_optional_int(groups.get("run_id")),
                attempt=_optional_int(groups.get("attempt")),
                job_id=_optional_int(groups.get("job_id") or (check["id"] if check else None)),
                workflow=groups.get("workflow") and unquote(groups["workflow"]),
                pr=_optional_int(groups.get("pr")),
                sha=groups.get("sha") and groups["sha"].lower(),
                branch=_search_term(text, "branch") or unquote(groups.get("branch", "")) or None,
                event=_search_term(text, "event"),
            )
    raise UsageError("That link is not to a run, job, workflow, pull request or repository.")


def _url_path(hosts: Collection[str], text: str) -> str:
    url = re.sub(r"^git@([^:/]+):", r"ssh://\1/", text)
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        host = (parts.hostname or "").removeprefix("www.")
    except ValueError:
        host = ""
    if host in hosts:
        return parts.path
    if host and ("://" in url or ("." in host and parts.path)):
        raise UsageError(
            f"That link is to {quoted(host)}, not to {' or '.join(sorted(hosts))}. For GitHub "
            "Enterprise, set GITHUB_SERVER_URL."
        )
    raise UsageError(f"{quoted(text)} is not a link or a repository. Write it as owner/repo.")


def _search_term(url: str, name: str) -> str | None:
    """Read one term of the search box on a page of runs."""
    match = re.search(rf"[?&]query=[^&#]*(?<![\w-]){name}:(?P<value>[^\s+&#]+)", unquote(url))
    return match["value"] if match else None


def _optional_int(digits: str | None) -> int | None:
    return int(digits) if digits else None

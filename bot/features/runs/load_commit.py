"""The runs of one commit."""

from msgspec import Struct
from msgspec.structs import replace

from bot.history.history import History
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run


class Commit(Struct, frozen=True):
    """The latest run of each workflow on one commit, the longest first."""

    repo: Repo
    subject: str
    title: str
    runs: list[Run]
    base_branch: str = ""
    """The base branch, if the commit was found through a pull request."""


async def find_commit(
    history: History, repo: Repo, query: RunQuery, *, sha: str = "", pr: int | None = None
) -> Commit:
    """Load the runs of a commit, given its hash or a pull request whose head it is."""
    subject, title, base = f"Pull request #{pr}" if pr else f"Commit {sha[:7]}", "", ""
    try:
        if pr:
            pull = await history.pull_request(repo, pr)
            sha, title, base = pull.sha, pull.title, pull.base_branch
        elif len(sha) < 40:
            sha = await history.full_sha(repo, sha)
    except NotFound:
        raise NotFound(f"{repo.name} has no {subject.lower()}.") from None
    found = await history.search(repo, replace(query, sha=sha), 100, page_size=100)
    latest = {(run.workflow_id, run.event): run for run in reversed(found)}
    if not latest:
        raise NotFound(f"{subject} of {repo.name} has no runs.")
    runs = await history.with_jobs(repo, list(latest.values()), steps=True)
    runs.sort(key=lambda run: -run.total_seconds)
    return Commit(repo, subject, title or runs[0].title, runs, base)

"""The runs of one commit."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.history.history import History
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_MAX_QUEUE_RUNS = 100


class Commit(Struct, frozen=True):
    """The latest run of each workflow on one commit, the longest first.

    A pull request's runs are followed by those of its latest merge queue entry.
    """

    repo: Repo
    subject: str
    """What the user asked about, such as `Pull request #12` or `Commit 1a2b3c4`."""
    title: str
    runs: list[Run]
    base_branch: str = ""
    """The base branch, if the commit was found through a pull request."""


async def find_commit(
    history: History, repo: Repo, query: RunQuery, *, sha: str = "", pr: int | None = None
) -> Commit:
    """Load the runs of a commit, given its hash or a pull request whose head it is."""
    subject = f"Pull request #{pr}" if pr else f"Commit {sha[:7]}"
    title = base = ""
    try:
        if pr:
            pull = await history.pull_request(repo, pr)
            sha, title, base = pull.sha, pull.title, pull.base_branch
        elif len(sha) < 40:
            sha = await history.full_sha(repo, sha)
    except NotFound:
        raise NotFound(f"{repo.name} has no {subject.lower()}.") from None
    commit_runs = await history.search(repo, replace(query, sha=sha), 100, page_size=100)
    latest = {(run.workflow_id, run.event): run for run in reversed(commit_runs)}
    if not latest:
        raise NotFound(f"{subject} of {repo.name} has no runs.")
    queued = []
    if pr and query.event in (None, "merge_group"):
        queued = await find_queue_runs(history, repo, pr, commit_runs, query.workflow_id)
    runs = await history.with_jobs(repo, [*latest.values(), *queued], steps=True)
    runs.sort(key=lambda run: (bool(run.queued_pr), -run.total_seconds))
    return Commit(repo, subject, title or runs[0].title, runs, base)


async def find_queue_runs(
    history: History, repo: Repo, pr: int, head_runs: Sequence[Run], workflow_id: int | None
) -> list[Run]:
    """List the runs of a pull request's latest merge queue entry, without their jobs."""
    in_queue = RunQuery(workflow_id, event="merge_group")
    listed = await history.search(repo, in_queue, _MAX_QUEUE_RUNS, page_size=_MAX_QUEUE_RUNS)
    return latest_queue_entry(listed, pr, min(run.created_at for run in head_runs))


def latest_queue_entry(runs: Sequence[Run], pr: int, pushed_at: int) -> list[Run]:
    """Pick the runs of a pull request's latest merge queue entry since it was last pushed to.

    `runs` are listed newest first.
    """
    queued = [run for run in runs if run.queued_pr == pr and run.created_at >= pushed_at]
    return list(
        {run.workflow_id: run for run in reversed(queued) if run.sha == queued[0].sha}.values()
    )

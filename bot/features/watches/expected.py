"""Infer from a repository's history which workflows have yet to start for a commit."""

from collections import Counter
from collections.abc import Sequence

from bot.model.durations import MINUTE
from bot.model.refs import ref_family
from bot.model.run import Run

START_WINDOW_SECONDS = 5 * MINUTE
"""How long after a commit's first run its other workflows may still appear."""
_CHAINED_WINDOW_SECONDS = MINUTE
"""How long after a run's end the workflows that it starts through `workflow_run` may appear."""

_COMMIT_EVENTS = ("push", "pull_request", "pull_request_target", "merge_group")
_COMMITS_COMPARED = 10
_USUAL_SHARE = 1 / 3


def absent_workflows(
    runs: Sequence[Run],
    recent: Sequence[Run],
    default_branch: str,
    events: Sequence[str] = _COMMIT_EVENTS,
) -> list[str]:
    """Name the workflows that similar commits ran, and that are not among this commit's `runs`.

    A workflow is expected if it ran for the previous commit on the same kind of ref, or for a third
    of the last ten. `recent` is listed newest first.
    """
    other_commits = [run for run in recent if runs and run.sha != runs[0].sha]
    usual: dict[int, str] = {}
    for kind in {_ref_kind(run, default_branch) for run in runs}:
        similar = [run for run in other_commits if _ref_kind(run, default_branch) == kind]
        usual |= _usual_workflows(similar, events)
    started = {run.workflow_id for run in runs}
    return sorted(name for workflow_id, name in usual.items() if workflow_id not in started)


def absent_chained_workflows(
    runs: Sequence[Run], recent: Sequence[Run], default_branch: str
) -> list[str]:
    """Name the usual workflows that `workflow_run` has not started for this commit.

    GitHub lists such runs under the default branch's newest commit, so other branches have none.
    """
    return absent_workflows(runs, recent, default_branch, ("workflow_run",))


def chained_workflows_may_start(runs: Sequence[Run], now: int) -> bool:
    return any(not run.is_final or now < run.updated_at + _CHAINED_WINDOW_SECONDS for run in runs)


def _usual_workflows(earlier: Sequence[Run], events: Sequence[str]) -> dict[int, str]:
    by_commit: dict[str, dict[int, str]] = {}
    for run in earlier:
        if run.event in (*_COMMIT_EVENTS, *events) and run.conclusion != "skipped":
            workflows = by_commit.setdefault(run.sha, {})
            if run.event in events:
                workflows[run.workflow_id] = run.workflow
    commits = list(by_commit.values())[:_COMMITS_COMPARED]
    counts = Counter(workflow_id for workflows in commits for workflow_id in workflows)
    return {
        workflow_id: name
        for workflows in reversed(commits)
        for workflow_id, name in workflows.items()
        if workflow_id in commits[0] or counts[workflow_id] >= len(commits) * _USUAL_SHARE
    }


def _ref_kind(run: Run, default_branch: str) -> str:
    """Classify a run's ref: the default branch, a family such as `v*`, or "" for other branches."""
    if run.branch == default_branch and not run.from_fork:
        return default_branch
    return ref_family(run.branch, run.event) or ""

"""`cancel_superseded`: runs that went on after a newer one of their branch had begun."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.features.advice.recommendation import Recommendation, Saving
from bot.features.advice.rules.branches import long_lived_branches, matches_branch_filter
from bot.features.advice.rules.deploy_detection import is_deploy_name, may_deploy
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import compute_edits
from bot.model.job import Job
from bot.model.run import Run, Series
from bot.model.yaml_node import Node

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
_PER_PULL_REQUEST_GROUP = re.compile(r"github\.head_ref|\.number")
_PER_BRANCH_GROUP = re.compile(r"github\.(?:head_)?ref|\.number")


def cancel_superseded(seen: WorkflowHistory) -> Iterator[Recommendation]:
    group = seen.top_file.concurrency
    if group and (group.cancel_in_progress or not _PER_BRANCH_GROUP.search(group.group)):
        return
    runs = _runs_safe_to_cancel(seen)
    pairs = list(_superseded_pairs(runs))
    late = [
        (run, saved)
        for run, by in pairs
        if (saved := _savings_if_cancelled(seen, run, by.created_at))
    ]
    # A run that skips every job, as on a label, would cancel the only one that does the work.
    if not late or any(by.conclusion == "skipped" for _, by in pairs):
        return
    pushes = any(run.event == "push" for run, _ in late)
    yield seen.recommend(
        "cancel_superseded",
        None,
        (group or seen.top_file.root.get("on")).line,
        edits=compute_edits(seen.top_file, _with_cancel_in_progress(seen, pushes)),
        savings=[saving for _, savings in late for saving in savings],
        evidence={"superseded_runs": len(late), "runs": len(runs)},
    )


def _runs_safe_to_cancel(seen: WorkflowHistory) -> list[Run]:
    """Pick the runs of branches. Where a job deploys, pick pull requests that it stays out of."""
    places = seen.matcher.tree
    deploys = {place for place in places.leaves() if may_deploy(place, places)}
    if any(not any(node.job.condition for node in place.path) for place in deploys):
        return []
    events = {*_PULL_REQUEST_EVENTS, *["push"] * (not deploys and not seen.top_file.concurrency)}
    lasting = long_lived_branches(seen)
    runs = [
        run
        for run in seen.runs
        if run.event in events
        and run.event in seen.top_file.triggers
        and not (
            run.event == "push" and any(matches_branch_filter(each, run.branch) for each in lasting)
        )
        # Each tag is a ref of its own, which no later one supersedes.
        and run.series.branch == run.branch
    ]
    for name in {row.name for run in runs for row in run.executed_jobs}:
        found = seen.matcher.candidates(name)
        if any(m.node in deploys for m in found) or (not found and is_deploy_name(name)):
            return []
    return runs


def _superseded_pairs(runs: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    """Pair each attempt that ran to its end with the newer run that was created meanwhile."""
    lanes: defaultdict[Series, list[Run]] = defaultdict(list)
    for run in runs:
        lanes[run.series].append(run)
    for lane in lanes.values():
        created = [run.created_at for run in lane]
        for at, run in enumerate(lane):
            for attempt in run.attempts():
                began = attempt.started_at or 0 if attempt.attempt > 1 else 0
                newer = bisect_right(created, began, lo=at + 1)
                overtaken = newer < len(lane) and created[newer] < (attempt.ended_at or 0)
                if overtaken and attempt.conclusion != "cancelled":
                    yield attempt, lane[newer]


def _savings_if_cancelled(seen: WorkflowHistory, attempt: Run, moment: int) -> list[Saving]:
    return [
        seen.saving_for(row, max(0, moment - (row.started_at or 0)))
        for row in attempt.attempt_jobs
        if (row.completed_at or 0) > moment and not _has_cancel_in_progress(seen, row)
    ]


def _has_cancel_in_progress(seen: WorkflowHistory, row: Job) -> bool:
    for match in seen.matcher.candidates(row.name):
        for place in match.node.path:
            for group in (place.job.concurrency, place.file.concurrency):
                if group and group.cancels:
                    return True
    return False


def _with_cancel_in_progress(seen: WorkflowHistory, pushes: bool) -> Node:
    root = seen.top_file.root
    if group := seen.top_file.concurrency:
        cancel = "${{ startsWith(github.event_name, 'pull_request') }}"
        name = group.group
        # For this event, `github.ref` is the same for every pull request.
        if "pull_request_target" in seen.top_file.triggers and not _PER_PULL_REQUEST_GROUP.search(
            name
        ):
            name += "-${{ github.event.pull_request.number }}"
        return root.with_value(["concurrency"], {"group": name, "cancel-in-progress": cancel})
    # A run that is not to be cancelled gets a group of its own, so that it never queues either.
    others = " && ".join(map(_not_branch_expression, long_lived_branches(seen)))
    branch = f"(github.event_name == 'push' && {others} && github.ref) || "
    key = f"github.event.pull_request.number || {branch * pushes}github.run_id"
    # Called from another workflow, `github.workflow` is the caller's name, and would cancel it.
    own = f"-{seen.top_file.ref.path.rpartition('/')[2]}" * (
        "workflow_call" in seen.top_file.triggers
    )
    name = f"${{{{ github.workflow }}}}{own}-${{{{ {key} }}}}"
    return root.with_value(
        ["concurrency"], {"group": name, "cancel-in-progress": "true"}, before="jobs"
    )


def _not_branch_expression(branch: str) -> str:
    name = branch.removesuffix("**").replace("'", "''")
    if branch.endswith("**"):
        return f"!startsWith(github.ref_name, '{name}')"
    return f"github.ref_name != '{name}'"

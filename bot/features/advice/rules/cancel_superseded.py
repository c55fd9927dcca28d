"""Recommends cancelling runs that continued after a newer run of the same branch started."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from more_itertools import map_reduce

from bot.features.advice.recommendation import Recommendation, Saving
from bot.features.advice.rules.branches import long_lived_branches, matches_branch_filter
from bot.features.advice.safety.outside_effects import leaks_if_cancelled
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import compute_edits
from bot.features.graph.deploy_detection import is_deploy_name, may_deploy
from bot.model.job import Job
from bot.model.run import Run
from bot.model.yaml_node import Node

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
_PER_PULL_REQUEST_GROUP = re.compile(r"github\.head_ref|\.number")
_PER_BRANCH_GROUP = re.compile(r"github\.(?:head_)?ref|\.number")


def cancel_superseded(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    group = workflow.top_file.concurrency
    if group and (group.cancel_in_progress or not _PER_BRANCH_GROUP.search(group.group)):
        return
    runs = _runs_safe_to_cancel(workflow)
    pairs = list(_superseded_pairs(runs))
    superseded = [
        (run, saved)
        for run, newer_run in pairs
        if (saved := _savings_if_cancelled(workflow, run, newer_run.created_at))
    ]
    # A run that skips every job (after a label event, say) must not cancel the run doing the work.
    if not superseded or any(newer_run.conclusion == "skipped" for _, newer_run in pairs):
        return
    pushes = any(run.event == "push" for run, _ in superseded)
    yield workflow.recommend(
        "cancel_superseded",
        None,
        (group or workflow.top_file.root.get("on")).line,
        edits=compute_edits(workflow.top_file, _with_cancel_in_progress(workflow, pushes)),
        savings=[saving for _, savings in superseded for saving in savings],
        evidence={"superseded_runs": len(superseded), "runs": len(runs)},
    )


def _runs_safe_to_cancel(workflow: WorkflowHistory) -> list[Run]:
    """Return the pull request and short-lived branch runs that are safe to cancel.

    If the workflow can deploy, only pull request runs qualify, and only if none ran a deploy job.
    A job whose clean-up a cancellation would skip counts as one.
    """
    tree = workflow.matcher.tree
    deploys = {
        node for node in tree.leaves() if may_deploy(node, tree) or leaks_if_cancelled(node.job)
    }
    if any(not any(node.job.condition for node in job_node.path) for job_node in deploys):
        return []
    events = set(_PULL_REQUEST_EVENTS)
    if not deploys and not workflow.top_file.concurrency:
        events.add("push")
    long_lived = long_lived_branches(workflow)
    runs = [
        run
        for run in workflow.runs
        if run.event in events
        and run.event in workflow.top_file.triggers
        and not (
            run.event == "push"
            and any(matches_branch_filter(pattern, run.branch) for pattern in long_lived)
        )
        # Each tag is a ref of its own, which no later one supersedes.
        and run.series.branch == run.branch
    ]
    for name in {job.name for run in runs for job in run.executed_jobs}:
        matches = workflow.matcher.candidates(name)
        if any(match.node in deploys for match in matches) or (
            not matches and is_deploy_name(name)
        ):
            return []
    return runs


def _superseded_pairs(runs: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    """Pair each attempt that ran to its end with the newer run that was created meanwhile."""
    for series_runs in map_reduce(runs, lambda run: run.series).values():
        created = [run.created_at for run in series_runs]
        for index, run in enumerate(series_runs):
            for attempt in run.attempts():
                began = (attempt.started_at or 0) if attempt.attempt > 1 else 0
                newer = bisect_right(created, began, lo=index + 1)
                overtaken = newer < len(series_runs) and created[newer] < (attempt.ended_at or 0)
                if overtaken and attempt.conclusion != "cancelled":
                    yield attempt, series_runs[newer]


def _savings_if_cancelled(workflow: WorkflowHistory, attempt: Run, moment: int) -> list[Saving]:
    return [
        workflow.saving_for(job, max(0, moment - (job.started_at or 0)))
        for job in attempt.attempt_jobs
        if (job.completed_at or 0) > moment and not _has_cancel_in_progress(workflow, job)
    ]


def _has_cancel_in_progress(workflow: WorkflowHistory, job: Job) -> bool:
    for match in workflow.matcher.candidates(job.name):
        for node in match.node.path:
            for group in (node.job.concurrency, node.file.concurrency):
                if group and group.cancels:
                    return True
    return False


def _with_cancel_in_progress(workflow: WorkflowHistory, pushes: bool) -> Node:
    root = workflow.top_file.root
    if group := workflow.top_file.concurrency:
        cancel = "${{ startsWith(github.event_name, 'pull_request') }}"
        name = group.group
        # For this event, `github.ref` is the same for every pull request.
        if (
            "pull_request_target" in workflow.top_file.triggers
            and not _PER_PULL_REQUEST_GROUP.search(name)
        ):
            name += "-${{ github.event.pull_request.number }}"
        return root.with_value(["concurrency"], {"group": name, "cancel-in-progress": cancel})
    # A run that is not to be cancelled gets a group of its own, so that it never queues either.
    # A long-lived branch may have had no run in these days, but it is usually protected.
    not_long_lived = map(_not_branch_expression, long_lived_branches(workflow))
    others = " && ".join(["!github.ref_protected", *not_long_lived])
    branch = f"(github.event_name == 'push' && {others} && github.ref) || " if pushes else ""
    key = f"github.event.pull_request.number || {branch}github.run_id"
    # Called from another workflow, `github.workflow` is the caller's name, and would cancel it.
    file_suffix = ""
    if "workflow_call" in workflow.top_file.triggers:
        file_suffix = f"-{workflow.top_file.ref.path.rpartition('/')[2]}"
    name = f"${{{{ github.workflow }}}}{file_suffix}-${{{{ {key} }}}}"
    return root.with_value(
        ["concurrency"], {"group": name, "cancel-in-progress": "true"}, before="jobs"
    )


def _not_branch_expression(branch: str) -> str:
    name = branch.removesuffix("**").replace("'", "''")
    if branch.endswith("**"):
        return f"!startsWith(github.ref_name, '{name}')"
    return f"github.ref_name != '{name}'"

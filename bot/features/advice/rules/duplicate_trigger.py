"""Recommends a narrower `push` trigger when commits run for both `push` and `pull_request`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.branches import (
    long_lived_branch_samples,
    long_lived_branches,
    matches_branch_filter,
    short_lived_patterns,
    triggers_on_branch,
)
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import compute_edits
from bot.features.graph.deploy_detection import may_deploy
from bot.model.run import Run
from bot.model.workflow_file import Trigger, WorkflowFile
from bot.model.yaml_node import Node


def duplicate_trigger(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    push = workflow.top_file.triggers.get("push")
    if (
        push is None
        or not _runs_on_pull_request_updates(workflow.top_file)
        or _has_fork_only_condition(workflow.top_file)
    ):
        return
    bases = {pull.base_branch for run in workflow.runs for pull in run.pull_requests}
    long_lived = list(dict.fromkeys([*long_lived_branches(workflow), *sorted(bases)]))
    pushes = [
        run
        for run in workflow.runs
        if run.event == "push" and triggers_on_branch(push, run.branch)
        if not any(matches_branch_filter(pattern, run.branch) for pattern in long_lived)
    ]
    duplicates = _duplicate_push_runs(workflow, pushes)
    if not duplicates or _any_job_may_deploy(workflow, pushes):
        return
    # Listing the branches to keep would drop any long-lived branch with no run in this period.
    ignored = short_lived_patterns(
        (run.branch for run in duplicates), long_lived_branch_samples(workflow)
    )
    avoided = [
        run
        for run in duplicates
        if any(matches_branch_filter(pattern, run.branch) for pattern in ignored)
    ]
    edits = None
    if 2 * len(avoided) >= len(duplicates):
        duplicates = avoided
        edits = compute_edits(workflow.top_file, _ignoring(workflow.top_file, push, ignored))
    yield workflow.recommend(
        "duplicate_trigger",
        None,
        push.line,
        edits=edits,
        savings=workflow.savings_without(duplicates),
        evidence={"commits": len({run.sha for run in duplicates}), "branch_pushes": len(pushes)},
    )


def _with_triggers_as_keys(file: WorkflowFile) -> Node:
    """Rewrite `on: [push]`, so that an event can be given filters."""
    if file.root.get("on").entries:
        return file.root
    return file.root.with_value(["on"], dict.fromkeys(file.triggers, ""))


def _runs_on_pull_request_updates(file: WorkflowFile) -> bool:
    push, pull = map(file.root.get("on").get, ("push", "pull_request"))
    for key in "paths", "paths-ignore":
        if pull.get(key).texts and pull.get(key).texts != push.get(key).texts:
            return False
    types = pull.get("types").texts
    return "pull_request" in file.triggers and (not types or "synchronize" in types)


def _has_fork_only_condition(file: WorkflowFile) -> bool:
    """Return whether the jobs already avoid duplicates by running only for forks' pull requests."""
    return all("head.repo" in job.condition for job in file.jobs.values() if not job.needs)


def _duplicate_push_runs(workflow: WorkflowHistory, pushes: Sequence[Run]) -> list[Run]:
    """Return the push runs whose jobs all ran for a pull request on the same commit too."""
    covered: defaultdict[str, set[str]] = defaultdict(set)
    for run in workflow.runs:
        if run.event == "pull_request":
            covered[run.sha].update(job.name for job in run.executed_jobs)
    return [
        run
        for run in pushes
        if run.sha in covered and all(job.name in covered[run.sha] for job in run.executed_jobs)
    ]


def _any_job_may_deploy(workflow: WorkflowHistory, pushes: Sequence[Run]) -> bool:
    names = {job.name for run in pushes for job in run.executed_jobs}
    nodes = {match.node for name in names for match in workflow.matcher.candidates(name)}
    return any(may_deploy(node, workflow.matcher.tree) for node in nodes)


def _ignoring(file: WorkflowFile, push: Trigger, patterns: Sequence[str]) -> Node:
    root = _with_triggers_as_keys(file)
    written = root.get("on").get("push")
    if push.branches:
        negated = (f"!{pattern}" for pattern in patterns)
        return root.with_value(
            ["on", "push", "branches"], [*written.get("branches").items, *negated]
        )
    ignored = [*written.get("branches-ignore").items, *map(Node, patterns)]
    root = root.with_value(["on", "push", "branches-ignore"], ignored)
    if push.branches_ignore or push.filters_tags:
        return root
    # With a filter for branches alone, tags would stop starting runs.
    return root.with_value(["on", "push", "tags"], ["**"])

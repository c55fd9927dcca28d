"""`duplicate_trigger`: one commit run for both `push` and `pull_request`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.branches import long_lived_branches, matches_branch_filter
from bot.features.advice.rules.deploy_detection import may_deploy
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import compute_edits
from bot.model.run import Run
from bot.model.workflow_file import Trigger, WorkflowFile
from bot.model.yaml_node import Node


def duplicate_trigger(seen: WorkflowHistory) -> Iterator[Recommendation]:
    push = seen.top_file.triggers.get("push")
    if (
        push is None
        or not _runs_on_pull_request_updates(seen.top_file)
        or _has_fork_only_condition(seen.top_file)
    ):
        return
    bases = {pull.base_branch for run in seen.runs for pull in run.pull_requests}
    lasting = list(dict.fromkeys([*long_lived_branches(seen), *sorted(bases)]))
    pushes = [
        run
        for run in seen.runs
        if run.event == "push" and _triggers_on_branch(push, run.branch)
        if not any(matches_branch_filter(each, run.branch) for each in lasting)
    ]
    twice = _duplicate_push_runs(seen, pushes)
    if not twice or _any_job_may_deploy(seen, pushes):
        return
    yield seen.recommend(
        "duplicate_trigger",
        None,
        push.line,
        edits=compute_edits(
            seen.top_file, _with_narrower_push_trigger(seen.top_file, push, lasting, twice)
        ),
        savings=seen.savings_without(twice),
        evidence={"commits": len({run.sha for run in twice}), "branch_pushes": len(pushes)},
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
    """Spot the other cure: jobs that run for a pull request only if it comes from a fork."""
    return all("head.repo" in job.condition for job in file.jobs.values() if not job.needs)


def _triggers_on_branch(push: Trigger, branch: str) -> bool:
    if push.branches:
        hits = [
            each for each in push.branches if matches_branch_filter(each.removeprefix("!"), branch)
        ]
        return bool(hits) and not hits[-1].startswith("!")
    if push.branches_ignore:
        return not any(matches_branch_filter(each, branch) for each in push.branches_ignore)
    return not push.filters_tags


def _duplicate_push_runs(seen: WorkflowHistory, pushes: Sequence[Run]) -> list[Run]:
    """Pick the pushes that ran no job which their commit's pull request did not."""
    covered: defaultdict[str, set[str]] = defaultdict(set)
    for run in seen.runs:
        if run.event == "pull_request":
            covered[run.sha].update(row.name for row in run.executed_jobs)
    return [
        run
        for run in pushes
        if run.sha in covered and all(row.name in covered[run.sha] for row in run.executed_jobs)
    ]


def _any_job_may_deploy(seen: WorkflowHistory, pushes: Sequence[Run]) -> bool:
    names = {row.name for run in pushes for row in run.executed_jobs}
    places = {match.node for name in names for match in seen.matcher.candidates(name)}
    return any(may_deploy(place, seen.matcher.tree) for place in places)


def _with_narrower_push_trigger(
    file: WorkflowFile, push: Trigger, lasting: Sequence[str], twice: Sequence[Run]
) -> Node:
    doubled = {run.branch for run in twice}
    kept = [
        each for each in push.branches if not any(matches_branch_filter(each, b) for b in doubled)
    ]
    branches = dict.fromkeys(
        [*(each for each in lasting if _triggers_on_branch(push, each)), *kept]
    )
    root = _with_triggers_as_keys(file).with_value(["on", "push", "branches-ignore"], None)
    if not any(not each.startswith("!") for each in branches):
        only_tags = root.with_value(["on", "push", "branches"], None)
        return only_tags if push.filters_tags else root.with_value(["on", "push"], None)
    root = root.with_value(["on", "push", "branches"], list(branches))
    if push.branches or push.branches_ignore or push.filters_tags:
        return root
    # With a filter for branches alone, tags would stop starting runs.
    return root.with_value(["on", "push", "tags"], ["**"])

"""Reports pushes that repeat the jobs that the merge queue has just passed on the same commit."""

import re
from collections.abc import Iterator

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.branches import triggers_on_branch
from bot.features.advice.rules.build_steps import restores_cache
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import Edit, compute_edits
from bot.features.graph.deploy_detection import may_deploy

_MIN_COMMITS = 3
_LEAVES_RESULTS = re.compile(
    r"cache|upload|codecov|coveralls|sonar|codeql|bench|uses: [.$]/"
    r"|github\.(?:event_name|ref)|secrets\."
)


def repeat_after_queue(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    push = workflow.top_file.triggers.get("push")
    if push is None or "merge_group" not in workflow.top_file.triggers:
        return
    passed = {
        run.sha: {job.name for job in run.executed_jobs if job.succeeded}
        for run in workflow.runs
        if run.event == "merge_group" and run.succeeded
    }
    # A job whose condition names the event already does something else on a push, or is skipped.
    repeatable = {
        name
        for history in workflow.jobs
        if not may_deploy(history.node, workflow.matcher.tree)
        and not any("event_name" in level.job.condition for level in history.node.path)
        for name in history.by_name
    }
    branch = workflow.default_branch
    pushes = [run for run in workflow.runs if run.event == "push" and run.branch == branch]
    repeats = [
        job
        for run in pushes
        for job in run.executed_jobs
        if job.name in repeatable and job.name in passed.get(run.sha, ())
    ]
    commits = {workflow.run_by_job_id[job.id].sha for job in repeats}
    if len(commits) < _MIN_COMMITS or not triggers_on_branch(push, branch):
        return
    only_repeats = len(repeats) == sum(len(run.executed_jobs) for run in pushes)
    can_remove = only_repeats and branch in push.branches and not _pushes_have_effects(workflow)
    yield workflow.recommend(
        "repeat_after_queue",
        None,
        push.line,
        edits=_without_default_branch(workflow) if can_remove else None,
        savings=[workflow.saving_for(job, 0) for job in repeats],
        evidence={"commits": len(commits), "pushes": len(pushes), "branch": branch},
    )


def _pushes_have_effects(workflow: WorkflowHistory) -> bool:
    """Return whether other runs may rely on a push's run, such as for its caches or coverage."""
    return any(
        "workflow_run" in other.top_file.triggers for other in workflow.repo_workflows
    ) or any(
        node.job.uses
        or _LEAVES_RESULTS.search(node.job.text)
        or any(map(restores_cache, node.job.steps))
        for node in workflow.matcher.tree.leaves()
    )


def _without_default_branch(workflow: WorkflowHistory) -> tuple[Edit, ...]:
    file = workflow.top_file
    push = file.triggers["push"]
    kept = [branch for branch in push.branches if branch != workflow.default_branch]
    if kept or push.filters_tags:
        return compute_edits(file, file.root.with_value(["on", "push", "branches"], kept or None))
    return compute_edits(file, file.root.with_value(["on", "push"], None))

"""Reports runs that test changes which cannot affect them, judging by the changed files."""

import re
from collections.abc import Iterator, Sequence

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.branches import matches_branch_filter
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of
from bot.features.advice.yaml_edits import compute_edits
from bot.features.graph.deploy_detection import may_deploy, runs_after_failure
from bot.model.run import Run

_FILTER_KEYS = ("paths", "paths-ignore")
_MIN_RUNS = 3
_MIN_JOB_SECONDS = 120
_DOCUMENT = re.compile(
    r"(?!.*(?:test|fixture|snapshot|src/))"
    r"(?:.*\.(?:md|rst|adoc)|docs?/.*\.(?:mdx|txt|png|jpe?g|gif|svg)|LICENSE|NOTICE|AUTHORS)"
    r"(?<!requirements\.txt)(?<!CMakeLists\.txt)"
)
_DOCUMENTS_TITLE = re.compile(r"(?i)docs?(?:\([^)]*\))?: |update \S+\.md$")
_READS_DOCUMENTS = re.compile(
    r"(?<![a-z])(?:docs?|documentation|doctests?|readme|markdown|md(?:book)?|sphinx|mkdocs|spell\w*"
    r"|typos|links?|lint|format|prettier|pre-commit|site|website|pages)(?![a-z])"
)
_PUSH_TRADEOFF = "A push that changes only other files gets no run."


def path_filter(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    if recommendations := list(_unfiltered_pushes(workflow)):
        yield from recommendations
    else:
        yield from _document_changes(workflow)


def _unfiltered_pushes(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield the pull requests' filter for `push`, if pushes ran that it would have skipped."""
    file = workflow.top_file
    filters = file.root.get("on").get("pull_request")
    key = next((key for key in _FILTER_KEYS if filters.get(key).texts), None)
    if key is None or "push" not in file.triggers or _has_filter(workflow, "push"):
        return
    known = [
        run for run in workflow.runs if run.event == "push" and run.id in workflow.changed_files
    ]
    patterns = filters.get(key).texts
    if any(re.search(r"[?+\[]", pattern) for pattern in patterns):
        # These characters mean something else to GitHub than to `fnmatch`.
        return
    skipped = [
        run
        for run in known
        if not any(
            _matches(patterns, path) == (key == "paths") for path in workflow.changed_files[run.id]
        )
    ]
    tree = workflow.matcher.tree
    if len(skipped) < _MIN_RUNS or any(may_deploy(node, tree) for node in tree.leaves()):
        return
    yield workflow.recommend(
        "path_filter",
        None,
        file.triggers["push"].line,
        edits=compute_edits(file, file.root.with_value(["on", "push", key], list(patterns))),
        savings=workflow.savings_without(skipped),
        tradeoff=_PUSH_TRADEOFF,
        evidence={"reason": "unfiltered_push", "skippable_runs": len(skipped), "runs": len(known)},
    )


def _matches(patterns: Sequence[str], path: str) -> bool:
    """Apply a path filter, in which the last matching pattern decides."""
    for pattern in reversed(patterns):
        if _matches_pattern(pattern.removeprefix("!"), path):
            return not pattern.startswith("!")
    return False


def _matches_pattern(pattern: str, path: str) -> bool:
    # `**/` also matches no directory at all.
    return matches_branch_filter(pattern, path) or (
        "**/" in pattern and matches_branch_filter(pattern.replace("**/", ""), path)
    )


def _has_filter(workflow: WorkflowHistory, event: str) -> bool:
    return any(key in workflow.top_file.root.get("on").get(event).entries for key in _FILTER_KEYS)


def _document_changes(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield the long jobs that ran for changes to documents alone.

    There is no edit: `paths-ignore` would block merging if the workflow is a required check.
    """
    events = {event for event in ("push", "pull_request") if not _has_filter(workflow, event)}
    events &= workflow.top_file.triggers.keys()
    runs = _runs_for_documents(workflow, [run for run in workflow.runs if run.event in events])
    if len(runs) < _MIN_RUNS or _READS_DOCUMENTS.search(workflow.top_file.name.lower()):
        return
    run_jobs = ids_of(job for run in runs for job in run.executed_jobs)
    skippable = [
        (history, jobs)
        for history in workflow.jobs
        if _can_skip(workflow, history)
        and (jobs := [job for job in history.executions if job.id in run_jobs])
        # A failure on such a change suggests that the job does read the documents.
        and sum(job.failed for job in jobs) <= len(jobs) // 10
        and max(job.listed_seconds for job in jobs) >= _MIN_JOB_SECONDS
    ]
    if not skippable:
        return
    seconds = {history.node: sum(job.listed_seconds for job in jobs) for history, jobs in skippable}
    costliest_first = sorted(seconds, key=lambda node: -seconds[node])
    node = costliest_first[0]
    by_title = any(run.id not in workflow.changed_files for run in runs)
    yield workflow.recommend(
        "path_filter",
        node,
        node.job.line,
        edits=None,
        overrides=[JobOverride(ids_of(job for _, jobs in skippable for job in jobs), drop=True)],
        upper_bound=by_title,
        evidence={
            "reason": "only_documents",
            "jobs": tuple(node.key for node in costliest_first),
            "skippable_runs": len(runs),
            "source": "titles" if by_title else "changed files",
        },
    )


def _runs_for_documents(workflow: WorkflowHistory, runs: Sequence[Run]) -> list[Run]:
    """Find the runs for changes to documents alone, by their files or else by their titles.

    Some teams also write `docs:` for comments in code, so one such known case discredits titles.
    """
    only_documents = {
        run.id: all(map(_DOCUMENT.fullmatch, paths))
        for run in runs
        if (paths := workflow.changed_files.get(run.id))
    }
    titled = {run.id for run in runs if _DOCUMENTS_TITLE.match(run.title)}
    if not all(only_documents.get(run_id, True) for run_id in titled):
        titled = set()
    return [run for run in runs if only_documents.get(run.id, run.id in titled)]


def _can_skip(workflow: WorkflowHistory, history: JobHistory) -> bool:
    job = history.node.job
    commands = (f"{step.uses} {step.run}" for step in job.steps)
    return not (
        job.outputs
        or any(".outputs." in level.job.text for level in history.node.path if level.job.needs_read)
        or runs_after_failure(job)
        or _READS_DOCUMENTS.search(" ".join((job.id, job.name, *commands)).lower())
        or may_deploy(history.node, workflow.matcher.tree)
    )

"""The properties that an edit must keep. Each function yields what an edit would break."""

import re
from collections.abc import Iterator

from more_itertools import all_unique, map_reduce

from bot.features.advice.rules.branches import long_lived_branch_samples, triggers_on_branch
from bot.features.advice.safety.allowances import is_under
from bot.features.advice.safety.caching import may_add_cache
from bot.features.advice.safety.change import Change, job_leaves
from bot.features.advice.safety.gates import is_gate
from bot.features.advice.safety.toolchains import selected_tools
from bot.features.graph.deploy_detection import may_deploy, runs_after_failure
from bot.features.graph.job_tree import JobNode
from bot.model.workflow_file import JobDefinition, WorkflowFile
from bot.model.yaml_node import Node

_CONTROL_KEYS = (
    "on", "if", "concurrency", "runs-on", "container", "services", "environment", "permissions",
    "strategy", "continue-on-error", "cache-mode", "defaults", "uses",
)  # fmt: skip
"""The keys that decide whether and where a job runs, so that even adding to them is a change."""
_STEP_CONTROL_KEYS = ("if", "continue-on-error", "background")
_CACHE_SETTING = re.compile(r"(?i)cache|setup-gradle|with\.(?:restore-)?keys? ")
_PLACEHOLDER = re.compile(
    r"path/to/|<[A-Za-z][\w -]{0,40}>|\b(?:TODO|FIXME|YOUR[_-]\w+|CHANGEME)\b"
)


def same_triggers(change: Change) -> Iterator[str]:
    """Check that no trigger is lost, and that tags and long-lived branches are tested."""
    for old, new in change.files:
        if lost := old.triggers.keys() - new.triggers.keys() - {"schedule", "push"}:
            yield f"it removes the trigger {min(lost)}"
        if _runs_for_tags(old) and not _runs_for_tags(new):
            yield "tags would not be tested"
        for branch in long_lived_branch_samples(change.workflow):
            queued = branch == change.workflow.default_branch and "merge_group" in new.triggers
            if _runs_for_push(old, branch) and not _runs_for_push(new, branch) and not queued:
                yield f"a branch such as {branch} would not be tested"


def same_gates(change: Change) -> Iterator[str]:
    """Check that gates, deploys and jobs that a need can skip still follow the same jobs."""
    for key, old in change.before.by_key.items():
        if (new := change.successors[key]) is None:
            yield f"it removes the job {key}"
        elif is_gate(old.job) and new.key != key:
            yield f"it merges the gate {key}"
    if all(old.needs == new.needs and old.key == new.key for old, new in change.changed_jobs):
        return
    for key, new in change.successors.items():
        old = change.before.by_key[key]
        upstream = change.after.upstream_keys(new) if new else set()
        for need in change.before.upstream_keys(old):
            successor = change.successors[need]
            if successor and successor.key not in upstream and _relies_on(old, need, change):
                yield f"{key} would no longer follow {need}"
    for old, new in change.changed_jobs:
        named = (need for need in old.job.needs if f"needs.{need.lower()}." in new.job.text)
        if not set(named) <= set(new.job.needs):
            yield f"{old.key} reads a job that it no longer needs"


def same_toolchains(change: Change) -> Iterator[str]:
    for old, new in change.changed_jobs:
        if selected_tools(old.job) != selected_tools(new.job):
            yield f"{old.key} would run with other tools"


def no_unsafe_cache(change: Change) -> Iterator[str]:
    for node in jobs_given_a_cache(change):
        if not may_add_cache(change.before.by_key.get(node.key, node), change.workflow):
            yield f"{node.key} must not have a cache"


def nothing_deleted(change: Change) -> Iterator[str]:
    """Check that an edit changes only the keys that its kind is allowed to change."""
    for old_file, new_file in change.files:
        settings = (set(_settings(file).leaves()) for file in (old_file, new_file))
        yield from _changed_keys(old_file.ref.path, *settings, allowed=change.allowed)
    for old, new in change.changed_jobs:
        # No trade-off extends to whether, where or how often something is deployed.
        allowed = () if may_deploy(old, change.before) else change.allowed
        allowed += ("name", "needs", "steps.run", "steps.name")
        if _is_unrolled(old.job, new.job):
            allowed += ("steps",)
        else:
            yield from _changed_steps(old, new, change.allowed)
        yield from _changed_keys(old.key, job_leaves(old.job), job_leaves(new.job), allowed=allowed)
        condition = old.job.condition.strip().removeprefix("${{").removesuffix("}}").strip()
        if condition not in new.job.condition:
            yield f"it replaces the condition of {old.key}"


def queue_is_kept(change: Change) -> Iterator[str]:
    """Object to an edit of the top-level `concurrency` if any `queue` keeps every pending run."""
    nodes = change.before.by_key.values()
    groups = (group for node in nodes for group in (node.job.concurrency, node.file.concurrency))
    if any(group and group.keeps_queue for group in groups) and any(
        old.root.get("concurrency") != new.root.get("concurrency") for old, new in change.files
    ):
        yield "the author asked for every run to be kept"


def matrix_steps_still_run(change: Change) -> Iterator[str]:
    """Check that no step runs only in a matrix job that the edit removes."""
    for old, new in change.changed_jobs:
        before, after = _matrix_values(old.job), _matrix_values(new.job)
        removed: list[tuple[str, ...]] = [
            (value,) for axis in after for value in before.get(axis, set()) - after[axis]
        ]
        removed += _exclusions(new.job) - _exclusions(old.job)
        for step in new.job.steps:
            condition = step.node.get("if").text
            if any(all(f"'{value}'" in condition for value in values) for values in removed):
                yield f"a step of {old.key} runs only in a matrix job that is removed"


def new_axes_divide_work(change: Change) -> Iterator[str]:
    """Check that the jobs of a new matrix axis differ in their work and artifact names."""
    for old, new in change.changed_jobs:
        for axis in _matrix_values(new.job).keys() - _matrix_values(old.job).keys():
            if not any(f"matrix.{axis}" in step.run for step in new.job.steps):
                yield f"every {axis} of {old.key} would do the same work"
            uploads = (step for step in new.job.steps if "upload-artifact" in step.action)
            if any(f"matrix.{axis}" not in step.inputs.get("name", "") for step in uploads):
                yield f"every {axis} of {old.key} would upload an artifact of the same name"


def unique_step_ids(change: Change) -> Iterator[str]:
    for _, new in change.changed_jobs:
        if not all_unique(step.id.lower() for step in new.job.steps if step.id):
            yield f"{new.key} would repeat a step id"


def no_placeholders(change: Change) -> Iterator[str]:
    written = {
        text for old, _ in change.files for text in _PLACEHOLDER.findall("\n".join(old.lines))
    }
    for edit in change.recommendation.edits:
        if added := set(_PLACEHOLDER.findall("\n".join(edit.new))) - written:
            yield f"it has the placeholder {min(added)}"


def jobs_given_a_cache(change: Change) -> set[JobNode]:
    """Find the jobs that gain a cache, or whose cache gets other settings."""
    sources = map_reduce(change.changed_jobs, lambda pair: pair[1], lambda pair: pair[0])
    return {
        new
        for new, olds in sources.items()
        if _cache_settings(new.job) - set().union(*(_cache_settings(old.job) for old in olds))
    }


def _cache_settings(job: JobDefinition) -> set[tuple[str, str]]:
    """List the words of a job's definition that are about caches, each with its key."""
    return {
        (key, word)
        for key, value in job_leaves(job)
        if key not in ("name", "needs", "if")
        for word in value.split()
        if _CACHE_SETTING.search(f"{key} {word}")
    }


def _runs_for_push(file: WorkflowFile, branch: str) -> bool:
    return "push" in file.triggers and triggers_on_branch(file.triggers["push"], branch)


def _runs_for_tags(file: WorkflowFile) -> bool:
    push = file.triggers.get("push")
    return push is not None and (push.filters_tags or not (push.branches or push.branches_ignore))


def _relies_on(node: JobNode, need_key: str, change: Change) -> bool:
    # The callers that both jobs share skip both of them, with or without the need.
    need = change.before.by_key[need_key]
    if any(level.job.condition for level in need.path if level not in node.path):
        return True
    return is_gate(node.job) or runs_after_failure(node.job) or may_deploy(node, change.before)


def _settings(file: WorkflowFile) -> Node:
    return file.root.with_value(["jobs"], None)


def _changed_keys(
    owner: str, old: set[tuple[str, str]], new: set[tuple[str, str]], *, allowed: tuple[str, ...]
) -> Iterator[str]:
    added = {(key, value) for key, value in new - old if is_under(key, _CONTROL_KEYS)}
    for key, _ in sorted((old - new) | added):
        if not is_under(key, allowed):
            yield f"it changes {key} of {owner}"


def _changed_steps(old: JobNode, new: JobNode, allowed: tuple[str, ...]) -> Iterator[str]:
    """Every step must still run under the same condition. A script may only gain words."""
    keys = [key for key in _STEP_CONTROL_KEYS if not is_under(f"steps.{key}", allowed)]
    for step in () if is_under("steps.run", allowed) else old.job.steps:
        if not any(
            other.action == step.action
            and all(other.node.get(key) == step.node.get(key) for key in keys)
            and _extends(other.run, step.run)
            for other in new.job.steps
        ):
            yield f"it changes the step “{step.title}” of {old.key}"


def _extends(script: str, original: str) -> bool:
    """Return whether a script has all the words of the original, in the same order."""
    words = iter(script.split())
    return all(word in words for word in original.split())


def _is_unrolled(old: JobDefinition, new: JobDefinition) -> bool:
    """Return whether a matrix has become a sequence of steps, with its values written out."""
    values = (value for values in _matrix_values(old).values() for value in values)
    return (
        bool(old.matrix) and not new.matrix and all(value.lower() in new.text for value in values)
    )


def _exclusions(job: JobDefinition) -> set[tuple[str, ...]]:
    entries = job.node.get("strategy").get("matrix").get("exclude").items
    return {tuple(value for _, value in entry.leaves()) for entry in entries}


def _matrix_values(job: JobDefinition) -> dict[str, set[str]]:
    return {axis.name: set(axis.values) for axis in job.matrix.axes} if job.matrix else {}

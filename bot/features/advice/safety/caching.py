"""Decides which jobs may be given a cache, and which version of the cache action to write."""

import re

from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.graph.deploy_detection import definition_text, may_deploy
from bot.features.graph.job_tree import JobNode, JobTree
from bot.model.workflow_file import JobDefinition, StepDefinition, WorkflowFile

_NEWEST_CACHE_VERSION = "v6"
_RETIRED_CACHE_VERSION = re.compile(r"v[12](?:\.|$)")
_CACHING_ACTION = re.compile(
    r"(?i)cache|setup-gradle|gradle-build-action|setup-go@(?!v[1-3]\b)|setup-uv@(?!v[1-4]\b)"
)
_CACHE_SWITCHES = ("cache", "package-manager-cache", "enable-cache", "bundler-cache", "use-cache")
_NO_CACHE_SWITCHES = ("lookup-only", "cache-disabled", "no-cache")
_PUBLISHING_SECRET = re.compile(
    r"secrets\.\w{0,40}(?:pypi|twine|npm_(?:\w{1,20}_)?token|cargo_registry|crates|rubygems|gem_host"
    r"|nuget|sonatype|ossrh|signing|gpg|publish|deploy|release)"
)
_PUBLISHING_PERMISSIONS = ("id-token", "packages", "pages")


def has_cache(job: JobDefinition) -> bool:
    return any(_caches(step) and not _refuses_cache(step) for step in job.steps)


def may_add_cache(node: JobNode, workflow: WorkflowHistory) -> bool:
    """Return whether a cache would work in a job, and could not poison anything published.

    A job in a called file must be safe for every workflow that calls it.
    """
    if any(map(_refuses_cache, node.job.steps)) and not has_cache(node.job):
        return False
    trees = (other.matcher.tree for other in workflow.repo_workflows)
    return node.can_restore_cache and not any(
        _affects_release(other, tree)
        for tree in trees
        for other in tree.by_key.values()
        if other.job.id == node.job.id and other.file.ref == node.file.ref
    )


def cache_action(file: WorkflowFile) -> str:
    """Return `actions/cache` at the version that a file already uses, or else at the newest."""
    versions = (
        step.uses.partition("@")[2]
        for job in file.jobs.values()
        for step in job.steps
        if step.action in ("actions/cache", "actions/cache/restore", "actions/cache/save")
    )
    usable = (version for version in versions if not _RETIRED_CACHE_VERSION.match(version))
    return f"actions/cache@{next(usable, _NEWEST_CACHE_VERSION)}"


def _caches(step: StepDefinition) -> bool:
    return bool(
        _CACHING_ACTION.search(step.uses)
        or (step.is_local and "cache" in step.name.lower())
        or any("cache" in key and value not in ("", "false") for key, value in step.inputs.items())
    )


def _refuses_cache(step: StepDefinition) -> bool:
    inputs = {key: value.lower() for key, value in step.inputs.items()}
    return any(inputs.get(key) in ("false", "") for key in _CACHE_SWITCHES) or any(
        inputs.get(key) == "true" for key in _NO_CACHE_SWITCHES
    )


def _affects_release(node: JobNode, tree: JobTree) -> bool:
    """Return whether a job publishes, could publish, or builds files for a job that does."""
    if may_deploy(node, tree) or _holds_publishing_credentials(node):
        return True
    events = node.path[0].file.triggers
    push = events.get("push")
    only_tags = push is None or (push.filters_tags and not (push.branches or push.branches_ignore))
    if only_tags and events.keys() - {"workflow_dispatch"} in ({"push"}, {"release"}):
        return True
    if "upload-" not in node.job.text:
        return False
    return any(
        may_deploy(other, tree)
        and (other.job.uses or re.search("download|deploy-pages", definition_text(other, tree)))
        and node.key in tree.upstream_keys(other)
        for other in tree.leaves()
    )


def _holds_publishing_credentials(node: JobNode) -> bool:
    shared = "\n".join(value for _, value in node.file.root.get("env").leaves()).lower()
    if _PUBLISHING_SECRET.search(f"{node.job.text}\n{shared}"):
        return True
    owners = (owner for level in node.path[::-1] for owner in (level.job.node, level.file.root))
    granted = next(
        (owner.get("permissions") for owner in owners if "permissions" in owner.entries), None
    )
    return granted is not None and (
        granted.text == "write-all"
        or any(granted.get(name).text == "write" for name in _PUBLISHING_PERMISSIONS)
    )

"""Decides whether a job really depends on a job in its `needs`, or only runs after it."""

import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter

from bot.features.advice.rules.installers import installer_of
from bot.features.advice.safety.gates import is_gate
from bot.features.advice.safety.outside_effects import service_secrets
from bot.features.graph.deploy_detection import (
    definition_text,
    may_deploy,
    runs_after_failure,
)
from bot.features.graph.job_tree import JobNode, JobTree
from bot.features.runs.steps import is_build
from bot.model.workflow_file import LOCAL_PREFIX

_LOCAL_ACTION = rf"uses: {LOCAL_PREFIX}(?!\.github/workflows)"
_UPLOADS = re.compile(rf"upload-(?:pages-)?artifact|{_LOCAL_ACTION}")
_DOWNLOADS = re.compile(rf"download|{_LOCAL_ACTION}")
_DOWNLOADS_ARTIFACT = re.compile(r"download-artifact|gh run download")
_WRITES_SHARED_STATE = re.compile(
    r"cache/save|key: [^\n]{0,200}github\.(?:sha|run_id)|\b(?:s3|gsutil) cp"
    r"|run: [^\n]{0,200}(?<![a-z])(?:push|upload)(?![a-z])|packages: write"
)
_USES_IMAGE_OF_RUN = re.compile(
    r"(?:container|image|docker (?:pull|run))\b[^\n]{0,200}github[._](?:sha|run_id|run_number)"
)
_SHARED_BUILD_CACHE = re.compile(r"with\.shared-key: .*|\b(?:s?ccache|turbo|nx|bazel)\b")
_UNTRUSTED_EVENTS = ("pull_request_target", "issue_comment", "workflow_run")
"""These events give secrets to a run that an outsider started, so any need may be the guard."""
_SETUP_JOB_NAME = re.compile(
    r"(?<![a-z])(?:set-?up|prepare|init|install|start|warm|cache|seed|auth|approv|gate"
    r"|permission|member|trust|allow|guard|label)"
)
_FINAL_JOB_NAME = re.compile(
    r"(?<![a-z])(?:notif|report|summar|clean|tear-?down|stop|merge|comment)"
)

NeedsByKey = Mapping[str, tuple[str, ...]]
"""The keys of the jobs that each job needs, by job key."""


def needs_without(node: JobNode, dropped: Collection[str], tree: JobTree) -> tuple[str, ...]:
    """Return a job's needs with each dropped need replaced by that need's own needs."""
    kept = []
    waiting = list(node.needs)
    visited = set(node.needs)
    for need in waiting:
        if need not in dropped:
            kept.append(need)
        else:
            waiting += [
                inherited for inherited in tree.by_key[need].needs if inherited not in visited
            ]
            visited.update(waiting)
    return tuple(kept)


def can_drop_needs(
    job_node: JobNode, dropped: Sequence[str], needs: NeedsByKey, tree: JobTree
) -> bool:
    """Return whether no job relies on the ordering that dropping these needs would remove."""
    before = {node.key: needs[node.key] for node in tree.children[job_node.scope]}
    after = before | {job_node.key: needs_without(job_node, dropped, tree)}
    for key in dropped:
        need = tree.by_key[key]
        freed = {job_node.key} | (_downstream_keys(key, before) - _downstream_keys(key, after))
        if _is_prerequisite(need, tree) or any(
            _depends_on(tree.by_key[freed_key], need, tree) for freed_key in freed
        ):
            return False
    return True


def _downstream_keys(key: str, needs: NeedsByKey) -> set[str]:
    downstream = {key}
    for job_key in TopologicalSorter(needs).static_order():
        if not downstream.isdisjoint(needs[job_key]):
            downstream.add(job_key)
    return downstream


def _is_prerequisite(need: JobNode, tree: JobTree) -> bool:
    """Return whether a job may decide if others run, or have side effects that they rely on."""
    if need.job.condition or _SETUP_JOB_NAME.search(f"{need.job.id} {need.job.name}".lower()):
        return True
    return may_deploy(need, tree) or bool(_WRITES_SHARED_STATE.search(definition_text(need, tree)))


def _depends_on(node: JobNode, need: JobNode, tree: JobTree) -> bool:
    job = node.job
    if need.job.id in job.needs_read or runs_after_failure(job) or may_deploy(node, tree):
        return True
    if is_gate(job) or _FINAL_JOB_NAME.search(f"{job.id} {job.name}".lower()):
        return True
    if _shares_outside_state(node, need, tree):
        return True
    if "actions/cache" in definition_text(need, tree) and _requires_cache_hit(node, tree):
        return True
    text = definition_text(node, tree)
    if _UPLOADS.search(definition_text(need, tree)):
        return bool(_DOWNLOADS.search(text))
    # Some actions upload by themselves.
    others = (definition_text(tree.by_key[key], tree) for key in node.needs)
    return bool(_DOWNLOADS_ARTIFACT.search(text)) and not any(map(_UPLOADS.search, others))


def _shares_outside_state(node: JobNode, need: JobNode, tree: JobTree) -> bool:
    """Return whether the order may protect a secret or a service, or pass on a build."""
    text, need_text = definition_text(node, tree), definition_text(need, tree)
    if any(event in node.path[0].file.triggers for event in _UNTRUSTED_EVENTS) and re.search(
        r"secrets[.:]|: write|\.head[._]|refs/pull/", text
    ):
        return True
    secrets, need_secrets = (
        {secret for leaf in tree.leaves(job.key) for secret in service_secrets(leaf)}
        for job in (node, need)
    )
    caches = set(_SHARED_BUILD_CACHE.findall(text)) & set(_SHARED_BUILD_CACHE.findall(need_text))
    builds = is_build(f"{need.job.id} {need.job.name}".replace("_", " "))
    return bool(secrets & need_secrets or (builds and caches) or _USES_IMAGE_OF_RUN.search(text))


def _requires_cache_hit(job_node: JobNode, tree: JobTree) -> bool:
    """Return whether a job restores a cache and cannot recover from a cache miss."""
    jobs = (node.job for node in tree.leaves(job_node.key) if "actions/cache" in node.job.text)
    return any(
        "fail-on-cache-miss" in job.text or not any(map(installer_of, job.steps)) for job in jobs
    )

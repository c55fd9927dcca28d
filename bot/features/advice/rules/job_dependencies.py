"""Whether a job depends on one that it needs, or merely comes after it."""

import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter

from bot.features.advice.rules.deploy_detection import (
    definition_text,
    may_deploy,
    runs_after_failure,
)
from bot.features.advice.rules.installers import installer_of
from bot.features.graph.job_tree import JobNode, JobTree

_UPLOADS = re.compile(r"upload-(?:pages-)?artifact|uses: \./(?!\.github/workflows)")
_DOWNLOADS = re.compile(r"download|uses: \./(?!\.github/workflows)")
_DOWNLOADS_ARTIFACT = re.compile(r"download-artifact|gh run download")
_WRITES_SHARED_STATE = re.compile(
    r"cache/save|key: [^\n]{0,200}github\.(?:sha|run_id)|\b(?:s3|gsutil) cp"
)
_SETUP_JOB_NAME = re.compile(
    r"(?<![a-z])(?:set-?up|prepare|init|install|start|warm|cache|seed|auth|approv|gate)"
)
_FINAL_JOB_NAME = re.compile(
    r"(?<![a-z])(?:notif|report|summar|clean|tear-?down|stop|merge|comment)"
)

NeedsByKey = Mapping[str, tuple[str, ...]]
"""By key, the keys that each place needs."""


def needs_without(place: JobNode, dropped: Collection[str], places: JobTree) -> tuple[str, ...]:
    """Replace the dropped needs by their own, so that nothing else is lost."""
    kept, waiting, seen = [], list(place.needs), set(place.needs)
    for need in waiting:
        if need not in dropped:
            kept.append(need)
        else:
            waiting += [each for each in places.by_key[need].needs if each not in seen]
            seen.update(waiting)
    return tuple(kept)


def can_drop_needs(
    place: JobNode, dropped: Sequence[str], needs: NeedsByKey, places: JobTree
) -> bool:
    """Check each job that would no longer come after a dropped need."""
    before = {node.key: needs[node.key] for node in places.children[place.scope]}
    after = before | {place.key: needs_without(place, dropped, places)}
    for key in dropped:
        need = places.by_key[key]
        freed = {place.key} | (_downstream_keys(key, before) - _downstream_keys(key, after))
        if _is_prerequisite(need, places) or any(
            _depends_on(places.by_key[k], need, places) for k in freed
        ):
            return False
    return True


def _downstream_keys(key: str, needs: NeedsByKey) -> set[str]:
    found = {key}
    for each in TopologicalSorter(needs).static_order():
        if not found.isdisjoint(needs[each]):
            found.add(each)
    return found


def _is_prerequisite(need: JobNode, places: JobTree) -> bool:
    """Spot a job that decides whether others run, or leaves them something unseen."""
    if need.job.condition or _SETUP_JOB_NAME.search(f"{need.job.id} {need.job.name}".lower()):
        return True
    return may_deploy(need, places) or bool(
        _WRITES_SHARED_STATE.search(definition_text(need, places))
    )


def _depends_on(place: JobNode, need: JobNode, places: JobTree) -> bool:
    job = place.job
    if need.job.id in job.needs_read or runs_after_failure(job) or may_deploy(place, places):
        return True
    if _FINAL_JOB_NAME.search(f"{job.id} {job.name}".lower()):
        return True
    if "actions/cache" in definition_text(need, places) and _requires_cache_hit(place, places):
        return True
    text = definition_text(place, places)
    if _UPLOADS.search(definition_text(need, places)):
        return bool(_DOWNLOADS.search(text))
    # Some actions upload by themselves.
    others = (definition_text(places.by_key[key], places) for key in place.needs)
    return bool(_DOWNLOADS_ARTIFACT.search(text)) and not any(map(_UPLOADS.search, others))


def _requires_cache_hit(place: JobNode, places: JobTree) -> bool:
    """Spot a job that restores a cache, and has no install of its own to make up for a miss."""
    jobs = (node.job for node in places.leaves(place.key) if "actions/cache" in node.job.text)
    return any("fail-on-cache-miss" in j.text or not any(map(installer_of, j.steps)) for j in jobs)

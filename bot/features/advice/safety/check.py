"""Compares a workflow before and after an edit, and withholds the edit if it would do harm."""

import logging
from collections.abc import Iterator

from msgspec.structs import replace

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.safety import invariants
from bot.features.advice.safety.change import Change, apply_change
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.runs.view_coverage import join_names
from bot.model.errors import LaptimeError
from bot.report.fitting import truncate

logger = logging.getLogger(__name__)

_DISPROVE_THE_FINDING = (
    invariants.same_gates,
    invariants.same_toolchains,
    invariants.no_unsafe_cache,
    invariants.queue_is_kept,
    invariants.matrix_steps_still_run,
)
"""If one of these fails, no edit could give the saving safely."""
_SPOIL_THE_EDIT = (
    invariants.same_triggers,
    invariants.nothing_deleted,
    invariants.new_axes_divide_work,
    invariants.unique_step_ids,
    invariants.no_placeholders,
)
"""If one of these fails, the edit is withheld but the finding is still reported."""
_SKIP_NO_PULL_REQUEST = frozenset({"idle_schedule", "repeat_after_queue"})


def make_safe(recommendation: Recommendation, workflow: WorkflowHistory) -> Recommendation | None:
    """Return a recommendation with its warnings, or without its edits, or None if it is wrong."""
    if not recommendation.edits:
        return recommendation if recommendation.finding_only else None
    try:
        change = apply_change(recommendation, workflow)
    except LaptimeError as error:
        return _without_edits(recommendation, str(error))
    if harm := next((harm for check in _DISPROVE_THE_FINDING for harm in check(change)), None):
        logger.debug("Dropped %s for %s: %s", recommendation.kind, recommendation.file, harm)
        return None
    warned = replace(recommendation, warnings=(*recommendation.warnings, *_warnings(change)))
    harm = next((harm for check in _SPOIL_THE_EDIT for harm in check(change)), None)
    return _without_edits(warned, harm) if harm else warned


def _without_edits(recommendation: Recommendation, harm: str) -> Recommendation:
    logger.debug("Withheld the %s edit of %s: %s", recommendation.kind, recommendation.file, harm)
    return replace(recommendation, edits=(), finding_only=True, complete=False)


def _warnings(change: Change) -> Iterator[str]:
    renamed = [
        truncate(old.key, 40)
        for old, new in change.changed_jobs
        if (old.key, old.job.name) != (new.key, new.job.name)
        or old.job.node.get("strategy").get("matrix") != new.job.node.get("strategy").get("matrix")
    ]
    if renamed:
        yield (
            f"This renames or removes checks of {join_names(renamed)}. Update any required status "
            "checks, or they will block every merge."
        )
    if _skips_pull_request_checks(change):
        yield "A required status check that this skips stays pending, and blocks the merge."
    if any(not node.can_save_cache for node in invariants.jobs_given_a_cache(change)):
        yield "This job can only read caches, so another job has to save the same key."


def _skips_pull_request_checks(change: Change) -> bool:
    """Return whether an edit may leave a pull request's checks without a result.

    A workflow that a filter skips reports nothing, and nor do the jobs of a skipped matrix.
    """
    for old_file, new_file in change.files:
        before, after = old_file.root.get("on"), new_file.root.get("on")
        for event in "pull_request", "pull_request_target":
            if before.get(event) != after.get(event):
                return True
    if change.recommendation.kind in _SKIP_NO_PULL_REQUEST:
        return False
    return "pull_request" in change.workflow.top_file.triggers and any(
        (new.job.matrix or new.job.uses) and old.job.condition != new.job.condition
        for old, new in change.changed_jobs
    )

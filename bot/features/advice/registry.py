"""Lists the advice rules, and runs them on a workflow."""

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.build_cache import build_cache
from bot.features.advice.rules.cache import cache
from bot.features.advice.rules.cache_miss import cache_miss
from bot.features.advice.rules.cancel_superseded import cancel_superseded
from bot.features.advice.rules.cheaper_runner import cheaper_runner
from bot.features.advice.rules.duplicate_trigger import duplicate_trigger
from bot.features.advice.rules.faster_runner import faster_runner
from bot.features.advice.rules.idle_schedule import idle_schedule
from bot.features.advice.rules.merge_short_jobs import merge_short_jobs
from bot.features.advice.rules.needless_wait import needless_wait
from bot.features.advice.rules.path_filter import path_filter
from bot.features.advice.rules.rebalance import rebalance
from bot.features.advice.rules.repeat_after_queue import repeat_after_queue
from bot.features.advice.rules.slow_setup import slow_setup
from bot.features.advice.rules.smaller_matrix import smaller_matrix
from bot.features.advice.rules.split import split
from bot.features.advice.rules.stop_early import stop_early
from bot.features.advice.rules.timeout import timeout
from bot.features.advice.safety.check import make_safe
from bot.features.advice.workflow_history import WorkflowHistory

_RULES = (
    cancel_superseded,
    duplicate_trigger,
    timeout,
    cache,
    split,
    rebalance,
    merge_short_jobs,
    needless_wait,
    cheaper_runner,
    idle_schedule,
    cache_miss,
    build_cache,
    slow_setup,
    stop_early,
    repeat_after_queue,
    path_filter,
    smaller_matrix,
    faster_runner,
)


def run_rules(workflow: WorkflowHistory) -> tuple[Recommendation, ...]:
    candidates = (recommendation for rule in _RULES for recommendation in rule(workflow))
    checked = (make_safe(candidate, workflow) for candidate in candidates)
    return tuple(recommendation for recommendation in checked if recommendation)

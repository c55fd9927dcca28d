"""Lists the advice rules, and runs them on a workflow."""

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.cache import cache
from bot.features.advice.rules.cancel_superseded import cancel_superseded
from bot.features.advice.rules.cheaper_runner import cheaper_runner
from bot.features.advice.rules.duplicate_trigger import duplicate_trigger
from bot.features.advice.rules.idle_schedule import idle_schedule
from bot.features.advice.rules.merge_short_jobs import merge_short_jobs
from bot.features.advice.rules.needless_wait import needless_wait
from bot.features.advice.rules.rebalance import rebalance
from bot.features.advice.rules.split import split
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
)


def run_rules(workflow: WorkflowHistory) -> tuple[Recommendation, ...]:
    candidates = (recommendation for rule in _RULES for recommendation in rule(workflow))
    checked = (make_safe(candidate, workflow) for candidate in candidates)
    return tuple(recommendation for recommendation in checked if recommendation)

"""Asking every kind of advice about some workflows, and keeping what is worth doing, best first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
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
from bot.features.advice.workflow_history import NOTICEABLE_SECONDS, WorkflowHistory, WorkflowRuns
from bot.features.graph.run_graph import JobGraph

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
_MIN_SAVING_SHARE = 0.01


class WorkflowAdvice(Struct, frozen=True):
    repo: str
    workflow: str
    runs: int
    usage: Usage
    elapsed_seconds: int
    """Of the typical run, or 0 if there is none."""
    typical_graph: JobGraph | None
    """None if no whole run fits the file."""
    recommendations: tuple[Recommendation, ...]
    candidates: tuple[Recommendation, ...]
    """With those that save too little alone."""


class AdviceResult(Struct, frozen=True):
    recommendations: tuple[Recommendation, ...]
    total_saved: Usage
    """What they save together."""
    usage: Usage
    workflows: tuple[WorkflowAdvice, ...]
    """The one that took the most time first."""


def advise(workflows: Iterable[WorkflowRuns], own_prices: Mapping[str, float]) -> AdviceResult:
    """Rank by the share of the bill that a change saves, plus its share of all the waiting."""
    by_repo: defaultdict[str, list[WorkflowHistory]] = defaultdict(list)
    for each in (runs for runs in workflows if any(run.is_final for run in runs.runs)):
        in_repo = by_repo[each.runs[-1].repo]
        in_repo.append(WorkflowHistory(each, own_prices, in_repo))
    observed = [seen for in_repo in by_repo.values() for seen in in_repo]
    everything = _sum_totals(seen.usage for seen in observed)
    waiting = sum(seen.elapsed_seconds * len(seen.runs) for seen in observed)
    advice, scored = [], []
    for seen in observed:
        latest, found = seen.runs[-1], _run_rules(seen)
        whole = _sum_totals(history.usage for history in seen.repo_workflows)
        kept = [
            recommendation
            for recommendation in found
            if _is_worth_doing(recommendation, whole, seen)
        ]
        weight = len(seen.runs) / max(1, waiting)
        own = [(_saving_share(r, everything) + r.elapsed_saved_seconds * weight, r) for r in kept]
        scored += own
        figures = len(seen.runs), seen.usage, seen.elapsed_seconds, seen.typical_graph
        advice.append(
            WorkflowAdvice(latest.repo, latest.workflow, *figures, _sort_by_score(own), found)
        )
    best = _sort_by_score(scored)
    advice.sort(key=lambda advice: -advice.usage.seconds)
    return AdviceResult(best, combined_savings(best), everything, tuple(advice))


def _run_rules(seen: WorkflowHistory) -> tuple[Recommendation, ...]:
    found = (recommendation for kind in _RULES for recommendation in kind(seen))
    # An alias elsewhere in the file would be left pointing at nothing.
    return tuple(r for r in found if r.edits and not any(e.removes_anchor for e in r.edits))


def _sum_totals(totals: Iterable[Usage]) -> Usage:
    seconds, minutes, usd = map(sum, zip(Usage(0, 0, 0), *totals, strict=True))
    return Usage(seconds, minutes, round(usd, 6))


def _saving_share(recommendation: Recommendation, whole: Usage) -> float:
    """Take the larger share, of time or of money: own runners cost time alone."""
    of_time = recommendation.saved_seconds / max(1, whole.seconds)
    return max(of_time, recommendation.saved_usd / whole.usd) if whole.usd else of_time


def _is_worth_doing(recommendation: Recommendation, repo: Usage, seen: WorkflowHistory) -> bool:
    if recommendation.elapsed_saved_seconds >= max(
        NOTICEABLE_SECONDS, _MIN_SAVING_SHARE * seen.elapsed_seconds
    ):
        return True
    # What these do to the bill is an accident of rounding.
    return (
        recommendation.kind not in ("split", "rebalance")
        and _saving_share(recommendation, repo) >= _MIN_SAVING_SHARE
    )


def _sort_by_score(scored: Sequence[tuple[float, Recommendation]]) -> tuple[Recommendation, ...]:
    return tuple(recommendation for _, recommendation in sorted(scored, key=lambda pair: -pair[0]))


class Advice(Struct, frozen=True):
    result: AdviceResult
    unreadable: Mapping[str, str]
    """The workflows whose file could not be read, and why."""
    public: bool

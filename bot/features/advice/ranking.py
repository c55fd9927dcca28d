"""Runs every advice rule on some workflows, and ranks the recommendations worth making."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from bot.features.advice.backtest import Backtest
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
from bot.features.advice.registry import run_rules
from bot.features.advice.workflow_history import NOTICEABLE_SECONDS, WorkflowHistory, WorkflowRuns

_MIN_SAVING_SHARE = 0.01


class WorkflowAdvice(Struct, frozen=True):
    repo: str
    workflow: str
    runs: int
    usage: Usage
    backtest: Backtest
    recommendations: tuple[Recommendation, ...]
    candidates: tuple[Recommendation, ...]
    """All recommendations, including those that save too little on their own."""


class AdviceResult(Struct, frozen=True):
    recommendations: tuple[Recommendation, ...]
    total_saved: Usage
    """The combined saving of all the recommendations."""
    usage: Usage
    workflows: tuple[WorkflowAdvice, ...]
    """The advice for each workflow, ordered by job time, highest first."""


def advise(workflows: Iterable[WorkflowRuns], custom_prices: Mapping[str, float]) -> AdviceResult:
    """Return ranked recommendations for some workflows.

    The score is the share of total usage that a change saves, plus the share of total elapsed time.
    """
    by_repo: defaultdict[str, list[WorkflowHistory]] = defaultdict(list)
    for workflow_runs in (runs for runs in workflows if any(run.is_final for run in runs.runs)):
        in_repo = by_repo[workflow_runs.runs[-1].repo]
        in_repo.append(WorkflowHistory(workflow_runs, custom_prices, in_repo))
    histories = [workflow for in_repo in by_repo.values() for workflow in in_repo]
    total_usage = _sum_totals(workflow.usage for workflow in histories)
    total_elapsed = sum(
        workflow.backtest.elapsed_seconds * len(workflow.backtest.graphs) for workflow in histories
    )
    advice, scored = [], []
    for workflow in histories:
        latest = workflow.runs[-1]
        candidates = run_rules(workflow)
        repo_usage = _sum_totals(history.usage for history in workflow.repo_workflows)
        kept = [
            recommendation
            for recommendation in candidates
            if _is_worth_doing(recommendation, repo_usage, workflow)
        ]
        weight = len(workflow.backtest.graphs) / max(1, total_elapsed)
        workflow_scores = [
            (
                _saving_share(candidate, total_usage) + candidate.elapsed_saved_seconds * weight,
                candidate,
            )
            for candidate in kept
        ]
        scored += workflow_scores
        advice.append(
            WorkflowAdvice(
                repo=latest.repo,
                workflow=latest.workflow,
                runs=len(workflow.runs),
                usage=workflow.usage,
                backtest=workflow.backtest,
                recommendations=_sort_by_score(workflow_scores),
                candidates=candidates,
            )
        )
    best = _sort_by_score(scored)
    advice.sort(key=lambda advice: -advice.usage.seconds)
    return AdviceResult(best, combined_savings(best), total_usage, tuple(advice))


def _sum_totals(totals: Iterable[Usage]) -> Usage:
    seconds, minutes, usd, unpriced = map(sum, zip(Usage(0, 0, 0, 0), *totals, strict=True))
    return Usage(seconds, minutes, round(usd, 6), unpriced)


def _saving_share(recommendation: Recommendation, usage: Usage) -> float:
    """Return the larger of the shares of time and money saved.

    Self-hosted runners cost only time.
    """
    of_time = recommendation.saved_seconds / max(1, usage.seconds)
    return max(of_time, recommendation.saved_usd / usage.usd) if usage.usd else of_time


def _is_worth_doing(recommendation: Recommendation, repo: Usage, workflow: WorkflowHistory) -> bool:
    if recommendation.elapsed_saved_seconds >= max(
        NOTICEABLE_SECONDS, _MIN_SAVING_SHARE * workflow.backtest.elapsed_seconds
    ):
        return True
    # Splitting and rebalancing lower the bill only through rounding, which is no reason to do them.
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

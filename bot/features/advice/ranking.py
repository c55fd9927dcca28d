"""Runs every advice rule on some workflows, and ranks the recommendations worth making."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from more_itertools import partition
from msgspec import Struct
from msgspec.structs import replace

from bot.features.advice.backtest import Backtest
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
from bot.features.advice.registry import run_rules
from bot.features.advice.time_use import TimeUse, find_time_use
from bot.features.advice.workflow_history import NOTICEABLE_SECONDS, WorkflowHistory, WorkflowRuns

_MIN_SAVING_SHARE = 0.01
_MAX_JOINT_CANDIDATES = 12
"""The most changes to try together with the others. Each try replays every run."""


class WorkflowAdvice(Struct, frozen=True):
    repo: str
    workflow: str
    runs: int
    usage: Usage
    backtest: Backtest
    time_use: TimeUse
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
    advice = []
    scored = []
    for workflow in histories:
        latest = workflow.runs[-1]
        candidates = run_rules(workflow)
        repo_usage = _sum_totals(history.usage for history in workflow.repo_workflows)
        kept = _worth_doing(candidates, repo_usage, workflow.backtest)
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
                time_use=find_time_use(workflow.runs, workflow.backtest.graphs, workflow.matcher),
                recommendations=_sort_by_score(workflow_scores),
                candidates=candidates,
            )
        )
    best = _sort_by_score(scored)
    advice.sort(key=lambda advice: -advice.usage.seconds)
    return AdviceResult(best, combined_savings(best), total_usage, tuple(advice))


def _sum_totals(usages: Iterable[Usage]) -> Usage:
    seconds, minutes, usd, unpriced = map(sum, zip(Usage(0, 0, 0, 0), *usages, strict=True))
    return Usage(seconds, minutes, round(usd, 6), unpriced)


def _saving_share(recommendation: Recommendation, usage: Usage) -> float:
    """Return the larger of the shares of time and money saved.

    Time counts too, because self-hosted runners have no price.
    """
    of_time = recommendation.saved_seconds / max(1, usage.seconds)
    return max(of_time, recommendation.saved_usd / usage.usd) if usage.usd else of_time


def speed_ups(recommendations: Iterable[Recommendation]) -> list[Recommendation]:
    """Return the recommendations that can shorten a run, alone or with others."""
    return [
        recommendation
        for recommendation in recommendations
        if recommendation.overrides and recommendation.elapsed_saved_seconds >= 0
    ]


def mean_saving(backtest: Backtest, recommendations: Sequence[Recommendation]) -> int:
    """Return the mean elapsed time that some recommendations of one workflow save together."""
    return backtest.saving(
        override for recommendation in recommendations for override in recommendation.overrides
    ).mean


def _worth_doing(
    candidates: Sequence[Recommendation], repo: Usage, backtest: Backtest
) -> list[Recommendation]:
    """Return the candidates that save enough alone, or together with the others.

    When two parallel jobs are equally slow, shortening either one alone saves nothing.
    """
    enough = max(NOTICEABLE_SECONDS, _MIN_SAVING_SHARE * backtest.elapsed_seconds)
    weak, kept = map(list, partition(lambda item: _saves_enough(item, repo, enough), candidates))
    undecided = sorted(speed_ups(weak), key=lambda candidate: -candidate.elapsed_saved_seconds)
    if not (undecided := undecided[:_MAX_JOINT_CANDIDATES]):
        return kept
    best = mean_saving(backtest, speed_ups(kept) + undecided)
    if best - mean_saving(backtest, speed_ups(kept)) < enough:
        return kept
    while undecided:
        candidate = undecided.pop()
        without = mean_saving(backtest, speed_ups(kept) + undecided)
        if best - without >= enough:
            evidence = {**candidate.evidence, "saved_with_others_seconds": best - without}
            kept.append(replace(candidate, evidence=evidence))
        else:
            best = without
    return kept


def _saves_enough(recommendation: Recommendation, repo: Usage, enough_seconds: float) -> bool:
    if recommendation.elapsed_saved_seconds >= enough_seconds:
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
    """Whether any of the repositories is public, so that its standard runners are free."""
    time_use_without_file: Sequence[TimeUse] = ()
    """Where the time goes in the unreadable workflows, from inferred graphs."""

"""Chooses the recommendations that the `advise` report lists, and words its answer."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.features.advice.goal import (
    BillGoal,
    Plan,
    TimeGoal,
    build_plan,
    changes_for_bill_goal,
    plan_for_goal,
    share_of_bill,
)
from bot.features.advice.ranking import Advice, AdviceResult, WorkflowAdvice, speed_ups
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
from bot.model.durations import format_estimate
from bot.report.fitting import one_line, truncate
from bot.report.report import pluralize


class Answer(Struct, frozen=True):
    title: str
    recommendations: Sequence[Recommendation]
    saved: Usage
    main: WorkflowAdvice | None
    """The workflow whose elapsed time is reported."""
    plan: Plan | None
    goal_data: Mapping[str, object] | None = None


def choose_answer(advice: Advice, goal: TimeGoal | BillGoal | None) -> Answer:
    """Choose the recommendations to list for a goal, or all of them if there is none.

    A time goal applies to the workflow with the most job time among those that miss it.
    """
    result = advice.result
    timed = [workflow for workflow in result.workflows if workflow.backtest.graphs]
    if timed and isinstance(goal, TimeGoal):
        slower = (
            workflow for workflow in timed if workflow.backtest.elapsed_seconds > goal.seconds
        )
        return _answer_for_time(next(slower, timed[0]), goal.seconds)
    if timed and isinstance(goal, BillGoal):
        return _answer_for_bill(result, timed[0], goal.share)
    main = next(iter(timed), None)
    plan = build_plan(main, speed_ups(main.recommendations)) if main else None
    return Answer(_title(advice), result.recommendations, result.total_saved, main, plan)


def _title(advice: Advice) -> str:
    if recommendations := advice.result.recommendations:
        return f"{pluralize(len(recommendations), 'change')} worth making"
    if advice.result.workflows and advice.unreadable:
        return "No change to suggest in the files that could be read"
    if advice.result.workflows:
        return "No change to suggest. This is where the time goes"
    if advice.unreadable:
        return "No advice without the workflows' files"
    return "No finished runs in this period"


def _answer_for_time(main: WorkflowAdvice, goal: int) -> Answer:
    plan = plan_for_goal(main, goal)
    name = truncate(one_line(main.workflow), 60)
    wanted = format_estimate(goal)
    reached = plan.new_elapsed_seconds <= goal
    if plan.elapsed_seconds <= goal:
        title = f"{name} already takes {wanted} or less"
    elif not plan.recommendations:
        title = f"No change that Laptime knows brings {name} nearer to {wanted}"
    elif reached:
        title = f"{_changes_would(plan.recommendations)} bring {name} within {wanted}"
    else:
        nearest = format_estimate(plan.new_elapsed_seconds)
        title = f"{name} would not reach {wanted}: the nearest is {nearest}"
    data = {**_plan_data(main, plan), "seconds": goal, "reached": reached}
    saved = combined_savings(plan.recommendations)
    return Answer(title, plan.recommendations, saved, main, plan, data)


def _answer_for_bill(result: AdviceResult, main: WorkflowAdvice, share: float) -> Answer:
    chosen = changes_for_bill_goal(result, share)
    saved = combined_savings(chosen)
    saved_share = share_of_bill(saved, result.usage)
    measure = "the bill" if result.usage.usd else "job time"
    wanted = f"{share * 100:g}%"
    reached = saved_share >= share
    # Rounded up, a share that falls short could read the same as the goal.
    percent = int(round(saved_share * 100, 4))
    if not chosen:
        title = f"No change that Laptime knows cuts {measure}"
    elif reached:
        title = f"{_changes_would(chosen)} cut {measure} by {percent}%"
    else:
        title = f"The changes would not cut {measure} by {wanted}: the nearest is {percent}%"
    main_ids = set(map(id, main.recommendations))
    plan = build_plan(main, [change for change in chosen if id(change) in main_ids])
    data = {
        **_plan_data(main, plan),
        "seconds": None,
        "share": share,
        "saved_share": saved_share,
        "reached": reached,
    }
    return Answer(title, chosen, saved, main, plan, data)


def _changes_would(chosen: Sequence[Recommendation]) -> str:
    verb = "could" if any(recommendation.upper_bound for recommendation in chosen) else "would"
    return f"{pluralize(len(chosen), 'change')} {verb}"


def _plan_data(main: WorkflowAdvice, plan: Plan) -> dict[str, object]:
    return {
        "workflow": main.workflow,
        "elapsed_seconds": plan.elapsed_seconds,
        "new_elapsed_seconds": plan.new_elapsed_seconds,
    }

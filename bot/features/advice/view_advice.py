"""Builds the `advise` report, and formats recommendations for other reports."""

import zlib
from collections.abc import Iterator, Mapping

from more_itertools import map_reduce
from msgspec import to_builtins

from bot.features.advice.goal import Plan, build_plan, plan_for_goal
from bot.features.advice.ranking import Advice, WorkflowAdvice
from bot.features.advice.recommendation import Recommendation, Usage
from bot.features.advice.view_rules import describe_recommendation
from bot.features.cost.view_cost import format_usd
from bot.features.runs.view_coverage import join_names
from bot.features.trends.view_before_after import price_note
from bot.model.durations import MINUTE, format_estimate
from bot.model.errors import NotFound
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Span, aside, pluralize, row, section

_MAX_SHOWN = 5


def advice_report(
    advice: Advice, subtitle: str, goal: int | None, again: Action | None, *, with_yaml: bool
) -> Report:
    """Build the `advise` report.

    A goal applies to the workflow with the most job time among those that have not reached it.
    """
    findings = advice.result
    timed = [workflow for workflow in findings.workflows if workflow.backtest.graphs]
    main = next(
        (workflow for workflow in timed if workflow.backtest.elapsed_seconds > (goal or 0)),
        timed[0] if timed else None,
    )
    plan: Plan | None
    if main and goal is not None:
        plan = plan_for_goal(main, goal)
        chosen, total, title = plan.recommendations, plan.total, _goal_title(main, plan, goal)
    else:
        plan = build_plan(main, main.recommendations) if main else None
        chosen, total, title = findings.recommendations, findings.total_saved, _title(advice)
    several = len(findings.workflows) > 1
    rows = (
        advice_row(recommendation, f"{number}.", show_repo=several, with_yaml=with_yaml)
        for number, recommendation in enumerate(chosen, start=1)
    )
    summary = (
        _elapsed_row(main, plan, show_repo=several) if main and plan else None,
        _bill_row(findings.usage, total) if findings.workflows else None,
    )
    return Report(
        title,
        subtitle=subtitle,
        sections=(section("", summary), section("", rows, _MAX_SHOWN)),
        notes=(
            *_unreadable_notes(advice.unreadable),
            "No complete run matches its workflow file, so the goal cannot be checked."
            if goal is not None and not main and findings.workflows
            else "",
            "Savings cover this period, for each change on its own. Laptime edits nothing."
            if chosen
            else "",
            price_note(public=advice.public and bool(findings.usage.usd)),
        ),
        actions=tuple(
            Action(
                f"YAML for {number}",
                again.verb,
                {**again.ids, "item": _recommendation_id(recommendation)},
            )
            for number, recommendation in enumerate(chosen[:_MAX_SHOWN], start=1)
            if again and not with_yaml
        ),
        data={
            "advice": list(map(advice_data, chosen)),
            "executed_seconds": findings.usage.seconds,
            "usd": findings.usage.usd,
            "saved_seconds": total.seconds,
            "saved_usd": total.usd,
            "goal": _goal_data(main, plan, goal) if main and plan and goal is not None else None,
            "unread": list(advice.unreadable),
        },
    )


def yaml_report(advice: Advice, identity: int) -> Report:
    """Build the report that shows the YAML edits of the recommendation with this id."""
    matching = (
        recommendation
        for workflow in advice.result.workflows
        for recommendation in workflow.candidates
        if _recommendation_id(recommendation) == identity
    )
    if (selected := next(matching, None)) is None:
        raise NotFound("That advice no longer applies. Ask for advice again.")
    action, reason_text = describe_recommendation(selected)
    edits = (
        row(Span(f"{edit.file}:{edit.line}", "code"), lines=edit.diff.splitlines())
        for edit in selected.edits
    )
    return Report(
        action,
        subtitle=f"{selected.repo} · {truncate(one_line(selected.workflow), 60)}",
        sections=(
            section("", [row(f"{_savings_text(selected)}: {reason_text}.")]),
            section("", edits),
        ),
        notes=("Remove the lines marked -, and add those marked +.", *_caveats(selected)),
        data={"advice": [advice_data(selected)]},
    )


def advice_row(
    recommendation: Recommendation, lead: str = "", *, show_repo: bool, with_yaml: bool = False
) -> Row:
    """Format a recommendation as one row. `show_repo` puts the repository before the file name."""
    action, reason_text = describe_recommendation(recommendation)
    repo = f"{recommendation.repo.partition('/')[2]} " if show_repo else ""
    file = f"{repo}{recommendation.file.replace('.github/workflows/', '')}:{recommendation.line}"
    lines = (
        line
        for edit in recommendation.edits
        for line in (f"@ line {edit.line}", *edit.diff.split("\n"))
    )
    return row(
        Span(action, "strong"),
        f": {reason_text}. {_savings_text(recommendation)}",
        aside(
            file, "the YAML is only a start" if with_yaml and not recommendation.complete else None
        ),
        lead=lead,
        lines=lines if with_yaml else (),
    )


def advice_data(recommendation: Recommendation) -> dict[str, object]:
    keys = (
        "kind", "repo", "workflow", "job", "file", "line", "saved_seconds", "saved_usd",
        "elapsed_saved_seconds", "upper_bound", "complete",
    )  # fmt: skip
    return {
        **{key: getattr(recommendation, key) for key in keys},
        "evidence": dict(recommendation.evidence),
        "edits": list(map(to_builtins, recommendation.edits)),
    }


def _recommendation_id(recommendation: Recommendation) -> int:
    """Return a stable id, so that a button finds its recommendation after the ranking changes."""
    identity = (
        recommendation.repo,
        recommendation.workflow,
        recommendation.kind,
        recommendation.file,
        recommendation.job,
        recommendation.line,
    )
    return 1 + zlib.crc32(ascii(identity).encode())


def _title(advice: Advice) -> str:
    if recommendations := advice.result.recommendations:
        return f"{pluralize(len(recommendations), 'change')} worth making"
    if advice.result.workflows and advice.unreadable:
        return "Nothing worth changing in the files that could be read"
    if advice.result.workflows:
        return "Nothing worth changing"
    if advice.unreadable:
        return "No advice without the workflows' files"
    return "No finished runs in this period"


def _goal_title(main: WorkflowAdvice, plan: Plan, goal: int) -> str:
    name, wanted = truncate(one_line(main.workflow), 60), format_estimate(goal)
    if plan.elapsed_seconds <= goal:
        return f"{name} already takes {wanted} or less"
    if not plan.recommendations:
        return f"No change that Laptime knows brings {name} nearer to {wanted}"
    changes = pluralize(len(plan.recommendations), "change")
    if plan.new_elapsed_seconds <= goal:
        return f"{changes} {'could' if plan.upper_bound else 'would'} bring {name} within {wanted}"
    return (
        f"{name} would not reach {wanted}: the nearest is "
        f"{format_estimate(plan.new_elapsed_seconds)}"
    )


def _elapsed_row(main: WorkflowAdvice, plan: Plan, *, show_repo: bool) -> Row:
    name = truncate(one_line(main.workflow), 60)
    if show_repo:
        name += f" in {main.repo}"
    now = f"A run of {name} takes {format_estimate(plan.elapsed_seconds)}."
    if (new := format_estimate(plan.new_elapsed_seconds)) == format_estimate(plan.elapsed_seconds):
        return row(now)
    about = "as little as" if plan.upper_bound else "about"
    return row(f"{now} With the changes it would take {about} ", Span(new, "strong"), ".")


def _bill_row(spent: Usage, saved: Usage) -> Row:
    used = f"Runs in this period used {_format_usage(spent.seconds, spent.usd)}."
    if not (saved.seconds or saved.usd):
        return row(used)
    left = _format_usage(spent.seconds - saved.seconds, spent.usd - saved.usd)
    return row(f"{used} With the changes: ", Span(left, "strong"), ".")


def _format_usage(seconds: int, usd: float) -> str:
    minutes = f"{round(seconds / MINUTE):,} job minutes"
    return f"{minutes} and {format_usd(usd)}" if usd > 1e-6 else minutes


def _savings_text(recommendation: Recommendation) -> str:
    figures = (
        (
            recommendation.elapsed_saved_seconds,
            f"{format_estimate(abs(recommendation.elapsed_saved_seconds))} on each run",
        ),
        (
            minutes := round(recommendation.saved_seconds / MINUTE),
            pluralize(abs(minutes), "job minute"),
        ),
        (round(recommendation.saved_usd, 2), format_usd(abs(recommendation.saved_usd))),
    )
    saves = ", ".join(text for amount, text in figures if amount > 0)
    adds = ", ".join(text for amount, text in figures if amount < 0)
    bound = "up to " if recommendation.upper_bound else ""
    summary = f"Saves {bound}{saves or 'nothing alone'}"
    return f"{summary}; adds {adds}" if adds else summary


def _caveats(recommendation: Recommendation) -> Iterator[str]:
    if not recommendation.complete:
        yield "This YAML is only a start: fit it to your own commands."
    if recommendation.upper_bound:
        yield "The saving is an upper bound, since a cache takes time to restore."
    if recommendation.kind in ("split", "merge_short_jobs", "cheaper_runner"):
        yield "This changes the names of jobs, which matters to required status checks."


def _unreadable_notes(unreadable: Mapping[str, str]) -> Iterator[str]:
    names_by_reason = map_reduce(unreadable, lambda name: unreadable[name])
    for reason, names in list(names_by_reason.items())[:3]:
        yield f"Left out: {join_names(names)}. {reason}"


def _goal_data(main: WorkflowAdvice, plan: Plan, goal: int) -> dict[str, object]:
    return {
        "workflow": main.workflow,
        "seconds": goal,
        "elapsed_seconds": plan.elapsed_seconds,
        "new_elapsed_seconds": plan.new_elapsed_seconds,
        "reached": plan.new_elapsed_seconds <= goal,
    }

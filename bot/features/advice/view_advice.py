"""The answer to `advise`, and the words for a piece of advice wherever one is given."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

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
    """A goal is for the workflow that takes the most time, of those that have yet to reach it."""
    findings, timed = advice.result, [w for w in advice.result.workflows if w.typical_graph]
    main = next((w for w in timed if w.elapsed_seconds > (goal or 0)), timed[0] if timed else None)
    plan: Plan | None
    if main and goal is not None:
        plan = plan_for_goal(main, goal)
        chosen, total, title = plan.recommendations, plan.total, _goal_title(main, plan, goal)
    else:
        plan = build_plan(main, main.recommendations) if main else None
        chosen, total, title = findings.recommendations, findings.total_saved, _title(advice)
    several = len(findings.workflows) > 1
    rows = (
        advice_row(recommendation, f"{n}.", show_repo=several, with_yaml=with_yaml)
        for n, recommendation in enumerate(chosen, start=1)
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
            "No whole run fits its workflow's file, so there is none to replay for the goal."
            * (goal is not None and not main and bool(findings.workflows)),
            "Savings are for these days, and each stands alone. Laptime edits nothing."
            * bool(chosen),
            price_note(public=advice.public and bool(findings.usage.usd)),
        ),
        actions=tuple(
            Action(
                f"YAML for {n}",
                again.verb,
                {**again.ids, "item": _recommendation_id(recommendation)},
            )
            for n, recommendation in enumerate(chosen[:_MAX_SHOWN], start=1)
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
    """Show the lines to change for the item that a button names."""
    every = (
        recommendation
        for workflow in advice.result.workflows
        for recommendation in workflow.candidates
    )
    if not (
        found := next(
            (
                recommendation
                for recommendation in every
                if _recommendation_id(recommendation) == identity
            ),
            None,
        )
    ):
        raise NotFound("That advice no longer applies. Ask for advice again.")
    what, why = describe_recommendation(found)
    edits = (
        row(Span(f"{edit.file}:{edit.line}", "code"), lines=edit.diff.splitlines())
        for edit in found.edits
    )
    return Report(
        what,
        subtitle=f"{found.repo} · {truncate(one_line(found.workflow), 60)}",
        sections=(section("", [row(f"{_savings_text(found)}: {why}.")]), section("", edits)),
        notes=("Remove the lines marked -, and add those marked +.", *_caveats(found)),
        data={"advice": [advice_data(found)]},
    )


def advice_row(
    recommendation: Recommendation, lead: str = "", *, show_repo: bool, with_yaml: bool = False
) -> Row:
    """With `several` workflows about, it says whose file it is."""
    what, why = describe_recommendation(recommendation)
    repo = f"{recommendation.repo.partition('/')[2]} " * show_repo
    file = f"{repo}{recommendation.file.replace('.github/workflows/', '')}:{recommendation.line}"
    lines = (
        line
        for edit in recommendation.edits
        for line in (f"@ line {edit.line}", *edit.diff.split("\n"))
    )
    return row(
        Span(what, "strong"),
        f": {why}. {_savings_text(recommendation)}",
        aside(file, "the YAML is only a start" * (with_yaml and not recommendation.complete)),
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
    """Number an item so that its button still finds it when the ranking has moved."""
    which = (
        recommendation.repo,
        recommendation.workflow,
        recommendation.kind,
        recommendation.file,
        recommendation.job,
        recommendation.line,
    )
    return 1 + zlib.crc32(ascii(which).encode())


def _title(advice: Advice) -> str:
    if found := advice.result.recommendations:
        return f"{pluralize(len(found), 'change')} worth making"
    if advice.result.workflows:
        return "Nothing worth changing" + " in the files that could be read" * bool(
            advice.unreadable
        )
    return (
        "No advice without the workflows' files"
        if advice.unreadable
        else "No finished runs in these days"
    )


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
    name = truncate(one_line(main.workflow), 60) + f" in {main.repo}" * show_repo
    now = f"A run of {name} takes {format_estimate(plan.elapsed_seconds)}."
    if (new := format_estimate(plan.new_elapsed_seconds)) == format_estimate(plan.elapsed_seconds):
        return row(now)
    about = "as little as" if plan.upper_bound else "about"
    return row(f"{now} With the changes it would take {about} ", Span(new, "strong"), ".")


def _bill_row(spent: Usage, saved: Usage) -> Row:
    used = f"These days used {_format_usage(spent.seconds, spent.usd)}."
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
    saves = ", ".join(words for amount, words in figures if amount > 0)
    adds = ", ".join(words for amount, words in figures if amount < 0)
    bound = "up to " * recommendation.upper_bound
    return f"Saves {bound}{saves or 'nothing alone'}" + f"; adds {adds}" * bool(adds)


def _caveats(recommendation: Recommendation) -> Sequence[str]:
    return (
        "This YAML is only a start: fit it to your own commands." * (not recommendation.complete),
        "The saving is an upper bound, since a cache takes time to restore."
        * recommendation.upper_bound,
        "This changes the names of jobs, which matters to required status checks."
        * (recommendation.kind in ("split", "merge_short_jobs", "cheaper_runner")),
    )


def _unreadable_notes(unread: Mapping[str, str]) -> Iterator[str]:
    for reason in list(dict.fromkeys(unread.values()))[:3]:
        yield (
            f"Left out: {join_names(name for name, why in unread.items() if why == reason)}. "
            f"{reason}"
        )


def _goal_data(main: WorkflowAdvice, plan: Plan, goal: int) -> dict[str, object]:
    return {
        "workflow": main.workflow,
        "seconds": goal,
        "elapsed_seconds": plan.elapsed_seconds,
        "new_elapsed_seconds": plan.new_elapsed_seconds,
        "reached": plan.new_elapsed_seconds <= goal,
    }

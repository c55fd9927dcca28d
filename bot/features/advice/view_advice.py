"""Builds the `advise` report, and formats recommendations for other reports."""

import zlib
from collections.abc import Iterator, Mapping

from more_itertools import map_reduce
from msgspec import to_builtins

from bot.features.advice.backtest import ElapsedSaving
from bot.features.advice.goal import BillGoal, Plan, TimeGoal
from bot.features.advice.ranking import Advice, WorkflowAdvice
from bot.features.advice.recommendation import Recommendation, Usage
from bot.features.advice.view_goal import choose_answer
from bot.features.advice.view_rules import describe_recommendation
from bot.features.advice.view_time_use import time_use_data, time_use_sections
from bot.features.cost.view_cost import format_usd
from bot.features.runs.view_coverage import join_names
from bot.features.trends.view_before_after import price_note
from bot.model.durations import MINUTE, format_estimate
from bot.model.errors import NotFound
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Span, aside, pluralize, row, section

_MAX_SHOWN = 5


def advice_report(
    advice: Advice,
    subtitle: str,
    goal: TimeGoal | BillGoal | None,
    repeat_action: Action | None,
    *,
    with_yaml: bool,
) -> Report:
    result = advice.result
    answer = choose_answer(advice, goal)
    chosen = answer.recommendations
    saved = answer.saved
    main = answer.main
    plan = answer.plan
    main_first = sorted(result.workflows, key=lambda workflow: workflow is not main)
    time_use = [*(workflow.time_use for workflow in main_first), *advice.time_use_without_file]
    several = len(result.workflows) > 1
    rows = (
        advice_row(recommendation, f"{number}.", show_repo=several, with_yaml=with_yaml)
        for number, recommendation in enumerate(chosen, start=1)
    )
    delays_left_out = goal is None and any(change.elapsed_saved_seconds < 0 for change in chosen)
    summary = (
        _elapsed_row(main, plan, show_repo=several, delays_left_out=delays_left_out)
        if main and plan
        else None,
        _bill_row(result.usage, saved) if result.workflows else None,
    )
    return Report(
        answer.title,
        subtitle=subtitle,
        sections=(
            section("", summary),
            section("", rows, _MAX_SHOWN),
            *time_use_sections(time_use),
        ),
        notes=(
            *_unreadable_notes(advice.unreadable),
            "No run executed a job, so the goal cannot be checked."
            if goal is not None and not main and result.workflows
            else "",
            "Savings cover this period, for each change on its own. Laptime edits nothing."
            if chosen
            else "",
            _unpriced_note(result.usage, saved),
            price_note(public=advice.public and bool(result.usage.usd)),
        ),
        actions=tuple(
            Action(
                f"YAML for {number}",
                repeat_action.verb,
                {**repeat_action.ids, "item": _recommendation_id(recommendation)},
            )
            for number, recommendation in enumerate(chosen[:_MAX_SHOWN], start=1)
            if repeat_action and not with_yaml and recommendation.edits
        ),
        data={
            "advice": list(map(advice_data, chosen)),
            "executed_seconds": result.usage.seconds,
            "usd": result.usage.usd,
            "saved_seconds": saved.seconds,
            "saved_usd": saved.usd,
            "unpriced_minutes": result.usage.unpriced_minutes,
            "saved_unpriced_minutes": saved.unpriced_minutes,
            "elapsed_seconds": plan.elapsed_seconds if plan else None,
            "new_elapsed_seconds": plan.new_elapsed_seconds if plan else None,
            **time_use_data(time_use),
            "goal": answer.goal_data,
            "unread": list(advice.unreadable),
        },
    )


def yaml_report(advice: Advice, recommendation_id: int) -> Report:
    """Build the report that shows the YAML edits of the recommendation with this id."""
    matching = (
        recommendation
        for workflow in advice.result.workflows
        for recommendation in (*workflow.recommendations, *workflow.candidates)
        if _recommendation_id(recommendation) == recommendation_id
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
            section(
                "",
                [row(f"{_savings_text(selected)}: {reason_text}.{_consequences_text(selected)}")],
            ),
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
        f".{_consequences_text(recommendation)}".removesuffix("."),
        aside(
            file,
            "the YAML is only a start"
            if with_yaml and recommendation.edits and not recommendation.complete
            else None,
        ),
        lead=lead,
        lines=lines if with_yaml else (),
    )


def advice_data(recommendation: Recommendation) -> dict[str, object]:
    keys = (
        "kind", "repo", "workflow", "job", "file", "line", "saved_seconds", "saved_usd",
        "elapsed_saved_seconds", "upper_bound", "complete", "tradeoff",
    )  # fmt: skip
    return {
        **{key: getattr(recommendation, key) for key in keys},
        "elapsed_saved_median_seconds": recommendation.elapsed_saving.median,
        "runs_improved": recommendation.elapsed_saving.runs_improved,
        "runs_examined": len(recommendation.elapsed_saving.by_run),
        "unpriced_minutes": recommendation.saved.unpriced_minutes,
        "warnings": list(recommendation.warnings),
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


def _elapsed_row(
    main: WorkflowAdvice, plan: Plan, *, show_repo: bool, delays_left_out: bool
) -> Row:
    name = truncate(one_line(main.workflow), 60)
    if show_repo:
        name += f" in {main.repo}"
    runs = pluralize(len(main.backtest.graphs), "run")
    now = f"A run of {name} takes {format_estimate(plan.elapsed_seconds)} on average, over {runs}."
    if (new := format_estimate(plan.new_elapsed_seconds)) == format_estimate(plan.elapsed_seconds):
        return row(now)
    about = "as little as" if plan.upper_bound else "about"
    changes = "the changes"
    if delays_left_out:
        changes += " that save time"
    return row(f"{now} With {changes} it would take {about} ", Span(new, "strong"), ".")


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
    minutes = round(recommendation.saved_seconds / MINUTE)
    figures = (
        (recommendation.elapsed_saved_seconds, _elapsed_text(recommendation.elapsed_saving)),
        (minutes, pluralize(abs(minutes), "job minute")),
        (round(recommendation.saved_usd, 2), format_usd(abs(recommendation.saved_usd))),
    )
    saves = ", ".join(text for amount, text in figures if amount > 0)
    adds = ", ".join(text for amount, text in figures if amount < 0)
    bound = "up to " if recommendation.upper_bound else ""
    summary = f"Saves {bound}{saves or 'nothing alone'}"
    if isinstance(together := recommendation.evidence.get("saved_with_others_seconds"), int):
        summary += f", but {format_estimate(together)} a run with the other changes"
    if adds:
        summary += f"; adds {adds}"
    if unpriced := abs(recommendation.saved.unpriced_minutes):
        billable = pluralize(unpriced, "billable minute")
        summary += f" ({billable} on unpriced runners, which no price includes)"
    return summary


def _elapsed_text(saving: ElapsedSaving) -> str:
    mean = f"{format_estimate(abs(saving.mean))} a run"
    if saving.mean <= 0 or saving.runs_improved == len(saving.by_run):
        return mean
    return f"{mean} on average ({saving.runs_improved:,} of {len(saving.by_run):,} runs gain)"


def _consequences_text(recommendation: Recommendation) -> str:
    sentences = [f"Trade-off: {recommendation.tradeoff}"] if recommendation.tradeoff else []
    return "".join(f" {sentence}" for sentence in (*sentences, *recommendation.warnings))


def _unpriced_note(spent: Usage, saved: Usage) -> str:
    if not spent.unpriced_minutes:
        return ""
    note = f"Prices leave out {pluralize(spent.unpriced_minutes, 'minute')} on unpriced runners"
    if saved.unpriced_minutes > 0:
        note += f", of which the changes save {saved.unpriced_minutes:,}"
    return f"{note}. Price them under [prices] in the settings."


def _caveats(recommendation: Recommendation) -> Iterator[str]:
    if not recommendation.complete:
        yield "This YAML is only a start: fit it to your own commands."
    if recommendation.upper_bound:
        yield "The saving is an upper bound: it assumes that all of this time goes away."


def _unreadable_notes(unreadable: Mapping[str, str]) -> Iterator[str]:
    names_by_reason = map_reduce(unreadable, lambda name: unreadable[name])
    for reason, names in list(names_by_reason.items())[:3]:
        yield f"Left out: {join_names(names)}. {reason}"

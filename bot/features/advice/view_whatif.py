"""Builds the report for the `whatif` command."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from bot.features.advice.simulation import JobOverride, Replay, ReplayFigures
from bot.features.graph.run_graph import JobGraph
from bot.features.graph.view_timeline import graph_note, span_row, timeline_bars
from bot.features.runners.runner_limits import RunnerLimit
from bot.features.runs import view_run
from bot.features.runs.view_coverage import join_names
from bot.features.runs.view_job_labels import JobLabels
from bot.features.trends.view_before_after import metric_change_row, price_note
from bot.model.durations import format_duration, format_estimate
from bot.report.charts.shapes import Bar, Timeline
from bot.report.report import Report, Row, Span, aside, pluralize, row, section

_METRICS = ("elapsed_seconds", "executed_seconds", "billable_minutes", "usd", "unpriced_minutes")


class ReplayedRun(NamedTuple):
    """One run, replayed with a change."""

    graph: JobGraph
    override: JobOverride
    replay: Replay


def whatif_report(trials: Sequence[ReplayedRun], why_inferred: str, *, public: bool) -> Report:
    """Build the `whatif` report.

    With several runs, the figures are medians, and the details come from the median run.
    """
    ordered = sorted(trials, key=lambda trial: trial.replay.after.elapsed_seconds)
    shown = ordered[(len(ordered) - 1) // 2]
    several = len(trials) > 1
    graph, override, replay = shown
    run = graph.run
    labels = view_run.job_labels_for(run)
    low, high = (trial.replay.after.elapsed_seconds for trial in (ordered[0], ordered[-1]))
    figures = _medians(trials)
    format_time: Callable[[float], str] = format_estimate if several else format_duration
    old, new = figures["elapsed_seconds"], figures["new_elapsed_seconds"]
    name = view_run.run_name(run)
    if several:
        name = name.removesuffix(f" #{run.number}")
    verdict = (
        f"take {format_time(new)} instead of {format_time(old)}"
        if new != old
        else f"still take {format_time(old)}"
    )
    sample = f"Medians of {pluralize(len(trials), 'recent run')} · {run.repo}"
    path_heading = "Critical path after the change"
    if several:
        path_heading += f" in #{run.number}"
    if graph.source == "inferred":
        path_heading += ", inferred"
    return Report(
        f"{name} would {verdict}",
        "" if several else run.url,
        sample if several else view_run.byline(run),
        sections=(
            section(
                "",
                [
                    row(_override_text(shown, labels)),
                    row(f"The runs would take from {format_time(low)} to {format_time(high)}.")
                    if format_time(low) != format_time(high)
                    else None,
                    *map(_limit_row, replay.runner_limits[:2]),
                ],
            ),
            section("", _metric_rows(shown, figures, format_time)),
            section(
                path_heading,
                (span_row(span, labels) for span in replay.after.critical_path),
                8,
            ),
        ),
        notes=(
            graph_note(graph, why_inferred),
            *_replay_notes(shown),
            price_note(public=public and bool(figures["usd"])),
        ),
        chart=_chart(shown, labels),
        data={
            "run": view_run.run_data(run),
            "graph": graph.source,
            **figures,
            "runs": len(trials),
            "new_elapsed_range": [low, high],
            "changed": _job_names(graph, override.job_ids),
            "chain": [
                {"id": span.job.id, "name": span.job.name} for span in replay.after.critical_path
            ],
            "runner_limits": [
                {"labels": limit.labels, "needed": limit.peak_needed, "seen": limit.peak_seen}
                for limit in replay.runner_limits
            ],
        },
    )


def _metric_rows(
    trial: ReplayedRun, figures: Mapping[str, float], format_time: Callable[[float], str]
) -> Iterator[Row]:
    """Format the figures before and after. A change to an unpriced job is never "no change"."""
    for key in _METRICS[:4] if figures["usd"] else _METRICS[:2]:
        old, new = figures[key], figures[f"new_{key}"]
        reads_same = format_time(old) == format_time(new) if key.endswith("seconds") else old == new
        if not (reads_same and trial.replay.changes_unpriced_job):
            yield metric_change_row(key, old, new, format_time)
    if old := figures["unpriced_minutes"]:
        new = figures["new_unpriced_minutes"]
        minutes = f"{old:,}" if new == old else f"{old:,} → {new:,}"
        yield row(
            "Minutes on unpriced runners ", Span(minutes, "strong"), aside("not in the price")
        )


def _replay_notes(trial: ReplayedRun) -> Iterator[str]:
    if repeated := trial.replay.repeated_setup_seconds:
        yield f"The parts repeat {format_duration(repeated)} of set-up in all."
    elif trial.override.parts > 1:
        yield "No set-up steps were found, so the parts may take longer than this."
    if trial.replay.changes_unpriced_job:
        yield "The changed job's runner has no price. Give it one under [prices] in the settings."
    if not trial.graph.run.finished:
        yield "The run has not ended, so this replays it so far."


def _medians(trials: Sequence[ReplayedRun]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for key in _METRICS:
        for prefix, side in ("", "before"), ("new_", "after"):
            middle = median(getattr(getattr(trial.replay, side), key) for trial in trials)
            figures[prefix + key] = round(middle, 6 if key == "usd" else None)
    return figures


def _job_names(graph: JobGraph, ids: frozenset[int]) -> list[str]:
    return [span.job.name for span in graph.spans if span.job.id in ids]


def _override_text(trial: ReplayedRun, labels: JobLabels) -> str:
    graph, override, _ = trial

    def named(ids: frozenset[int]) -> str:
        return join_names(map(labels.text, _job_names(graph, ids)), 2)

    effects = []
    if override.drop:
        effects.append("dropped")
    if override.seconds is not None:
        effects.append(f"taking {format_duration(override.seconds)}")
    if override.faster_percent:
        effects.append(f"{override.faster_percent:g}% faster")
    if override.parts > 1:
        effects.append(f"split in {override.parts}")
    if override.needs is not None:
        effects.append(f"waiting for {named(override.needs) or 'no other job'}")
    effect = " and ".join(effects) or "unchanged"
    names = named(override.job_ids)
    if len(override.job_ids) == 1:
        return f"With {names} {effect}."
    return f"With {len(override.job_ids):,} jobs {effect}: {names}."


def _limit_row(limit: RunnerLimit) -> Row:
    pool = ", ".join(limit.labels) or "unlabelled"
    needs = f"⚠️ This takes {limit.peak_needed} “{pool}” runners, where {limit.peak_seen} ran"
    gain = "the gain" if limit.peak_needed >= 1.5 * limit.peak_seen else "some of the gain"
    if limit.reached:
        wait = format_duration(limit.longest_wait_seconds)
        return row(f"{needs} and a job already waited {wait}. Waits would likely eat {gain}.")
    if limit.plan_limit:
        return row(f"{needs}. On a plan with a limit of {limit.plan_limit}, the rest would wait.")
    return row(f"{needs}. If there are no more, waits would eat {gain}.")


def _chart(trial: ReplayedRun, labels: JobLabels) -> Timeline | None:
    def bars(outcome: ReplayFigures) -> tuple[Bar, ...]:
        return timeline_bars(outcome.spans, outcome.critical_path, labels)

    before, after = trial.replay.before, trial.replay.after
    if not after.spans:
        return None
    times = f"{format_duration(before.elapsed_seconds)} → {format_duration(after.elapsed_seconds)}"
    title = f"{view_run.run_name(trial.graph.run)}: {times}"
    alt = f"Timelines of {title}, as it ran and as it would."
    return Timeline(title, alt, bars(after), trial.graph.source == "inferred", bars(before))

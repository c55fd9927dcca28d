"""Builds the `timeline` report, and the rows, notes and bars that other reports use for a graph."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.features.graph.critical_path import CriticalPath, JobSpan
from bot.features.graph.run_graph import JobGraph
from bot.features.runs import view_run
from bot.features.runs.view_job_labels import JobLabels
from bot.model.durations import format_duration
from bot.model.errors import quoted
from bot.report.charts.shapes import Bar, Timeline
from bot.report.report import Action, Report, Row, aside, pluralize, row, section


def timeline_report(graph: JobGraph, why_inferred: str) -> Report:
    run = graph.run
    spans = graph.spans
    path = graph.critical_path
    labels = view_run.job_labels_for(run)
    inferred = graph.source == "inferred"
    report = replace(
        view_run.base_report(run, "Timeline"),
        repeat_action=Action("", "timeline", view_run.action_ids(run)),
        data={
            "run": view_run.run_data(run),
            "graph": graph.source,
            "elapsed_seconds": run.elapsed_seconds,
            "jobs": [_span_data(graph, span) for span in spans],
            "chain": [_span_data(graph, span) for span in path.spans] if path else [],
            "saving_seconds": path.max_saving_seconds if path else None,
        },
    )
    if path is None:
        return replace(report, sections=(section("", [row("No job has started.")]),))
    elapsed = format_duration(path.spans[-1].ended)
    heading = f"Critical path, {elapsed}"
    if inferred:
        heading += ", inferred"
    names = ", then ".join(labels.text(span.job.name) for span in path.spans)
    alt = (
        f"Timeline of {pluralize(len(spans), 'job')} over {elapsed}. The chain "
        f"{'inferred to' if inferred else 'that'} set the elapsed time: {names}."
    )
    bars = timeline_bars(spans, path.spans, labels)
    return replace(
        report,
        sections=(
            section(heading, (span_row(span, labels) for span in path.spans), 12),
            section("", [_saving_row(path, labels)]),
            section(
                "Closest to the critical path",
                () if inferred else _slack_rows(graph, path, labels),
                3,
            ),
        ),
        notes=(
            graph_note(graph, why_inferred),
            f"Only attempt {run.attempt} is shown." if run.attempt > 1 else "",
        ),
        chart=Timeline(f"{view_run.run_name(run)}: {elapsed}", alt, bars, inferred),
    )


def graph_note(graph: JobGraph, why_inferred: str) -> str:
    """Return a note on how reliable the graph is, or an empty string if it is fully reliable."""
    if graph.source == "inferred":
        return f"Which job waits for which is inferred from their times. {why_inferred}".strip()
    if not (mismatches := graph.mismatch_count):
        return _throttle_note(graph)
    if graph.matcher and not all(graph.matcher.files.called.values()):
        cause = "A workflow that this one calls cannot be read, or may not be shown here"
    else:
        cause = "The workflow's file may not be the one that ran"
    jobs = pluralize(mismatches, "job")
    return f"{cause}, so the dependencies of {jobs} are partly inferred from the times."


def _throttle_note(graph: JobGraph) -> str:
    if not (node := next(iter(graph.throttled.values()), None)):
        return ""
    return (
        f"max-parallel lets {node.job.max_parallel} of {quoted(node.key)} run at a time. Those "
        "waits are treated as fixed, so its jobs have less time to spare than shown, and speeding "
        "them up would save more."
    )


def timeline_bars(
    spans: Iterable[JobSpan], path: Sequence[JobSpan], labels: JobLabels
) -> tuple[Bar, ...]:
    critical_ids = {span.job.id for span in path}
    return tuple(
        Bar(
            labels.text(span.job.name),
            span.created,
            span.started,
            span.ended,
            on_critical_path=span.job.id in critical_ids,
            failed=span.job.failed,
            blocked=span.job.blocked,
            maybe_blocked=span.job.maybe_blocked,
        )
        for span in spans
    )


def span_row(span: JobSpan, labels: JobLabels) -> Row:
    wait = span.started - span.created
    waited = f"after waiting {format_duration(wait)}"
    if span.job.blocked:
        waited += " for an approval or a concurrency limit"
    remarks = aside(waited if wait >= 10 else None, view_run.job_state_text(span.job))
    return row(labels(span.job.name), remarks, lead=format_duration(span.seconds))


def _saving_row(path: CriticalPath, labels: JobLabels) -> Row:
    name = labels(path.longest.job.name)
    if not path.max_saving_seconds:
        return row("A faster ", name, " alone would not end the run sooner.")
    return row(
        "If ",
        name,
        f" were faster, the run could end up to {format_duration(path.max_saving_seconds)} sooner",
        "; beyond that, other jobs would decide when it ends."
        if path.max_saving_seconds < path.longest.seconds
        else ".",
    )


def _slack_rows(graph: JobGraph, path: CriticalPath, labels: JobLabels) -> list[Row]:
    critical_ids = {span.job.id for span in path.spans}
    others = (span for span in graph.spans if span.job.id not in critical_ids)
    return [
        row(
            labels(span.job.name),
            aside(f"{format_duration(graph.slack[span.job.id])} to spare"),
            lead=format_duration(span.seconds),
        )
        for span in sorted(others, key=lambda span: (graph.slack[span.job.id], -span.seconds))
    ]


def _span_data(graph: JobGraph, span: JobSpan) -> dict[str, object]:
    return {
        "id": span.job.id,
        "name": span.job.name,
        "start_seconds": span.started,
        "queued_seconds": None if span.job.blocked else span.started - span.created,
        "seconds": span.seconds,
        "key": graph.key(span.job.id),
        "needs": graph.needs(span.job.id),
        "slack_seconds": graph.slack[span.job.id],
    }

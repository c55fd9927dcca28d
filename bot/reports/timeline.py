"""The answer to `timeline`, and the words and bars for a graph wherever one is shown."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.analysis.chain import Chain, Stretch
from bot.analysis.graph import Graph
from bot.model.durations import duration
from bot.model.errors import quoted
from bot.reports import common
from bot.reports.charts.shapes import Bar, Timeline
from bot.reports.job_labels import JobLabels
from bot.reports.report import Action, Report, Row, aside, count, row, section


def timeline_report(graph: Graph, why_inferred: str) -> Report:
    run, placed, chain = graph.run, graph.stretches, graph.chain
    labels, inferred = common.labels_of(run), graph.source == "inferred"
    report = replace(
        common.about(run, "Timeline"),
        again=Action("", "timeline", common.ids_of(run)),
        data={
            "run": common.run_data(run),
            "graph": graph.source,
            "elapsed_seconds": run.elapsed_seconds,
            "jobs": [_data(graph, each) for each in placed],
            "chain": [_data(graph, each) for each in chain.links] if chain else [],
            "saving_seconds": chain and chain.saving,
        },
    )
    if chain is None:
        return replace(report, sections=(section("", [row("No job has started.")]),))
    elapsed = duration(chain.links[-1].ended)
    heading = f"Critical path, {elapsed}" + ", inferred" * inferred
    names = ", then ".join(labels.text(link.job.name) for link in chain.links)
    alt = (
        f"Timeline of {count(len(placed), 'job')} over {elapsed}. The chain "
        f"{'inferred to' if inferred else 'that'} set the elapsed time: {names}."
    )
    bars = bars_of(placed, chain.links, labels)
    return replace(
        report,
        sections=(
            section(heading, (link_row(each, labels) for each in chain.links), 12),
            section("", [_saving(chain, labels)]),
            section("Nearly as late", () if inferred else _slack_rows(graph, chain, labels), 3),
        ),
        notes=(
            graph_note(graph, why_inferred),
            f"Only attempt {run.attempt} is shown." * (run.attempt > 1),
        ),
        chart=Timeline(f"{common.run_name(run)}: {elapsed}", alt, bars, inferred),
    )


def graph_note(graph: Graph, why_inferred: str) -> str:
    """Say how far the needs can be trusted, unless wholly."""
    if graph.source == "inferred":
        return f"Which job waits for which is inferred from their times. {why_inferred}".strip()
    if not (misfits := graph.misfits):
        return _throttle_note(graph)
    if graph.matcher and not all(graph.matcher.files.called.values()):
        cause = "A workflow that this one calls cannot be read, or may not be shown here"
    else:
        cause = "The workflow's file may not be the one that ran"
    return f"{cause}, so the place of {count(misfits, 'job')} is partly inferred from the times."


def _throttle_note(graph: Graph) -> str:
    if not (place := next(iter(graph.throttled.values()), None)):
        return ""
    return (
        f"max-parallel lets {place.job.max_parallel} of {quoted(place.key)} run at a time. Those "
        "waits are taken as fixed, so its jobs have less to spare, and more to gain, than is shown."
    )


def bars_of(
    placed: Iterable[Stretch], chain: Sequence[Stretch], labels: JobLabels
) -> tuple[Bar, ...]:
    on_chain = {link.job.id for link in chain}
    return tuple(
        Bar(
            labels.text(each.job.name),
            each.created,
            each.started,
            each.ended,
            each.job.id in on_chain,
            each.job.failed,
            each.job.held,
        )
        for each in placed
    )


def link_row(link: Stretch, labels: JobLabels) -> Row:
    wait = link.started - link.created
    waited = f"after waiting {duration(wait)}"
    if link.job.held:
        waited += " for an approval or a concurrency limit"
    remarks = aside(waited if wait >= 10 else None, common.job_result(link.job))
    return row(labels(link.job.name), remarks, lead=duration(link.seconds))


def _saving(chain: Chain, labels: JobLabels) -> Row:
    name = labels(chain.longest.job.name)
    if not chain.saving:
        return row("A faster ", name, " alone would not end the run sooner.")
    return row(
        "If ",
        name,
        f" were faster, the run could end up to {duration(chain.saving)} sooner",
        "; then other jobs would set the pace." if chain.saving < chain.longest.seconds else ".",
    )


def _slack_rows(graph: Graph, chain: Chain, labels: JobLabels) -> list[Row]:
    on_chain = {link.job.id for link in chain.links}
    others = (each for each in graph.stretches if each.job.id not in on_chain)
    return [
        row(
            labels(each.job.name),
            aside(f"{duration(graph.slack[each.job.id])} to spare"),
            lead=duration(each.seconds),
        )
        for each in sorted(others, key=lambda each: (graph.slack[each.job.id], -each.seconds))
    ]


def _data(graph: Graph, each: Stretch) -> dict[str, object]:
    return {
        "id": each.job.id,
        "name": each.job.name,
        "start_seconds": each.started,
        "queued_seconds": None if each.job.held else each.started - each.created,
        "seconds": each.seconds,
        "key": graph.key(each.job.id),
        "needs": graph.needs(each.job.id),
        "slack_seconds": graph.slack[each.job.id],
    }

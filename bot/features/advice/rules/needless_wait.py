"""`needless_wait`: a `needs` on the critical path that passes nothing on, and guards nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from bot.features.advice.recommendation import Recommendation, Saving, round_up_to_minutes
from bot.features.advice.rules.job_dependencies import NeedsByKey, can_drop_needs, needs_without
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import NOTICEABLE_SECONDS, WorkflowHistory, job_edits
from bot.features.cost.prices import runner_for
from bot.features.graph.critical_path import JobSpan
from bot.features.graph.job_tree import JobNode, JobTree
from bot.features.graph.run_graph import JobGraph
from bot.model.run import Run

_MAX_CANDIDATES = 6

_SpansByKey = Mapping[str, list[JobSpan]]
"""By key, the typical run's jobs at or under each place."""


def needless_wait(seen: WorkflowHistory) -> Iterator[Recommendation]:
    if (graph := seen.typical_graph) is None or graph.critical_path is None:
        return
    places, under = seen.matcher.tree, _spans_by_key(graph)
    # Each removal is judged with the earlier ones made, so that together they open no gate either.
    needs = {key: place.needs for key, place in places.by_key.items()}
    for place in _critical_nodes(graph, graph.critical_path.spans):
        dropped = _droppable_needs(place, needs, places, under)
        if not dropped:
            continue
        freed = []
        for node in _nodes_with_same_wait(place, places, graph, under, dropped):
            if can_drop_needs(node, dropped, needs, places):
                needs[node.key] = needs_without(node, dropped, places)
                freed.append(node)
        yield _recommend(seen, freed, dropped, needs, under)


def _spans_by_key(graph: JobGraph) -> dict[str, list[JobSpan]]:
    under: defaultdict[str, list[JobSpan]] = defaultdict(list)
    for span in graph.spans:
        for place in match.node.path if (match := graph.matches.get(span.job.id)) else ():
            under[place.key].append(span)
    return under


def _critical_nodes(graph: JobGraph, links: Sequence[JobSpan]) -> list[JobNode]:
    """List the places on the critical path that have needs, the one after the longest job first."""
    pairs = sorted(pairwise(links), key=lambda pair: -pair[0].seconds)
    matches = (graph.matches.get(later.job.id) for _, later in pairs)
    found = (place for match in matches if match for place in match.node.path if place.needs)
    return list(dict.fromkeys(found))[:_MAX_CANDIDATES]


def _latest_end(keys: Collection[str], under: _SpansByKey) -> int:
    return max((span.ended for key in keys for span in under.get(key, ())), default=0)


def _droppable_needs(
    place: JobNode, needs: NeedsByKey, places: JobTree, under: _SpansByKey
) -> list[str]:
    """Drop needs from the last to end backwards, up to the first that has a use."""
    dropped: list[str] = []
    if needs[place.key] != place.needs:
        return dropped
    for need in sorted(place.needs, key=lambda key: -_latest_end([key], under))[:_MAX_CANDIDATES]:
        ran = under.get(need)
        if not ran or _shares_self_hosted_pool(ran, under[place.key]):
            break
        if not can_drop_needs(place, [*dropped, need], needs, places):
            break
        dropped.append(need)
    kept = _latest_end(needs_without(place, dropped, places), under)
    return dropped if _latest_end(dropped, under) - kept >= NOTICEABLE_SECONDS else []


def _shares_self_hosted_pool(first: Sequence[JobSpan], then: Sequence[JobSpan]) -> bool:
    """Own runners keep what a job leaves on their disks, and may have room for one job alone."""
    pools = {span.job.labels for span in first} & {span.job.labels for span in then}
    return any(runner_for(labels, {}).price is None for labels in pools)


def _nodes_with_same_wait(
    place: JobNode, places: JobTree, graph: JobGraph, under: _SpansByKey, dropped: Sequence[str]
) -> list[JobNode]:
    """List a place and the siblings with its needs that would set the time in its stead."""
    waited = [span for key in dropped for span in under[key]]
    delay = _latest_end(dropped, under) - min(span.created for span in waited)
    siblings = (
        node
        for node in places.children[place.scope]
        if node is not place
        and set(node.needs) == set(place.needs)
        and any(graph.slack[s.job.id] < delay for s in under.get(node.key, ()))
        and not _shares_self_hosted_pool(waited, under[node.key])
    )
    return [place, *siblings][: 2 * _MAX_CANDIDATES]


def _runs_stopped_by(seen: WorkflowHistory, needs: Sequence[JobSpan]) -> list[Run]:
    names, failed = {span.job.name for span in needs}, (run for run in seen.runs if run.failed)
    return [run for run in failed if any(row.name in names for row in run.failed_jobs)]


def _added_costs(seen: WorkflowHistory, run: Run, freed: Sequence[JobSpan]) -> list[Saving]:
    """Count the freed jobs that would have run, had a failed need not kept them from it."""
    ran = {row.name for row in run.executed_jobs}
    return [
        (
            (run.id, s.job.id),
            -s.seconds,
            -round_up_to_minutes(s.seconds),
            seen.price_per_minute(s.job.labels),
            0,
        )
        for s in freed
        if s.job.name not in ran
    ]


def _recommend(
    seen: WorkflowHistory,
    freed: Sequence[JobNode],
    dropped: Sequence[str],
    needs: NeedsByKey,
    under: _SpansByKey,
) -> Recommendation:
    place, by_key = freed[0], seen.matcher.tree.by_key
    ids = [by_key[key].job.id for key in needs[place.key]]
    jobs = {node.job.id: node.job.node.with_value(["needs"], ids or None) for node in freed}
    waited = [span for key in dropped for span in under[key]]
    stopped, sooner = _runs_stopped_by(seen, waited), [s for node in freed for s in under[node.key]]
    return seen.recommend(
        "needless_wait",
        place,
        place.job.node.get("needs").line,
        edits=job_edits(place.file, jobs),
        savings=[cost for run in stopped for cost in _added_costs(seen, run, sooner)],
        overrides=_needs_overrides(seen, freed, dropped, under),
        evidence={
            "needs": tuple(dropped),
            "jobs": tuple(node.key for node in freed),
            "wait_seconds": _latest_end(dropped, under) - min(span.created for span in waited),
            "runs_stopped": len(stopped),
        },
    )


def _needs_overrides(
    seen: WorkflowHistory, freed: Sequence[JobNode], dropped: Sequence[str], under: _SpansByKey
) -> list[JobOverride]:
    """Give each freed job its needs, with the dropped ones replaced by theirs."""
    if (graph := seen.typical_graph) is None:
        return []
    gone = {span.job.id for key in dropped for span in under[key]}
    by_needs: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
    for each in (span for place in freed for span in under[place.key]):
        by_needs[graph.needs(each.job.id)].add(each.job.id)
    inherited = {need for each in {graph.needs(job) for job in gone} for need in each}
    return [
        JobOverride(frozenset(jobs), needs=frozenset({*needs, *inherited} - gone))
        for needs, jobs in by_needs.items()
        if gone.intersection(needs)
    ]

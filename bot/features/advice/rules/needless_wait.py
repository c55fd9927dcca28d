"""Recommends removing a `needs` on the critical path that passes no data and guards nothing."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from more_itertools import map_reduce

from bot.features.advice.recommendation import Recommendation, Saving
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
"""The spans of one run's jobs at or under each node, by the node's key."""


class _Wait(NamedTuple):
    """How long a job on the critical path waited for its need, in one run."""

    seconds: int
    run_index: int


def needless_wait(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    tree = workflow.matcher.tree
    spans_by_run = functools.cache(lambda index: _spans_by_key(workflow.backtest.graphs[index]))
    # Each removal is checked with the earlier ones applied, so that they are also safe together.
    needs = {key: job_node.needs for key, job_node in tree.by_key.items()}
    for job_node, run_index in _critical_nodes(workflow.backtest.graphs):
        graph = workflow.backtest.graphs[run_index]
        spans_by_key = spans_by_run(run_index)
        dropped = _droppable_needs(job_node, needs, tree, spans_by_key)
        if not dropped:
            continue
        freed = []
        for node in _nodes_with_same_wait(job_node, tree, graph, spans_by_key, dropped):
            if can_drop_needs(node, dropped, needs, tree):
                needs[node.key] = needs_without(node, dropped, tree)
                freed.append(node)
        overrides = [
            override
            for index, run_graph in enumerate(workflow.backtest.graphs)
            for override in _needs_overrides(run_graph, freed, dropped, spans_by_run(index))
        ]
        yield _recommend(workflow, freed, dropped, needs, spans_by_key, overrides)


def _spans_by_key(graph: JobGraph) -> dict[str, list[JobSpan]]:
    spans_by_key: defaultdict[str, list[JobSpan]] = defaultdict(list)
    for span in graph.spans:
        for node in match.node.path if (match := graph.matches.get(span.job.id)) else ():
            spans_by_key[node.key].append(span)
    return spans_by_key


def _critical_nodes(graphs: Sequence[JobGraph]) -> list[tuple[JobNode, int]]:
    """Return the nodes that waited for a need on any critical path, longest total wait first.

    Each comes with the index of the run in which it had its median wait, from the runs that
    passed if there are any, because a failed run may have skipped some of its siblings.
    """
    waits: defaultdict[JobNode, list[_Wait]] = defaultdict(list)
    for index, graph in enumerate(graphs):
        for earlier, later in pairwise(graph.critical_spans):
            for node in match.node.path if (match := graph.matches.get(later.job.id)) else ():
                if node.needs:
                    waits[node].append(_Wait(earlier.seconds, index))
    ranked = sorted(waits, key=lambda node: -sum(seconds for seconds, _ in waits[node]))
    nodes = []
    for node in ranked[:_MAX_CANDIDATES]:
        passed = [wait for wait in waits[node] if graphs[wait.run_index].run.succeeded]
        ordered = sorted(passed or waits[node])
        nodes.append((node, ordered[len(ordered) // 2].run_index))
    return nodes


def _latest_end(keys: Collection[str], spans_by_key: _SpansByKey) -> int:
    return max((span.ended for key in keys for span in spans_by_key.get(key, ())), default=0)


def _droppable_needs(
    node: JobNode, needs: NeedsByKey, tree: JobTree, spans_by_key: _SpansByKey
) -> list[str]:
    """Return the needs that a job can drop, if dropping them saves a noticeable time.

    Needs are tried from the last to end backwards, stopping at the first one that is required.
    """
    dropped: list[str] = []
    if needs[node.key] != node.needs:
        return dropped
    latest_first = sorted(node.needs, key=lambda key: -_latest_end([key], spans_by_key))
    for need in latest_first[:_MAX_CANDIDATES]:
        ran = spans_by_key.get(need)
        if not ran or _shares_self_hosted_pool(ran, spans_by_key[node.key]):
            break
        if not can_drop_needs(node, [*dropped, need], needs, tree):
            break
        dropped.append(need)
    kept = _latest_end(needs_without(node, dropped, tree), spans_by_key)
    return dropped if _latest_end(dropped, spans_by_key) - kept >= NOTICEABLE_SECONDS else []


def _shares_self_hosted_pool(first: Sequence[JobSpan], second: Sequence[JobSpan]) -> bool:
    """Return whether two sets of jobs use the same self-hosted runners.

    Such runners keep files between jobs, and may be able to run only one job at a time.
    """
    pools = {span.job.labels for span in first} & {span.job.labels for span in second}
    return any(runner_for(labels, {}).price is None for labels in pools)


def _nodes_with_same_wait(
    job_node: JobNode,
    tree: JobTree,
    graph: JobGraph,
    spans_by_key: _SpansByKey,
    dropped: Sequence[str],
) -> list[JobNode]:
    """Return a node and the siblings with the same needs that would become critical next."""
    waited = [span for key in dropped for span in spans_by_key[key]]
    delay = _latest_end(dropped, spans_by_key) - min(span.created for span in waited)
    siblings = (
        node
        for node in tree.children[job_node.scope]
        if node is not job_node
        and set(node.needs) == set(job_node.needs)
        and any(graph.slack[span.job.id] < delay for span in spans_by_key.get(node.key, ()))
        and not _shares_self_hosted_pool(waited, spans_by_key[node.key])
    )
    return [job_node, *siblings][: 2 * _MAX_CANDIDATES]


def _runs_stopped_by(workflow: WorkflowHistory, needs: Sequence[JobSpan]) -> list[Run]:
    names = {span.job.name for span in needs}
    failed = (run for run in workflow.runs if run.failed)
    return [run for run in failed if any(job.name in names for job in run.failed_jobs)]


def _added_costs(workflow: WorkflowHistory, run: Run, freed: Sequence[JobSpan]) -> list[Saving]:
    """Return the cost of the jobs that a failed need prevented, which would now run."""
    ran = {job.name for job in run.executed_jobs}
    return [workflow.cost_of_adding(run, span.job) for span in freed if span.job.name not in ran]


def _recommend(
    workflow: WorkflowHistory,
    freed: Sequence[JobNode],
    dropped: Sequence[str],
    needs: NeedsByKey,
    spans_by_key: _SpansByKey,
    overrides: Sequence[JobOverride],
) -> Recommendation:
    job_node = freed[0]
    by_key = workflow.matcher.tree.by_key
    ids = [by_key[key].job.id for key in needs[job_node.key]]
    jobs = {node.job.id: node.job.node.with_value(["needs"], ids or None) for node in freed}
    waited = [span for key in dropped for span in spans_by_key[key]]
    stopped = _runs_stopped_by(workflow, waited)
    sooner = [span for node in freed for span in spans_by_key[node.key]]
    return workflow.recommend(
        "needless_wait",
        job_node,
        job_node.job.node.get("needs").line,
        edits=job_edits(job_node.file, jobs),
        savings=[cost for run in stopped for cost in _added_costs(workflow, run, sooner)],
        overrides=overrides,
        evidence={
            "needs": tuple(dropped),
            "jobs": tuple(node.key for node in freed),
            "wait_seconds": _latest_end(dropped, spans_by_key)
            - min(span.created for span in waited),
            "runs_stopped": len(stopped),
        },
    )


def _needs_overrides(
    graph: JobGraph,
    freed: Sequence[JobNode],
    dropped: Sequence[str],
    spans_by_key: _SpansByKey,
) -> list[JobOverride]:
    """Return overrides that replace each dropped need with that need's own needs."""
    dropped_ids = {span.job.id for key in dropped for span in spans_by_key[key]}
    freed_ids = (span.job.id for node in freed for span in spans_by_key[node.key])
    by_needs = map_reduce(freed_ids, graph.needs)
    inherited = {need for needs in set(map(graph.needs, dropped_ids)) for need in needs}
    return [
        JobOverride(frozenset(jobs), needs=frozenset({*needs, *inherited} - dropped_ids))
        for needs, jobs in by_needs.items()
        if dropped_ids.intersection(needs)
    ]

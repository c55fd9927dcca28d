"""Finds where a workflow's time goes: the jobs that end last, and the costliest steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from bot.features.advice.safety.gates import only_reports
from bot.features.graph.critical_path import JobSpan
from bot.features.graph.matcher import JobMatcher
from bot.features.graph.run_graph import JobGraph
from bot.model.run import Run

_MAX_LISTED = 5
"""The most jobs, and the most steps, to list for one workflow."""
_MAX_GATE_SECONDS = 60


class Bottleneck(Struct, frozen=True):
    repo: str
    workflow: str
    job: str
    last_share: float
    """The share of the workflow's runs in which this job ended last, from 0 to 1."""


class CostlyStep(Struct, frozen=True):
    repo: str
    workflow: str
    job: str
    """The job's name, or its key if the step is added up over the legs of a matrix."""
    step: str
    seconds: int
    """The total over all the examined runs."""


class TimeUse(Struct, frozen=True):
    """Where one workflow's time goes. Both lists have the largest figure first."""

    bottlenecks: tuple[Bottleneck, ...]
    costliest_steps: tuple[CostlyStep, ...]


def find_time_use(
    runs: Sequence[Run], graphs: Sequence[JobGraph], matcher: JobMatcher | None
) -> TimeUse:
    latest = max(runs, key=lambda run: run.sort_key)
    last_jobs = Counter(span.job.name for graph in graphs if (span := _last_span(graph)))
    return TimeUse(
        tuple(
            Bottleneck(latest.repo, latest.workflow, name, round(count / len(graphs), 4))
            for name, count in last_jobs.most_common(_MAX_LISTED)
        ),
        tuple(
            CostlyStep(latest.repo, latest.workflow, job, step, seconds)
            for (job, step), seconds in _step_seconds(runs, matcher).most_common(_MAX_LISTED)
        ),
    )


def _last_span(graph: JobGraph) -> JobSpan | None:
    latest_first = sorted(graph.spans, key=lambda span: (span.ended, span.seconds), reverse=True)
    return next((span for span in latest_first if span.job.ran and not _is_gate(graph, span)), None)


def _is_gate(graph: JobGraph, span: JobSpan) -> bool:
    """Return whether a job only collects the results of others.

    Without its definition, any brief job that waited for another is taken for a gate.
    """
    if span.seconds > _MAX_GATE_SECONDS:
        return False
    if match := graph.matches.get(span.job.id):
        return bool(match.node.needs) and only_reports(match.node.job)
    return bool(graph.needs(span.job.id))


def _step_seconds(runs: Iterable[Run], matcher: JobMatcher | None) -> Counter[tuple[str, str]]:
    by_job_name: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    for run in runs:
        for job in run.executed_jobs:
            by_step = by_job_name[job.name]
            for step in job.work_steps:
                by_step[step.name] += step.seconds or 0
    totals: Counter[tuple[str, str]] = Counter()
    for name, by_step in by_job_name.items():
        matches = matcher.candidates(name) if matcher else ()
        is_leg = len(matches) == 1 and any(node.job.matrix for node in matches[0].node.path)
        for step_name, seconds in by_step.items():
            totals[matches[0].node.key if is_leg else name, step_name] += seconds
    return totals

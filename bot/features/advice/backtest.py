"""Replays changes on every examined run of a workflow, and measures the elapsed time saved."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from bot.features.advice.simulation import JobOverride, RunReplayer, SetupTimes
from bot.features.graph.matcher import JobMatcher
from bot.features.graph.run_graph import JobGraph, build_graph
from bot.model.run import Run


class ElapsedSaving(Struct, frozen=True):
    """The elapsed seconds that a change saves in each run. A delay is a negative saving."""

    by_run: Sequence[int]

    @property
    def mean(self) -> int:
        return round(statistics.fmean(self.by_run or [0]))

    @property
    def median(self) -> int:
        return round(statistics.median(self.by_run or [0]))

    @property
    def runs_improved(self) -> int:
        return sum(seconds > 0 for seconds in self.by_run)


class Backtest:
    """One workflow's runs, prepared for many replays."""

    def __init__(self, graphs: Sequence[JobGraph], setups: SetupTimes) -> None:
        self.graphs = graphs
        self._replayers = [RunReplayer(graph, setups) for graph in graphs]
        self._position_by_job_id = {
            span.job.id: (run_index, vertex)
            for run_index, graph in enumerate(graphs)
            for vertex, span in enumerate(graph.spans)
        }
        self._saving_by_overrides: dict[tuple[JobOverride, ...], ElapsedSaving] = {}
        self.job_count = len(self._position_by_job_id)
        elapsed = [replayer.actual_elapsed_seconds for replayer in self._replayers]
        self.elapsed_seconds = round(statistics.fmean(elapsed or [0]))
        """The mean elapsed time of the runs."""

    def saving(self, overrides: Iterable[JobOverride]) -> ElapsedSaving:
        """Replay every run with the overrides of its jobs. A run with none saves nothing."""
        if (key := tuple(overrides)) not in self._saving_by_overrides:
            self._saving_by_overrides[key] = self._replay(key)
        return self._saving_by_overrides[key]

    def _replay(self, overrides: Iterable[JobOverride]) -> ElapsedSaving:
        by_run: defaultdict[int, dict[int, list[JobOverride]]] = defaultdict(dict)
        for override in overrides:
            for job_id in override.job_ids:
                if position := self._position_by_job_id.get(job_id):
                    run_index, vertex = position
                    by_run[run_index].setdefault(vertex, []).append(override)
        saved = [0] * len(self.graphs)
        for run_index, by_vertex in by_run.items():
            replayer = self._replayers[run_index]
            saved[run_index] = replayer.actual_elapsed_seconds - replayer.elapsed_seconds(by_vertex)
        return ElapsedSaving(saved)


def examined_graphs(runs: Iterable[Run], matcher: JobMatcher | None) -> list[JobGraph]:
    """Build the graph of every run that executed a job, whatever its result."""
    graphs = (build_graph(_last_full_attempt(run), matcher) for run in runs if run.executed_jobs)
    return [graph for graph in graphs if graph.spans]


def _last_full_attempt(run: Run) -> Run:
    """Return the attempt to replay. A re-run of some jobs says little about the whole workflow."""
    if not run.is_partial_rerun:
        return run
    return next(attempt for attempt in reversed(run.attempts()) if not attempt.is_partial_rerun)

"""One workflow's runs, grouped by job definition. This is the input of every advice rule."""

import functools
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from more_itertools import map_reduce
from msgspec import Struct, field

from bot.features.advice.recommendation import (
    AdviceKind,
    Evidence,
    Recommendation,
    Saving,
    Usage,
    round_up_to_minutes,
)
from bot.features.advice.simulation import JobOverride, replay, replay_elapsed_seconds
from bot.features.advice.yaml_edits import Edit, compute_edits
from bot.features.cost.prices import runner_for
from bot.features.graph.job_tree import JobNode
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.features.graph.run_graph import JobGraph, build_graph
from bot.features.runners.runner_limits import RunnerLimit
from bot.model.job import Job
from bot.model.run import Run
from bot.model.workflow_file import FileRef, FileSet, WorkflowFile
from bot.model.yaml_node import Node

NOTICEABLE_SECONDS = 60
"""Less elapsed time than this is not worth a change to a workflow."""

_RECENT_RUNS = 15
_MIN_RUNS = 3
_MAX_TYPICAL_RUN_CANDIDATES = 5


class WorkflowRuns(Struct, frozen=True):
    runs: Sequence[Run]
    """One workflow's runs in the days examined, with their jobs and steps."""
    files: FileSet
    """The current workflow files, so that advice that was already followed is not repeated."""
    default_branch: str


class JobHistory(Struct, frozen=True, dict=True):
    """Every execution of one job of one file, which may be called from several places."""

    node: JobNode
    by_name: dict[str, list[Job]] = field(default_factory=dict)

    @property
    def definition_key(self) -> tuple[FileRef, str]:
        return self.node.file.ref, self.node.job.id

    @cached_property
    def executions(self) -> list[Job]:
        return [job for jobs in self.by_name.values() for job in jobs]

    @cached_property
    def passes(self) -> dict[str, list[Job]]:
        """The successful executions by job name. Names that never passed are omitted."""
        executions = self.by_name.items()
        return {
            name: passed
            for name, jobs in executions
            if (passed := [job for job in jobs if job.succeeded])
        }

    @cached_property
    def recent_passes(self) -> dict[str, list[Job]]:
        """The latest passes, so that a job which has been made quicker counts as it is now."""
        return {name: jobs[-_RECENT_RUNS:] for name, jobs in self.passes.items()}

    @cached_property
    def median_passes(self) -> dict[str, Job]:
        """For each job name, the recent successful execution with the median duration."""
        ordered = {
            n: sorted(passes, key=lambda job: job.listed_seconds)
            for n, passes in self.recent_passes.items()
        }
        return {name: jobs[(len(jobs) - 1) // 2] for name, jobs in ordered.items()}

    @cached_property
    def longest_median_pass(self) -> Job | None:
        return max(self.median_passes.values(), key=lambda job: job.listed_seconds, default=None)


class WorkflowHistory:
    def __init__(
        self,
        workflow: WorkflowRuns,
        custom_prices: Mapping[str, float],
        in_repo: Sequence["WorkflowHistory"],
    ) -> None:
        self.repo_workflows = in_repo
        """All of its repository's workflows, which may call the same files."""
        self.runs = sorted(
            (run for run in workflow.runs if run.is_final), key=lambda run: run.sort_key
        )
        self.top_file = workflow.files.top
        self.default_branch = workflow.default_branch
        self.matcher = JobMatcher(workflow.files)
        self.price_per_minute = functools.cache(
            lambda labels: runner_for(labels, custom_prices).price or 0.0
        )
        self.seconds_by_job_id: dict[int, int] = {}
        """Each execution's time, by id."""
        self._by_name: defaultdict[str, list[Job]] = defaultdict(list)
        for run in self.runs:
            for job in run.executed_jobs:
                self._by_name[job.name].append(job)
                self.seconds_by_job_id[job.id] = job.listed_seconds

    @cached_property
    def usage(self) -> Usage:
        minutes: defaultdict[tuple[str, ...], int] = defaultdict(int)
        for jobs in self._by_name.values():
            for job in jobs:
                minutes[job.labels] += round_up_to_minutes(self.seconds_by_job_id[job.id])
        usd = sum(count * self.price_per_minute(labels) for labels, count in minutes.items())
        return Usage(sum(self.seconds_by_job_id.values()), sum(minutes.values()), round(usd, 6))

    @cached_property
    def jobs(self) -> list[JobHistory]:
        histories: dict[tuple[FileRef, str], JobHistory] = {}
        for name, jobs in self._by_name.items():
            if match := self.exact_match(name):
                history = JobHistory(match.node)
                histories.setdefault(history.definition_key, history).by_name[name] = jobs
        return list(histories.values())

    @cached_property
    def typical_graph(self) -> JobGraph | None:
        """The graph of a recent complete run that matches the file and is nearest the median time.

        Successful runs are used if there are any, and failed runs otherwise.
        """
        complete_runs = [run for run in self.runs if run.executed_jobs and not run.is_partial_rerun]
        decided = [run for run in complete_runs if run.succeeded] or [
            run for run in complete_runs if run.failed
        ]
        if not (recent := decided[-_RECENT_RUNS:][::-1]):
            return None
        recent = self._runs_with_main_job(recent)
        median = statistics.median_low(run.elapsed_seconds or 0 for run in recent)
        recent.sort(key=lambda run: abs((run.elapsed_seconds or 0) - median))
        graphs = (build_graph(run, self.matcher) for run in recent[:_MAX_TYPICAL_RUN_CANDIDATES])
        return next((graph for graph in graphs if graph.source == "file" and graph.spans), None)

    def _runs_with_main_job(self, runs: list[Run]) -> list[Run]:
        """Exclude runs that skipped the job that takes most of the time, if enough runs remain."""
        spent: Counter[JobNode | None] = Counter()
        for job in (job for run in runs for job in run.executed_jobs):
            spent[self._node_for(job.name)] += job.listed_seconds
        ((main, seconds),) = spent.most_common(1)
        if main is None or 2 * seconds <= spent.total():
            return runs
        complete_runs = [run for run in runs if main not in self._skipped_nodes(run)]
        return complete_runs if len(complete_runs) >= _MIN_RUNS else runs

    def _skipped_nodes(self, run: Run) -> set[JobNode | None]:
        return {self._node_for(job.name) for job in run.jobs if job.conclusion == "skipped"}

    def _node_for(self, name: str) -> JobNode | None:
        return match.node if (match := self.exact_match(name)) else None

    @cached_property
    def _typical_by_name(self) -> dict[str, list[Job]]:
        spans = self.typical_graph.spans if self.typical_graph else ()
        return map_reduce((span.job for span in spans), lambda job: job.name)

    def exact_match(self, name: str) -> JobMatch | None:
        """Return a name's match only if it is unambiguous, so no advice is about the wrong job."""
        matches = self.matcher.candidates(name)
        return (
            matches[0]
            if len(matches) == 1 and matches[0].exact and not matches[0].node.job.uses
            else None
        )

    def typical_jobs(self, names: Iterable[str]) -> list[Job]:
        """Return the jobs of the typical run that have these names."""
        return [job for name in names for job in self._typical_by_name.get(name, ())]

    def typical_job_ids(self, names: Iterable[str]) -> frozenset[int]:
        return frozenset(job.id for job in self.typical_jobs(names))

    def passes_by_attempt(self, names: Collection[str]) -> list[list[Job]]:
        """Return the executions of the named jobs, for each attempt in which they all passed."""
        attempts: defaultdict[tuple[int, int], list[Job]] = defaultdict(list)
        for name in names:
            for job in self._by_name[name]:
                if job.succeeded:
                    attempts[self.run_by_job_id[job.id].id, job.attempt].append(job)
        return [jobs for jobs in attempts.values() if len(jobs) >= len(names)]

    @cached_property
    def run_by_job_id(self) -> dict[int, Run]:
        """The run of each job execution, by job id."""
        return {job.id: run for run in self.runs for job in run.executed_jobs}

    def saving_for(self, job: Job, seconds: float, parts: int = 1) -> Saving:
        """Return the saving if a job ran as `parts` parts that each took `seconds`."""
        actual_seconds = self.seconds_by_job_id[job.id]
        minutes = round_up_to_minutes(actual_seconds) - parts * round_up_to_minutes(round(seconds))
        return (
            job.id,
            actual_seconds - round(parts * seconds),
            minutes,
            self.price_per_minute(job.labels),
            actual_seconds,
        )

    def savings_without(self, runs: Iterable[Run]) -> list[Saving]:
        """Return the savings if these runs had not happened."""
        return [self.saving_for(job, 0) for run in runs for job in run.executed_jobs]

    def elapsed_saved(self, changes: Sequence[JobOverride]) -> int:
        if not changes or self.typical_graph is None:
            return 0
        return self.elapsed_seconds - replay_elapsed_seconds(self.typical_graph, changes)

    def runner_limit(self, changes: Sequence[JobOverride]) -> RunnerLimit | None:
        if self.typical_graph is None:
            return None
        return next(iter(replay(self.typical_graph, changes, {}).runner_limits), None)

    @cached_property
    def elapsed_seconds(self) -> int:
        return replay_elapsed_seconds(self.typical_graph, ()) if self.typical_graph else 0

    def recommend(
        self,
        kind: AdviceKind,
        node: JobNode | None,
        line: int,
        *,
        edits: Sequence[Edit],
        savings: Sequence[Saving],
        evidence: Evidence,
        overrides: Sequence[JobOverride] = (),
        complete: bool = True,
    ) -> Recommendation:
        return Recommendation(
            kind=kind,
            repo=self.runs[-1].repo,
            workflow=self.runs[-1].workflow,
            job=node.key if node else None,
            file=str((node.file if node else self.top_file).ref),
            line=line,
            elapsed_saved_seconds=self.elapsed_saved(overrides),
            upper_bound=kind == "cache",
            complete=complete,
            evidence=evidence,
            edits=tuple(edits),
            overrides=tuple(overrides),
            savings=savings,
        )


def job_edits(file: WorkflowFile, jobs: Mapping[str, Node | None]) -> tuple[Edit, ...]:
    """Return the edits that replace the definitions of some jobs. None removes a job."""
    changed = {**file.root.get("jobs").entries, **jobs}
    kept = {job_id: node for job_id, node in changed.items() if node}
    return compute_edits(file, file.root.with_value(["jobs"], kept))

"""One workflow's runs, grouped by job definition. This is the input of every advice rule."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from more_itertools import map_reduce
from msgspec import Struct, field
from msgspec.structs import replace

from bot.features.advice.backtest import Backtest, examined_graphs
from bot.features.advice.recommendation import (
    TRADEOFFS,
    AdviceKind,
    Evidence,
    Recommendation,
    Saving,
    Usage,
    round_up_to_minutes,
)
from bot.features.advice.simulation import JobOverride, SetupTimes, replay, simulate_job
from bot.features.advice.yaml_edits import Edit, compute_edits
from bot.features.cost.prices import runner_for
from bot.features.graph.job_tree import JobNode
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.features.runners.runner_limits import RunnerLimit
from bot.features.test_reports.file_times import FileTimes
from bot.model.build_log import BuildLog
from bot.model.job import Job
from bot.model.run import Run
from bot.model.workflow_file import FileRef, FileSet, WorkflowFile
from bot.model.yaml_node import Node

NOTICEABLE_SECONDS = 60
"""Less elapsed time than this is not worth a change to a workflow."""

_RECENT_RUNS = 15


class WorkflowRuns(Struct, frozen=True):
    runs: Sequence[Run]
    """One workflow's runs in the days examined, with their jobs and steps."""
    files: FileSet
    """The current workflow files, so that advice that was already followed is not repeated."""
    default_branch: str
    build_logs: Mapping[int, BuildLog] = {}
    """The sampled logs of passing jobs, by job id."""
    changed_files: Mapping[int, Sequence[str]] = {}
    """The paths that the sampled runs' pushes or pull requests changed, by run id."""
    file_times: Mapping[str, FileTimes] = {}
    """The times in the test reports of the default branch, by job name."""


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
            name: sorted(passes, key=lambda job: job.listed_seconds)
            for name, passes in self.recent_passes.items()
        }
        return {name: jobs[(len(jobs) - 1) // 2] for name, jobs in ordered.items()}

    @cached_property
    def longest_median_pass(self) -> Job | None:
        return max(self.median_passes.values(), key=lambda job: job.listed_seconds, default=None)


class WorkflowHistory:
    """One workflow's finished runs and current files, with the figures that rules share."""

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
        self.build_logs = workflow.build_logs
        self.changed_files = workflow.changed_files
        self.file_times = workflow.file_times
        self.matcher = JobMatcher(workflow.files)
        self._price = functools.cache(lambda labels: _price_or_none(labels, custom_prices))
        self._setups = SetupTimes()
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
        unpriced = sum(count for labels, count in minutes.items() if self._price(labels) is None)
        seconds = sum(self.seconds_by_job_id.values())
        return Usage(seconds, sum(minutes.values()), round(usd, 6), unpriced)

    def price_per_minute(self, labels: tuple[str, ...]) -> float:
        return self._price(labels) or 0.0

    @cached_property
    def jobs(self) -> list[JobHistory]:
        histories: dict[tuple[FileRef, str], JobHistory] = {}
        for name, jobs in self._by_name.items():
            if match := self.exact_match(name):
                history = JobHistory(match.node)
                histories.setdefault(history.definition_key, history).by_name[name] = jobs
        return list(histories.values())

    @cached_property
    def backtest(self) -> Backtest:
        return Backtest(examined_graphs(self.runs, self.matcher), self._setups)

    @cached_property
    def critical_seconds(self) -> Counter[str]:
        """For each job name, the time that it spent on the critical paths of all the runs."""
        seconds: Counter[str] = Counter()
        for graph in self.backtest.graphs:
            for span in graph.critical_spans:
                seconds[span.job.name] += span.seconds
        return seconds

    @cached_property
    def current_names(self) -> set[str]:
        """The names of the jobs that the latest runs executed."""
        passed = [run for run in self.runs if run.succeeded and run.executed_jobs]
        latest = (*passed[-_RECENT_RUNS:], *self.runs[-_RECENT_RUNS:])
        return {job.name for run in latest for job in run.executed_jobs}

    def exact_match(self, name: str) -> JobMatch | None:
        """Return a name's match only if it is unambiguous, so no advice is about the wrong job."""
        matches = self.matcher.candidates(name)
        if len(matches) != 1:
            return None
        (match,) = matches
        return match if match.exact and not match.node.job.uses else None

    def executions_by_attempt(self, names: Collection[str]) -> list[list[Job]]:
        """Group the named jobs' executions by attempt, except for re-runs of only some of them."""
        executions = (job for name in names for job in self._by_name[name])
        attempts = map_reduce(executions, lambda job: (self.run_by_job_id[job.id].id, job.attempt))
        return [
            jobs for jobs in attempts.values() if jobs[0].attempt == 1 or len(jobs) >= len(names)
        ]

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
            self._price(job.labels),
            actual_seconds,
        )

    def cost_of_adding(self, run: Run, job: Job) -> Saving:
        """Return the negative saving if a run had also executed a job like this one."""
        seconds = job.listed_seconds
        return (run.id, job.id), -seconds, -round_up_to_minutes(seconds), self._price(job.labels), 0

    def _savings_from(self, overrides: Iterable[JobOverride]) -> list[Saving]:
        by_job_id: defaultdict[int, list[JobOverride]] = defaultdict(list)
        for override in overrides:
            # Uneven parts take the same time in total as even ones.
            even = replace(override, longest_share=0)
            for job_id in override.job_ids:
                by_job_id[job_id].append(even)
        savings = []
        for job in (job for jobs in self._by_name.values() for job in jobs if job.id in by_job_id):
            actual_seconds = self.seconds_by_job_id[job.id]
            seconds, parts, _ = simulate_job(job, actual_seconds, by_job_id[job.id], self._setups)
            savings.append(self.saving_for(job, seconds, parts))
        return savings

    def savings_without(self, runs: Iterable[Run]) -> list[Saving]:
        """Return the savings if these runs had not happened."""
        return [self.saving_for(job, 0) for run in runs for job in run.executed_jobs]

    def runner_limit(self, overrides: Sequence[JobOverride]) -> RunnerLimit | None:
        """Return a runner pool that may be too small, in the run that would gain the most."""
        if not (saved := self.backtest.saving(overrides).by_run):
            return None
        graph = self.backtest.graphs[saved.index(max(saved))]
        return next(iter(replay(graph, overrides, {}).runner_limits), None)

    def recommend(
        self,
        kind: AdviceKind,
        node: JobNode | None,
        line: int,
        *,
        edits: Sequence[Edit] | None,
        evidence: Evidence,
        overrides: Sequence[JobOverride] = (),
        savings: Sequence[Saving] | None = None,
        complete: bool = True,
        upper_bound: bool = False,
        tradeoff: str | None = None,
    ) -> Recommendation:
        """Build a recommendation, and replay every run to find the elapsed time that it saves.

        `overrides` are the simulated changes to jobs that the replay applies. `savings` are the job
        time and money saved, and by default follow from the overrides. `edits=None` makes a finding
        with no edit. `complete=False` means that the user must finish the edit, and `upper_bound`
        that the real saving may be smaller. `tradeoff` defaults to the usual one for the kind.
        """
        return Recommendation(
            kind=kind,
            repo=self.runs[-1].repo,
            workflow=self.runs[-1].workflow,
            job=node.key if node else None,
            file=str((node.file if node else self.top_file).ref),
            line=line,
            elapsed_saving=self.backtest.saving(overrides),
            upper_bound=upper_bound,
            complete=complete and edits is not None,
            evidence=evidence,
            edits=tuple(edits or ()),
            overrides=tuple(overrides),
            savings=self._savings_from(overrides) if savings is None else savings,
            tradeoff=tradeoff or TRADEOFFS.get(kind),
            finding_only=edits is None,
        )


def _price_or_none(labels: Sequence[str], custom_prices: Mapping[str, float]) -> float | None:
    """Return the price per minute, or None if it is unknown. Self-hosted runners are not billed."""
    runner = runner_for(labels, custom_prices)
    return 0.0 if runner.self_hosted else runner.price


def ids_of(jobs: Iterable[Job]) -> frozenset[int]:
    return frozenset(job.id for job in jobs)


def job_edits(file: WorkflowFile, jobs: Mapping[str, Node | None]) -> tuple[Edit, ...]:
    """Return the edits that replace the definitions of some jobs. None removes a job."""
    changed = {**file.root.get("jobs").entries, **jobs}
    kept = {job_id: node for job_id, node in changed.items() if node}
    return compute_edits(file, file.root.with_value(["jobs"], kept))

"""One workflow's runs, sorted by the jobs of its files, as every kind of advice reads them."""

import functools
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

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

_RECENT_RUNS, _MIN_RUNS = 15, 3
_MAX_TYPICAL_RUN_CANDIDATES = 5


class WorkflowRuns(Struct, frozen=True):
    runs: Sequence[Run]
    """One workflow's runs in the days examined, with their jobs and steps."""
    files: FileSet
    """As they are now, so that advice which has been taken is not given again."""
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
        return [row for rows in self.by_name.values() for row in rows]

    @cached_property
    def passes(self) -> dict[str, list[Job]]:
        """By name, for the names that have any."""
        every = self.by_name.items()
        return {name: ok for name, rows in every if (ok := [r for r in rows if r.succeeded])}

    @cached_property
    def recent_passes(self) -> dict[str, list[Job]]:
        """The latest passes, so that a job which has been made quicker counts as it is now."""
        return {name: rows[-_RECENT_RUNS:] for name, rows in self.passes.items()}

    @cached_property
    def median_passes(self) -> dict[str, Job]:
        """Each name's recent pass of median length."""
        ordered = {
            n: sorted(r, key=lambda j: j.listed_seconds) for n, r in self.recent_passes.items()
        }
        return {name: rows[(len(rows) - 1) // 2] for name, rows in ordered.items()}

    @cached_property
    def longest_median_pass(self) -> Job | None:
        return max(self.median_passes.values(), key=lambda row: row.listed_seconds, default=None)


class WorkflowHistory:
    def __init__(
        self,
        workflow: WorkflowRuns,
        own_prices: Mapping[str, float],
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
            lambda labels: runner_for(labels, own_prices).price or 0.0
        )
        self.seconds_by_job_id: dict[int, int] = {}
        """Each execution's time, by id."""
        self._by_name: defaultdict[str, list[Job]] = defaultdict(list)
        for run in self.runs:
            for row in run.executed_jobs:
                self._by_name[row.name].append(row)
                self.seconds_by_job_id[row.id] = row.listed_seconds

    @cached_property
    def usage(self) -> Usage:
        minutes: defaultdict[tuple[str, ...], int] = defaultdict(int)
        for rows in self._by_name.values():
            for row in rows:
                minutes[row.labels] += round_up_to_minutes(self.seconds_by_job_id[row.id])
        usd = sum(count * self.price_per_minute(labels) for labels, count in minutes.items())
        return Usage(sum(self.seconds_by_job_id.values()), sum(minutes.values()), round(usd, 6))

    @cached_property
    def jobs(self) -> list[JobHistory]:
        histories: dict[tuple[FileRef, str], JobHistory] = {}
        for name, rows in self._by_name.items():
            if match := self.exact_match(name):
                found = JobHistory(match.node)
                histories.setdefault(found.definition_key, found).by_name[name] = rows
        return list(histories.values())

    @cached_property
    def typical_graph(self) -> JobGraph | None:
        """Of the latest whole runs that passed, the one nearest their median that fits the file."""
        whole = [run for run in self.runs if run.executed_jobs and not run.is_partial_rerun]
        decided = [run for run in whole if run.succeeded] or [run for run in whole if run.failed]
        if not (recent := decided[-_RECENT_RUNS:][::-1]):
            return None
        recent = self._runs_with_main_job(recent)
        median = statistics.median_low(run.elapsed_seconds or 0 for run in recent)
        recent.sort(key=lambda run: abs((run.elapsed_seconds or 0) - median))
        graphs = (build_graph(run, self.matcher) for run in recent[:_MAX_TYPICAL_RUN_CANDIDATES])
        return next((graph for graph in graphs if graph.source == "file" and graph.spans), None)

    def _runs_with_main_job(self, runs: list[Run]) -> list[Run]:
        """Leave out the runs that skipped the job on which most of the time goes."""
        spent: Counter[JobNode | None] = Counter()
        for row in (row for run in runs for row in run.executed_jobs):
            spent[self._node_for(row.name)] += row.listed_seconds
        ((main, seconds),) = spent.most_common(1)
        if main is None or 2 * seconds <= spent.total():
            return runs
        skipped = (
            {self._node_for(j.name) for j in r.jobs if j.conclusion == "skipped"} for r in runs
        )
        whole = [run for run, places in zip(runs, skipped, strict=True) if main not in places]
        return whole if len(whole) >= _MIN_RUNS else runs

    def _node_for(self, name: str) -> JobNode | None:
        return match.node if (match := self.exact_match(name)) else None

    @cached_property
    def _typical_by_name(self) -> dict[str, list[Job]]:
        by_name: dict[str, list[Job]] = {}
        for span in self.typical_graph.spans if self.typical_graph else ():
            by_name.setdefault(span.job.name, []).append(span.job)
        return by_name

    def exact_match(self, name: str) -> JobMatch | None:
        """Give a name's place if it is certain: advice about the wrong job is worse than none."""
        found = self.matcher.candidates(name)
        return (
            found[0] if len(found) == 1 and found[0].exact and not found[0].node.job.uses else None
        )

    def typical_jobs(self, names: Iterable[str]) -> list[Job]:
        return [row for name in names for row in self._typical_by_name.get(name, ())]

    def typical_job_ids(self, names: Iterable[str]) -> frozenset[int]:
        return frozenset(row.id for row in self.typical_jobs(names))

    def passes_by_attempt(self, names: Collection[str]) -> list[list[Job]]:
        """List these jobs' rows for each attempt in which they all passed."""
        attempts: defaultdict[tuple[int, int], list[Job]] = defaultdict(list)
        for name in names:
            for row in self._by_name[name]:
                if row.succeeded:
                    attempts[self.run_by_job_id[row.id].id, row.attempt].append(row)
        return [rows for rows in attempts.values() if len(rows) >= len(names)]

    @cached_property
    def run_by_job_id(self) -> dict[int, Run]:
        """By the id of each execution."""
        return {row.id: run for run in self.runs for row in run.executed_jobs}

    def saving_for(self, row: Job, seconds: float, parts: int = 1) -> Saving:
        """Work out what it saves for a job to take this long instead, in each of its parts."""
        real = self.seconds_by_job_id[row.id]
        minutes = round_up_to_minutes(real) - parts * round_up_to_minutes(round(seconds))
        return (
            row.id,
            real - round(parts * seconds),
            minutes,
            self.price_per_minute(row.labels),
            real,
        )

    def savings_without(self, runs: Iterable[Run]) -> list[Saving]:
        return [self.saving_for(row, 0) for run in runs for row in run.executed_jobs]

    def elapsed_saved(self, changes: Sequence[JobOverride]) -> int:
        if not changes or self.typical_graph is None:
            return 0
        return self.elapsed_seconds - replay_elapsed_seconds(self.typical_graph, changes)

    def runner_limit(self, changes: Sequence[JobOverride]) -> RunnerLimit | None:
        return (
            next(iter(replay(self.typical_graph, changes, {}).runner_limits), None)
            if self.typical_graph
            else None
        )

    @cached_property
    def elapsed_seconds(self) -> int:
        return replay_elapsed_seconds(self.typical_graph, ()) if self.typical_graph else 0

    def recommend(
        self,
        kind: AdviceKind,
        where: JobNode | None,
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
            job=where.key if where else None,
            file=str((where.file if where else self.top_file).ref),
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
    """List the edits that give some of a file's jobs these definitions, or for None remove them."""
    changed = {**file.root.get("jobs").entries, **jobs}
    kept = {job_id: node for job_id, node in changed.items() if node}
    return compute_edits(file, file.root.with_value(["jobs"], kept))

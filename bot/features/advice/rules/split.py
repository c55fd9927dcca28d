"""Recommends splitting a long test job into shards that run in parallel."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from bot.features.advice.recommendation import Evidence, Recommendation
from bot.features.advice.rules.shards import has_shard_flag, is_shard_axis, with_shards
from bot.features.advice.safety.outside_effects import service_secrets
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits
from bot.features.graph.deploy_detection import may_deploy
from bot.features.runs.steps import is_build, main_step, mentions_tests, setup_seconds
from bot.model.job import Job
from bot.model.workflow_file import JobDefinition

_MIN_WORK_SECONDS = 600
_DEFAULT_PARTS = 4
_MAX_PARTS = 8
_MAX_JOBS = 6
_NEARLY_ALL_SHARE = 0.9
_SKIPS_TESTS = re.compile(
    r"(?i)-D(?:skipTests|maven\.test\.skip)(?!=false)"
    r"|-D(?!skip|maven|disable)\w{0,40}TEST\w{0,20}(?::BOOL)?=(?:OFF|0|false)"
    r"|(?:gradle.{0,200} -x|--exclude-task)[ =]\S{0,80}(?:test|check)\b"
    r"|--no-run\b|--collect-only|\bgo test\b.{0,80} -c\b|build-for-testing|nextest archive"
    r"|\btest-?(?:classes|compile)\b|\bcargo (?:build|check|clippy)\b"
    r"|\b(?:bazel|bazelisk|dotnet|swift|go) build\b|cmake --build"
)
_NAMED_WITHOUT_TESTS = re.compile(
    r"(?i)(?<![a-z])(?:no|without|skip(?:ping)?|w/o)[-_ ]tests?(?![a-z])"
    r"|^(?:build|compile)(?: the| all| unit)? tests?$"
)
_BENCHMARK = re.compile(r"(?i)(?<![a-z])bench(?:marks?)?(?![a-z]|-(?:skip|disable))|codspeed")
_MEASURES_COVERAGE = re.compile(r"-cov\b(?<!no-cov)|coverage(?![=:] ?(?:false|none))")
_COVERAGE_WARNING = (
    "Each shard covers only part of the code, so merge their coverage before any threshold is "
    "checked."
)
_SERVICE_WARNING = (
    "The job uses a secret, so check that its shards can use that service at the same time."
)


def split(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield splits of the long test jobs that held up the runs the most.

    A split that saves nothing alone is included, because it may save time with another change.
    """
    long_jobs = [
        (history, median_pass)
        for history in workflow.jobs
        if (median_pass := history.longest_median_pass)
        and median_pass.listed_seconds - setup_seconds(median_pass) > _MIN_WORK_SECONDS
        and _can_be_sharded(history.node.job)
        and _runs_tests(history.node.job, median_pass)
        and not may_deploy(history.node, workflow.matcher.tree)
        and not workflow.current_names.isdisjoint(history.by_name)
    ]

    def most_critical_first(long_job: tuple[JobHistory, Job]) -> tuple[int, int]:
        history, median_pass = long_job
        critical_seconds = sum(workflow.critical_seconds[name] for name in history.by_name)
        return -critical_seconds, -median_pass.listed_seconds

    long_jobs.sort(key=most_critical_first)
    for history, median_pass in long_jobs[:_MAX_JOBS]:
        yield _recommend(workflow, history, median_pass)


def _can_be_sharded(job: JobDefinition) -> bool:
    """Return whether a job can be sharded. Shards would conflict over outputs or concurrency."""
    if job.outputs or job.concurrency or "max-parallel" in job.node.get("strategy").entries:
        return False
    if job.matrix is None:
        return not has_shard_flag(job)
    return job.matrix.is_plain and not any(
        is_shard_axis(axis.name, axis.values) for axis in job.matrix.axes
    )


def _runs_tests(job: JobDefinition, median_pass: Job) -> bool:
    name = step.name if (step := main_step(median_pass)) else ""
    if any(map(_NAMED_WITHOUT_TESTS.search, (name, job.id, job.name, median_pass.name))):
        return False
    if _BENCHMARK.search(f"{job.id} {job.name} {name}"):
        # Timings from different machines cannot be compared.
        return False
    if any(_SKIPS_TESTS.search(value) for _, value in job.node.get("env").leaves()):
        return False
    commands = [command for step in job.steps if step.title == name for command in step.commands]
    others = [command for command in commands if not _SKIPS_TESTS.search(command)]
    if len(others) < len(commands) or (not commands and _SKIPS_TESTS.search(name)):
        return any(map(mentions_tests, others))
    if any(map(mentions_tests, (name, *commands))):
        return True
    return not is_build(name) and mentions_tests(f"{job.id} {job.name}".replace("_", " "))


def _choose_part_count(
    workflow: WorkflowHistory, jobs: frozenset[int], setup: int, work: int, share: float
) -> int:
    """Return the fewest parts that give nearly all the gain, with more work than set-up in each."""
    wanted = min(_MAX_PARTS, max(_DEFAULT_PARTS, work // _MIN_WORK_SECONDS))
    counts = range(2, max(2, min(wanted, work // max(1, setup))) + 1)
    gains = {
        count: workflow.backtest.saving([JobOverride(jobs, parts=count, longest_share=share)]).mean
        for count in counts
    }
    best = max(gains.values())
    return next(
        (count for count, gain in gains.items() if gain >= _NEARLY_ALL_SHARE * best > 0), counts[-1]
    )


def _recommend(workflow: WorkflowHistory, history: JobHistory, median_pass: Job) -> Recommendation:
    job_node = history.node
    jobs = ids_of(history.executions)
    setup = setup_seconds(median_pass)
    work = median_pass.listed_seconds - setup
    times = workflow.file_times.get(median_pass.name)
    floor = times.shortest_shard_seconds(work) if times else 0
    measured: Evidence = (
        {"longest_file": times.longest_file, "longest_file_seconds": floor} if times else {}
    )
    parts = _choose_part_count(workflow, jobs, setup, work, floor / work)
    step_name = step.name if (step := main_step(median_pass)) else ""
    node, complete = with_shards(job_node.job, step_name, parts)
    # Only one step gets the shard flag, so the user must split or move any other long steps.
    complete = complete and bool(step and (step.seconds or 0) >= _NEARLY_ALL_SHARE * work)
    warnings = []
    if _MEASURES_COVERAGE.search(job_node.job.text):
        complete = False
        warnings.append(_COVERAGE_WARNING)
    if service_secrets(job_node):
        warnings.append(_SERVICE_WARNING)
    overrides = [JobOverride(jobs, parts=parts, longest_share=floor / work)]
    limit = workflow.runner_limit(overrides)
    runners = (
        {"runners_needed": limit.peak_needed, "runners_seen": limit.peak_seen} if limit else {}
    )
    recommendation = workflow.recommend(
        "split",
        job_node,
        job_node.job.line,
        edits=job_edits(job_node.file, {job_node.job.id: node}),
        overrides=overrides,
        complete=complete,
        evidence={
            "parts": parts,
            "step": step_name,
            "median_seconds": median_pass.listed_seconds,
            "setup_seconds": setup,
            **measured,
            **runners,
        },
    )
    needs_plugin = any("--splits" in value for _, value in node.leaves())
    if needs_plugin and "pytest-split" not in job_node.job.text:
        warnings.append("Install the pytest-split plugin first.")
    return replace(recommendation, warnings=tuple(warnings))

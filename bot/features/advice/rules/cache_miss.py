"""Reports a cache that is configured but often misses, or is never saved."""

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence

from more_itertools import map_reduce

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.build_steps import BuildTool, build_tool, text_with_env
from bot.features.advice.rules.cache_restores import Restores, find_restores
from bot.features.advice.rules.cache_steps import job_with_pnpm_store_path
from bot.features.advice.rules.installers import installer_of
from bot.features.advice.rules.step_times import (
    build_share,
    established_jobs,
    sampled_logs,
    seconds_saved_without,
    shorten,
    step_names,
)
from bot.features.advice.safety.caching import may_add_cache
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits
from bot.features.graph.job_tree import JobNode
from bot.features.runs.steps import is_build
from bot.model.build_log import BuildLog
from bot.model.workflow_file import StepDefinition
from bot.model.yaml_node import Node

_MIN_MISSED_RUNS = 3
_MIN_MISS_SHARE = 0.25
_MIN_MISS_COST_SECONDS = 10
_MIN_MISS_COST_SHARE = 0.1
"""A smaller difference between a job's misses and its hits may be chance."""
_MIN_COMPILATIONS = 20
_MAX_COLD_HIT_SHARE = 0.2
_MIN_COLD_LOG_SHARE = 0.75
_PER_COMMIT = re.compile(r"\$\{\{ *github\.(?:sha|run_id|run_number) *\}\}")
_SELF_VALIDATING_PATH = re.compile(r"ccache|go-build|\.gradle|\.next/cache|\.turbo")
_HOLDS_BUILD_OUTPUT = re.compile(r"(?i)rust-cache|ccache|gradle|setup-go|target|build|\.next|turbo")


def cache_miss(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield the costliest cache problem of each job."""
    for history in established_jobs(workflow):
        if not history.node.can_restore_cache:
            continue
        logs = sampled_logs(workflow, history)
        problems = [
            recommendation
            for restores in find_restores(workflow, history, logs)
            if (recommendation := _missed_archive(workflow, history, restores, logs))
        ] or list(_cold_builds(workflow, history, list(logs.values())))
        if problems:
            yield max(problems, key=lambda recommendation: recommendation.saved_seconds)


def _missed_archive(
    workflow: WorkflowHistory, history: JobHistory, restores: Restores, logs: Mapping[int, BuildLog]
) -> Recommendation | None:
    node = history.node
    step = restores.step
    misses = restores.misses
    total = len(misses) + len(restores.hits)
    missed_runs = {workflow.run_by_job_id[job.id].id for job in misses}
    if len(missed_runs) < _MIN_MISSED_RUNS or len(misses) < _MIN_MISS_SHARE * total:
        return None
    recent = ids_of(job for jobs in history.recent_passes.values() for job in jobs)
    if recent.isdisjoint(ids_of(misses)):
        return None
    if step and _passes_files_to_another_job(workflow, node, step):
        return None
    saved = _cost_of_misses(history, restores)
    if not saved or (cost := round(statistics.median(saved.values()))) < _MIN_MISS_COST_SECONDS:
        return None
    duration = statistics.median(job.listed_seconds for job in misses)
    if restores.hits and cost < _MIN_MISS_COST_SHARE * duration:
        return None
    reason, edited = _diagnose(workflow, node, restores, logs)
    if not may_add_cache(node, workflow):
        edited = None
    return workflow.recommend(
        "cache_miss",
        node,
        step.line if step else node.job.line,
        edits=job_edits(node.file, {node.job.id: edited}) if edited else None,
        overrides=shorten(saved),
        upper_bound=True,
        tradeoff="A branch no longer saves a cache of its own." if reason == "evicted" else None,
        evidence={
            "reason": reason,
            "step": step.title if step else "",
            "misses": len(misses),
            "restores": total,
            "miss_seconds": cost,
            "source": "step times" if restores.inferred else "logs",
        },
    )


def _passes_files_to_another_job(
    workflow: WorkflowHistory, node: JobNode, step: StepDefinition
) -> bool:
    """Return whether a cache is made for one commit and read by a later job, so it must miss."""
    key = step.inputs.get("key", "")
    return bool(_PER_COMMIT.search(key)) and any(
        other.job is not node.job and other.job.needs and key.lower() in other.job.text
        for other in workflow.matcher.tree.leaves()
    )


def _build_seconds(history: JobHistory, names: set[str]) -> dict[int, int]:
    share = build_share(history, names)
    saved = seconds_saved_without(history, names)
    return {job_id: round(share * seconds) for job_id, seconds in saved.items()}


def _cost_of_misses(history: JobHistory, restores: Restores) -> dict[int, int]:
    """Return the seconds that a hit would save, by job id.

    With no hit to compare with, this is the time of the steps that the cache is for.
    """
    if not restores.hits:
        # A cache that missed whenever its result is known is taken to miss in the other runs too.
        return _build_seconds(history, _cached_step_names(history, restores.step))
    warm = map_reduce(
        restores.hits, lambda job: job.name, lambda job: job.listed_seconds, statistics.median
    )
    return {
        job.id: round(job.listed_seconds - warm[job.name])
        for job in restores.misses
        if job.name in warm
    }


def _cached_step_names(history: JobHistory, cache: StepDefinition | None) -> set[str]:
    steps = history.node.job.steps
    later = steps[steps.index(cache) + 1 :] if cache else steps
    holds_builds = cache is None or _HOLDS_BUILD_OUTPUT.search(
        f"{cache.uses} {cache.inputs.get('path')} {cache.inputs.get('cache')}"
    )
    return step_names(
        history,
        (
            step
            for step in later
            if installer_of(step) or (holds_builds and (build_tool(step) or is_build(step.title)))
        ),
    )


def _diagnose(
    workflow: WorkflowHistory, node: JobNode, restores: Restores, logs: Mapping[int, BuildLog]
) -> tuple[str, Node | None]:
    """Return the likely cause of the misses, and the corrected job if the right lines are known."""
    step = restores.step
    default = workflow.default_branch
    problems = [log.save_problem for log in logs.values() if log.save_problem]
    if not restores.hits and 2 * len(problems) > len(logs):
        problem = statistics.mode(problems)
        if step and problem == "missing_path":
            return problem, job_with_pnpm_store_path(node.job, step)
        return problem, None
    if (
        step
        and _PER_COMMIT.search(step.inputs.get("key", ""))
        and "restore-keys" not in step.inputs
    ):
        return "key_per_commit", _with_restore_keys(node, step)
    pull_requests = [run for run in workflow.runs if run.event == "pull_request"]
    if len(pull_requests) == len(workflow.runs):
        return "no_default_branch_run", None
    missed_runs = (workflow.run_by_job_id[job.id] for job in restores.misses)
    missed_on_default = {run.id for run in missed_runs if run.branch == default}
    if restores.hits and pull_requests and len(missed_on_default) > 1 and step:
        # With a fallback key, a changed lock file is not a miss, so the entry must have gone.
        is_rust = "rust-cache@" in step.uses and "nightly" not in text_with_env(node)
        if is_rust and "save-if" not in step.inputs:
            condition = f"${{{{ github.ref == 'refs/heads/{default}' }}}}"
            return "evicted", _with_input(node, step, "save-if", condition)
        if "restore-keys" in step.inputs and "/restore@" not in step.uses:
            return "evicted", None
    return "often_misses", None


def _with_restore_keys(node: JobNode, step: StepDefinition) -> Node | None:
    """Add a fallback key, if the tool that reads the cache detects outdated entries by itself."""
    prefix, *rest = _PER_COMMIT.split(step.inputs["key"])
    paths = step.inputs.get("path", "").split()
    if not prefix or any(rest) or not paths or not all(map(_SELF_VALIDATING_PATH.search, paths)):
        return None
    return _with_input(node, step, "restore-keys", prefix)


def _with_input(node: JobNode, step: StepDefinition, name: str, value: str) -> Node:
    return node.job.node.with_value([*step.path, "with", name], value)


def _cold_builds(
    workflow: WorkflowHistory, history: JobHistory, logs: Sequence[BuildLog]
) -> Iterator[Recommendation]:
    """Yield the build caches whose own statistics show almost no hits."""
    if not logs:
        return
    node = history.node
    text = text_with_env(node)
    counts: dict[tuple[BuildTool, ...], list[tuple[int, int]]] = {
        ("compiler", "cargo"): [
            (log.compiler_hits, log.compiler_misses)
            for log in logs
            if log.compiler_hits + log.compiler_misses >= _MIN_COMPILATIONS
        ]
    }
    if "--build-cache" in text or "gradle.caching" in text:
        counts["gradle",] = [(log.gradle_from_cache, log.gradle_executed) for log in logs]
    if "cache-from" in text and "no-cache" not in text:
        counts["docker",] = [(log.layers_cached, log.layers_built) for log in logs]
    for tools, pairs in counts.items():
        # Layers and tasks differ too much in size for their hit rate to say more than "none".
        limit = _MAX_COLD_HIT_SHARE if "compiler" in tools else 0
        cold = [
            (hits, misses) for hits, misses in pairs if misses and hits <= limit * (hits + misses)
        ]
        if len(cold) < max(_MIN_MISSED_RUNS, _MIN_COLD_LOG_SHARE * len(pairs)):
            continue
        steps = [
            step
            for step in node.job.steps
            if build_tool(step) in tools
            or (step.run and not build_tool(step) and is_build(step.title))
        ]
        if not steps:
            continue
        edited = _with_sccache_storage(workflow, node) if "compiler" in tools else None
        yield workflow.recommend(
            "cache_miss",
            node,
            steps[0].line,
            edits=job_edits(node.file, {node.job.id: edited}) if edited else None,
            overrides=shorten(_build_seconds(history, step_names(history, steps))),
            upper_bound=True,
            evidence={
                "reason": f"cold_{tools[0]}_cache",
                "step": steps[0].title,
                "misses": sum(misses for _, misses in cold),
                "lookups": sum(map(sum, cold)),
                "logs_read": len(cold),
            },
        )


def _with_sccache_storage(workflow: WorkflowHistory, node: JobNode) -> Node | None:
    """Point sccache at GitHub's cache, if it has only a folder that is lost with the runner."""
    text = text_with_env(node)
    if (
        "mozilla-actions/sccache-action@" not in text
        or re.search(r"sccache_(?!path)|actions/cache", text)
        or node.job.node.get("env").text
        or not may_add_cache(node, workflow)
    ):
        return None
    return node.job.node.with_value(["env", "SCCACHE_GHA_ENABLED"], "on", before="steps")

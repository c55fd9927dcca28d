"""Recommends a cache for a long build that starts from nothing in every run.

The saving is the whole build time, an upper bound. Running tests is not build time.
"""

import re
import statistics
from collections.abc import Iterator, Sequence

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.build_steps import (
    BuildTool,
    build_tool,
    restores_cache,
    text_with_env,
)
from bot.features.advice.rules.step_times import (
    ASSUMED_SHARE_WARNING,
    build_share,
    established_jobs,
    runs_on_hosted_ubuntu,
    sampled_logs,
    seconds_saved_without,
    shorten,
    step_names,
    usual_seconds,
)
from bot.features.advice.safety.caching import may_add_cache
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.graph.job_tree import JobNode
from bot.features.runs.steps import is_build, mentions_tests
from bot.model.build_log import BuildLog
from bot.model.workflow_file import StepDefinition
from bot.model.yaml_node import Data, Node

_MIN_BUILD_SECONDS = 120
_MIN_IMAGE_BUILD_SECONDS = 240
"""Loading and saving layers can take a minute or two, so a shorter image build may not gain."""
_MIN_COMPILED_FILES = 20
_HAS_CACHE: dict[BuildTool, re.Pattern[str]] = {
    "compiler": re.compile(r"ccache|buildcache|compiler_launcher|path: [^\n]*build"),
    "cargo": re.compile(r"cache|rustc_wrapper|setup-rust"),
    "gradle": re.compile(r"--build-cache|gradle\.caching"),
    "docker": re.compile(r"cache-from|cache_from|layer-cach|depot/|blacksmith|namespacelabs"),
}
_WANTS_CLEAN_BUILD = re.compile(
    r"no-cache(?!-dir|: false)|--no-build-cache|--rerun-tasks|codeql|coverity|build-wrapper"
    r"|scan-build|reproducib|cache: false|cache-disabled: true"
)
_C_TOOLCHAIN = re.compile(r"\b(?:cmake|meson|gcc|clang|autoreconf)\b|g\+\+|\./configure|env\.cxx:")
_PUBLISHING_TRADEOFF = (
    "This job may publish what it builds, so use a cache that only trusted runs can write to, "
    "and build releases without it."
)


def build_cache(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in established_jobs(workflow):
        text = text_with_env(history.node)
        if _WANTS_CLEAN_BUILD.search(text) or not history.node.can_restore_cache:
            continue
        logs = list(sampled_logs(workflow, history).values())
        for tool, steps in _steps_by_tool(history, logs).items():
            if tool and not _HAS_CACHE[tool].search(text):
                yield from _recommend(workflow, history, tool, steps, logs)


def _steps_by_tool(
    history: JobHistory, logs: Sequence[BuildLog]
) -> dict[BuildTool | None, list[StepDefinition]]:
    """Group a job's steps by build tool. For `make` or a script, the logs show the tool."""
    by_tool = dict(map_reduce(history.node.job.steps, build_tool))
    make_steps = [step for step in by_tool.pop("compiler", []) if not _only_tests(step)]
    scripts = [step for step in by_tool.pop(None, []) if step.run and is_build(step.title)]
    logged_tool = next(filter(None, map(_logged_tool, logs)), None)
    if logged_tool and logged_tool not in by_tool:
        by_tool[logged_tool] = make_steps + scripts
    elif _C_TOOLCHAIN.search(text_with_env(history.node)):
        # `make` runs all kinds of tasks, so it takes another sign that it compiles.
        by_tool["compiler"] = make_steps
    return by_tool


def _logged_tool(log: BuildLog) -> BuildTool | None:
    if log.layers_built or log.layers_cached:
        return "docker"
    if log.gradle_executed or log.gradle_from_cache:
        return "gradle"
    if log.cargo_seconds:
        return "cargo"
    return "compiler" if log.compiled_files >= _MIN_COMPILED_FILES else None


def _recommend(
    workflow: WorkflowHistory,
    history: JobHistory,
    tool: BuildTool,
    steps: list[StepDefinition],
    logs: Sequence[BuildLog],
) -> Iterator[Recommendation]:
    names = step_names(history, steps)
    seconds = usual_seconds(history, names)
    if seconds < (_MIN_IMAGE_BUILD_SECONDS if tool == "docker" else _MIN_BUILD_SECONDS):
        return
    if not _builds_from_nothing(history, tool, logs):
        return
    warnings = []
    compile_times = [log.cargo_seconds for log in logs if log.cargo_seconds]
    if tool == "cargo" and compile_times:
        share = min(1.0, statistics.median(compile_times) / seconds)
    elif (share := build_share(history, names)) < 1:
        warnings.append(ASSUMED_SHARE_WARNING)
    node = history.node
    publishes = not may_add_cache(node, workflow)
    jobs = [job for job in history.executions if not _is_release(workflow, job.id)]
    if not jobs or seconds * share < _MIN_BUILD_SECONDS or (publishes and tool != "docker"):
        return
    edited = None if publishes else _job_with_cache(history, tool, steps)
    longest = max(steps, key=lambda step: usual_seconds(history, step_names(history, [step])))
    saved = seconds_saved_without(history, names)
    recommendation = workflow.recommend(
        "build_cache",
        node,
        longest.line,
        edits=job_edits(node.file, {node.job.id: edited}) if edited else None,
        overrides=shorten({job.id: round(share * saved.get(job.id, 0)) for job in jobs}),
        upper_bound=True,
        tradeoff=_PUBLISHING_TRADEOFF if publishes else None,
        evidence={
            "reason": f"no_{tool}_cache",
            "step": longest.title,
            "median_seconds": round(seconds * share),
            "logs_read": len(logs),
        },
    )
    yield replace(recommendation, warnings=tuple(warnings))


def _only_tests(step: StepDefinition) -> bool:
    return mentions_tests(step.title) and "build" not in f"{step.name} {step.run}".lower()


def _is_release(workflow: WorkflowHistory, job_id: int) -> bool:
    run = workflow.run_by_job_id[job_id]
    return run.event == "release" or (run.event == "push" and run.series.branch != run.branch)


def _builds_from_nothing(history: JobHistory, tool: BuildTool, logs: Sequence[BuildLog]) -> bool:
    """Judge by the logs, and by the file alone only if nothing could hide a cache from it."""
    if any(log.compiler_hits or log.compiler_misses for log in logs):
        return False
    job = history.node.job
    may_hide_cache = any(step.is_local for step in job.steps) or any(
        "self-hosted" in jobs[-1].labels for jobs in history.by_name.values()
    )
    if tool == "docker":
        if any(log.layers_cached >= max(1, log.layers_built) for log in logs):
            return False
        return any(log.layers_built for log in logs) or not may_hide_cache
    if tool == "gradle":
        if summaries := [log for log in logs if log.gradle_executed or log.gradle_from_cache]:
            return not any(log.gradle_from_cache for log in summaries)
        # The build cache may be turned on in gradle.properties, but something has to restore it.
        return not may_hide_cache and not any(map(restores_cache, job.steps))
    return not may_hide_cache or (bool(logs) and not any(log.restores for log in logs))


def _job_with_cache(
    history: JobHistory, tool: BuildTool, steps: Sequence[StepDefinition]
) -> Node | None:
    """Return the job with a cache added, or None if the right lines are not known."""
    node = history.node
    job = node.job
    if node.caller:
        # Each caller may build something else, and would need a key of its own.
        return None
    key = f"{job.id}-${{{{ strategy.job-index }}}}" if job.matrix else job.id
    first = steps[0]
    if (
        tool == "docker"
        and len(steps) == 1
        and _can_export_layers(job.steps, job.steps.index(first))
    ):
        cached = job.node.with_value([*first.path, "with", "cache-from"], f"type=gha,scope={key}")
        export = f"type=gha,scope={key},mode=max,ignore-error=true"
        return cached.with_value([*first.path, "with", "cache-to"], export)
    if (
        tool == "cargo"
        and build_tool(first) == tool
        and _builds_in_root(node)
        and "rustup" not in first.run
    ):
        return job.with_steps_before(
            first, [{"uses": "Swatinem/rust-cache@v2", "with": {"key": key}}]
        )
    configures = [step for step in job.steps if re.search(r"(?m)^\s*cmake (?!--build)", step.run)]
    if tool == "compiler" and configures and runs_on_hosted_ubuntu(history):
        if job.node.get("env").text or "docker" in job.text:
            return None
        action: Data = {"uses": "hendrikmuhs/ccache-action@v1.2", "with": {"key": key}}
        cached = job.with_steps_before(min(first, configures[0], key=job.steps.index), [action])
        for language in "C", "CXX":
            variable = f"CMAKE_{language}_COMPILER_LAUNCHER"
            cached = cached.with_value(["env", variable], "ccache", before="steps")
        return cached
    return None


def _can_export_layers(steps: Sequence[StepDefinition], index: int) -> bool:
    """Return whether the step can use GitHub's cache, and need not download every layer from it."""
    step = steps[index]
    return (
        step.uses.startswith("docker/build-push-action@")
        and step.inputs.get("load", "false") == "false"
        and "outputs" not in step.inputs
        and any(
            "setup-buildx-action" in earlier.uses and earlier.inputs.get("driver") != "docker"
            for earlier in steps[:index]
        )
    )


def _builds_in_root(node: JobNode) -> bool:
    elsewhere = re.search(
        r"working-directory|\bcd |manifest-path|target[-_]dir", text_with_env(node)
    )
    return (
        not elsewhere
        and not node.file.root.get("defaults").get("run").get("working-directory").text
    )

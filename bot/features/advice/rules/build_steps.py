"""Recognizes the steps that restore a cache, and the build steps that a cache can shorten."""

import re
from typing import Literal

from bot.features.graph.job_tree import JobNode
from bot.features.runs.steps import mentions_tests
from bot.model.run import Run
from bot.model.workflow_file import StepDefinition

BuildTool = Literal["docker", "gradle", "cargo", "compiler"]

_BUILD_COMMANDS: dict[BuildTool, re.Pattern[str]] = {
    "docker": re.compile(
        r"\bdocker(?: buildx|[ -]compose[^\n]{0,80})? (?:build|bake)\b"
        r"|^docker/(?:build-push|bake)-action@"
    ),
    "gradle": re.compile(r"\bgradlew?(?:\.bat)? "),
    "cargo": re.compile(
        r"\bcargo (?:\+\S+ )?(?:build|test|check|clippy|doc|nextest|llvm-cov|hack)\b"
        r"|\bmaturin (?:build|develop)\b"
    ),
    "compiler": re.compile(
        r"\bcmake --build|\bmeson compile|(?:^|[;&|(]|\bsudo|\btime) *(?:g?make|ninja)(?![\w.=-])",
        re.MULTILINE,
    ),
}
_ONLY_BUILDS = re.compile(
    r"\b(?:docker.{0,80}|cargo|go) (?:build|bake|check|clippy)\b|cmake |--no-run| -x \S*test"
    r"|\b(?:install|sync|restore)\b"
)
_ALWAYS_RESTORES = re.compile(
    r"(?i)actions/cache(?:/restore)?@|rust-cache@|/ccache-action@|setup-gradle@"
    r"|gradle-build-action@|setup-go@(?!v[1-3]\b)|setup-uv@(?!v[1-4]\b)"
)
_CACHE_SWITCHES = ("cache", "enable-cache", "package-manager-cache")


def build_tool(step: StepDefinition) -> BuildTool | None:
    text = step.uses or step.run
    return next((tool for tool, command in _BUILD_COMMANDS.items() if command.search(text)), None)


def also_runs_tests(step: StepDefinition) -> bool:
    return any(
        mentions_tests(command) and not _ONLY_BUILDS.search(command) for command in step.commands
    )


def restores_cache(step: StepDefinition) -> bool:
    switches = {step.inputs[name] for name in _CACHE_SWITCHES if name in step.inputs}
    if "false" in switches or step.inputs.get("lookup-only") == "true":
        return False
    return bool(_ALWAYS_RESTORES.search(step.uses)) or ("/setup-" in step.uses and any(switches))


def text_with_env(node: JobNode) -> str:
    """Return a job's definition and its file's `env`, in lower case."""
    env = "\n".join(f"env.{key}: {value}" for key, value in node.file.root.get("env").leaves())
    return f"{node.job.text}\n{env.lower()}"


def is_dependency_update(run: Run) -> bool:
    """Return whether a run tests new dependencies, for which a cache is expected to miss."""
    return run.branch.startswith(("dependabot/", "renovate/"))

"""Writes the lines that cache a package manager's downloads, where the right lines are known."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.advice.rules.installers import Installer
from bot.features.advice.safety.caching import cache_action
from bot.features.advice.workflow_history import JobHistory
from bot.features.graph.job_tree import JobNode
from bot.model.workflow_file import JobDefinition, StepDefinition
from bot.model.yaml_node import Data, Node

_USES_SUBDIRECTORY = re.compile(r"working-directory|\bcd |--prefix|--cwd|--dir\b|with\.path: ")
_PROVIDES_PNPM = re.compile(r"pnpm/action-setup|corepack enable|npm (?:i|install) .{0,40}\bpnpm\b")
_NEEDS_LOCK_FILE = re.compile(
    r"\bnpm ci\b|\byarn\b(?! global)|\bpnpm i|pip3? install .{0,200}(?:-r \S*requirements\.txt)"
)
"""Matches installs that show a lock file to exist. A setup action fails if it finds none."""
_PNPM_STORE_STEP = {
    "id": "pnpm-store",
    "run": 'echo "path=$(pnpm store path --silent)" >> "$GITHUB_OUTPUT"',
    "shell": "bash",
}
_PNPM_STORE_PATH = "${{ steps.pnpm-store.outputs.path }}"


def job_with_cache(history: JobHistory, installer: Installer, position: int) -> Node | None:
    """Return a job with a cache for the install step at a position, or None if none is known."""
    node = history.node
    job = node.job
    install = job.steps[position]
    earlier = [step for step in job.steps[:position] if step.path[1] != install.path[1]]
    if setup := _find_setup_action(node, installer, earlier, install):
        edited = job.node.with_value([*setup.path, "with", "cache"], installer.name)
        # setup-node looks for a lock file in the root alone.
        if installer.setup_action == "setup-node" and _uses_subdirectory(node):
            lock = f"**/{installer.lock_files[0]}"
            return edited.with_value([*setup.path, "with", "cache-dependency-path"], lock)
        return edited
    added: list[Data] = []
    labels = " ".join({label for execution in history.executions for label in execution.labels})
    if "self-hosted" in labels.lower():
        # The folder may outlive the job, and hold the downloads of other projects.
        return None
    if installer.name == "pnpm" and _provides_pnpm(earlier):
        # The store moves with PNPM_HOME, so only pnpm knows where it is.
        added.append(_PNPM_STORE_STEP)
        path = _PNPM_STORE_PATH
    elif installer.name == "bundler" and "vendor/bundle" in job.text:
        path = "**/vendor/bundle"
    elif installer.path and not re.search("(?i)windows|macos", labels):
        path = installer.path
    else:
        return None
    locks = ", ".join(f"'**/{name}'" for name in installer.lock_files)
    # An entry never changes, so jobs that install different things need different keys.
    legs = "-${{ strategy.job-index }}" if job.matrix else ""
    key = f"{installer.name}-{job.id}{legs}-${{{{ runner.os }}}}-${{{{ hashFiles({locks}) }}}}"
    added.append({"uses": cache_action(node.file), "with": {"path": path, "key": key}})
    return job.with_steps_before(install, added)


def job_with_pnpm_store_path(job: JobDefinition, cache: StepDefinition) -> Node | None:
    """Return a job whose cache of pnpm's store asks pnpm for the path, or None if it cannot."""
    earlier = [step for step in job.steps if int(step.path[1]) < int(cache.path[1])]
    if not re.fullmatch(r"\S*pnpm\S*", cache.inputs.get("path", "")) or not _provides_pnpm(earlier):
        return None
    corrected = job.node.with_value([*cache.path, "with", "path"], _PNPM_STORE_PATH)
    return replace(job, node=corrected).with_steps_before(cache, [_PNPM_STORE_STEP])


def _find_setup_action(
    node: JobNode, installer: Installer, earlier: Sequence[StepDefinition], install: StepDefinition
) -> StepDefinition | None:
    """Return the setup step that can cache for this installer, if any.

    It needs the lock file and the package manager to be there already.
    """
    actions = [step.action.removeprefix("actions/") for step in earlier]
    if not installer.setup_action or installer.setup_action not in actions:
        return None
    index = actions.index(installer.setup_action)
    setup = earlier[index]
    before = [step for step in earlier[:index] if step.path[1] != setup.path[1]]
    if not _NEEDS_LOCK_FILE.search(install.run) or "if" in setup.node.entries:
        return None
    if "actions/checkout" in node.job.text and not any(
        step.action == "actions/checkout" for step in before
    ):
        return None
    if installer.name == "pnpm" and not _provides_pnpm(before):
        return None
    if installer.name == "yarn" and any(
        "corepack" in step.run for step in (*earlier[index:], install)
    ):
        return None
    return setup


def _provides_pnpm(steps: Sequence[StepDefinition]) -> bool:
    return any(_PROVIDES_PNPM.search(f"{step.action} {step.run}") for step in steps)


def _uses_subdirectory(node: JobNode) -> bool:
    by_default = node.file.root.get("defaults").get("run").get("working-directory").text
    return bool(by_default or _USES_SUBDIRECTORY.search(node.job.text))

"""Recommends testing only the newest version on macOS or Windows, when Linux tests them all."""

import re
from collections.abc import Iterator, Mapping

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.shards import is_shard_axis
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits
from bot.features.graph.deploy_detection import may_deploy
from bot.model.workflow_file import MatrixAxis
from bot.model.yaml_node import Node

_MIN_RUNS = 10
_MIN_VERSIONS = 3
_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4})?(?:\.(?:\d{1,4}|x))?")
_VERSION_AXIS = re.compile(r"(?i)version|py|node|ruby|java|jdk|php|perl|go|rust|dotnet|julia|otp")
_COSTLY_SYSTEM = re.compile(r"(?i)macos|windows")
_BUILDS_PRODUCT = re.compile(r"wheel|maturin|prebuild|pyinstaller")


def smaller_matrix(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in workflow.jobs:
        job = history.node.job
        if not job.matrix or job.matrix.computed or job.outputs or _has_products(history):
            continue
        runs_on = " ".join(job.runs_on)
        systems = next((axis for axis in job.matrix.axes if f"matrix.{axis.name}" in runs_on), None)
        versions = next(filter(_is_version_axis, job.matrix.axes), None)
        if systems and versions and not may_deploy(history.node, workflow.matcher.tree):
            yield from _recommend(workflow, history, systems.name, versions)


def _has_products(history: JobHistory) -> bool:
    """Return whether each job of the matrix may build something that is needed, such as a wheel."""
    job = history.node.job
    uploads = (
        " ".join(step.inputs.values()) for step in job.steps if "upload-artifact" in step.uses
    )
    return any(not re.search(r"(?i)cov|log|report|result|junit", text) for text in uploads) or bool(
        _BUILDS_PRODUCT.search(f"{job.id} {job.name}".lower())
    )


def _is_version_axis(axis: MatrixAxis) -> bool:
    return (
        bool(_VERSION_AXIS.search(axis.name))
        and not is_shard_axis(axis.name, axis.values)
        and sum(bool(_VERSION.fullmatch(value)) for value in axis.values) >= _MIN_VERSIONS
    )


def _version_key(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part != "x"]


def _recommend(
    workflow: WorkflowHistory, history: JobHistory, system_axis: str, versions: MatrixAxis
) -> Iterator[Recommendation]:
    node = history.node
    matrix = node.job.node.get("strategy").get("matrix")
    excluded = [
        {key: value.text for key, value in item.entries.items()}
        for item in matrix.get("exclude").items
    ]
    legs: dict[str, tuple[str, str]] = {}
    for name in workflow.current_names.intersection(history.by_name):
        values = (
            workflow.matcher.matrix_values(match) if (match := workflow.exact_match(name)) else {}
        )
        system, version = values.get(system_axis, ""), values.get(versions.name, "")
        if (
            system in matrix.get(system_axis).texts
            and version in matrix.get(versions.name).texts
            and _VERSION.fullmatch(version)
            and not any(entry.items() <= values.items() for entry in excluded)
        ):
            legs[name] = system, version
    attempts = workflow.executions_by_attempt(history.by_name)
    failures = [names for jobs in attempts if (names := {job.name for job in jobs if job.failed})]
    dropped: set[str] = set()
    for system in sorted({system for system, _ in legs.values() if _COSTLY_SYSTEM.search(system)}):
        candidate = dropped | _older_versions(legs, system)
        if not any(failed <= candidate for failed in failures):
            dropped = candidate
    runs = sum(any(job.name in dropped for job in jobs) for jobs in attempts)
    if runs < _MIN_RUNS:
        return
    pairs = sorted({legs[name] for name in dropped})
    edits = None
    # An `include` entry that matches no combination any more would become a job of its own.
    if "include" not in matrix.entries:
        written = {item.text: item for item in matrix.get(versions.name).items}
        added: list[dict[str, str | Node]] = [
            {system_axis: system, versions.name: written[version]} for system, version in pairs
        ]
        edited = node.job.node.with_value(
            ["strategy", "matrix", "exclude"], [*matrix.get("exclude").items, *map(Node.of, added)]
        )
        edits = job_edits(node.file, {node.job.id: edited})
    yield workflow.recommend(
        "smaller_matrix",
        node,
        matrix.line,
        edits=edits,
        overrides=[
            JobOverride(ids_of(job for name in dropped for job in history.by_name[name]), drop=True)
        ],
        evidence={
            "runners": tuple(dict.fromkeys(system for system, _ in pairs)),
            "axis": versions.name,
            "jobs": tuple(sorted(dropped)),
            "runs": runs,
            "failed_runs": len(failures),
        },
    )


def _older_versions(legs: Mapping[str, tuple[str, str]], system: str) -> set[str]:
    """Return the jobs on a system that test an older version which Linux tests too."""
    versions = {name: version for name, (runner, version) in legs.items() if runner == system}
    if len(set(versions.values())) < _MIN_VERSIONS:
        return set()
    on_linux = {version for runner, version in legs.values() if not _COSTLY_SYSTEM.search(runner)}
    older = on_linux - {max(versions.values(), key=_version_key)}
    return {name for name, version in versions.items() if version in older}

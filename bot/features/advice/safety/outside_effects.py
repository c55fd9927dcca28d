"""Finds what a job shares with other jobs, or leaves behind, outside its own runner."""

import re

from bot.features.graph.job_tree import JobNode
from bot.model.workflow_file import JobDefinition

_SECRET = re.compile(r"secrets\.(\w+)")
_STATELESS_SECRET = re.compile(
    r"(?:github|gh|npm|codecov|coveralls|sonar|slack|discord|docker|turbo|nx)[_h]|license|cache"
)
"""Matches secrets for downloads and reports, which jobs can use at the same time."""
_DELETES_RESOURCES = re.compile(
    r"(?i)(?<![a-z])(?:delete|destroy|terminate|deprovision|tear[-_ ]?down)(?![a-z])"
)
_LOCAL_RESOURCES = re.compile(r"(?i)\b(?:kind|k3d|minikube|docker|compose|keychain)\b")
"""Matches tools whose resources end with the runner."""
_RUNS_WHEN_CANCELLED = re.compile(r"always\(|(?<!!)cancelled\(")


def service_secrets(node: JobNode) -> set[str]:
    """Name the secrets with which a job may reach a shared service, such as a staging database."""
    shared = "\n".join(value for _, value in node.file.root.get("env").leaves()).lower()
    names = _SECRET.findall(f"{node.job.text}\n{shared}")
    return {name for name in names if not _STATELESS_SECRET.search(name)}


def leaks_if_cancelled(job: JobDefinition) -> bool:
    """Return whether a job ends with a clean-up that a cancellation would skip."""
    return any(
        _DELETES_RESOURCES.search(step.title)
        and not _LOCAL_RESOURCES.search(f"{step.title} {step.run}")
        and not _RUNS_WHEN_CANCELLED.search(step.node.get("if").text)
        for step in job.steps[1:][-2:]
    )

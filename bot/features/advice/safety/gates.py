"""Recognizes the jobs that collect other jobs' results, usually for branch protection."""

import re

from bot.model.workflow_file import JobDefinition

_READS_RESULTS = re.compile(r"needs\.[\w*-]+\.result|tojson\( *needs *\)|alls-green")
_REPORTING_COMMAND = re.compile(r"(?i)(?:echo|printf|write-\w+|exit|true|false|/bin/true|:)(?!\S)")
_GATE_NAME = re.compile(
    r"(?<![a-z])(?:gate(?:keeper)?|required|conclusion|green|success(?:ful)?|pass(?:ed)?|ok|done"
    r"|complete[d]?|finish(?:ed)?|status|results?|all[-_ ](?:checks|jobs|tests))(?![a-z])"
)


def only_reports(job: JobDefinition) -> bool:
    """Return whether a job reads the results of its needs, or does no work of its own."""
    if _READS_RESULTS.search(job.text) or re.search(r"always\(|cancelled\(", job.condition):
        return True
    if job.uses or any(step.uses and step.action != "actions/checkout" for step in job.steps):
        return False
    return all(_REPORTING_COMMAND.match(command) for step in job.steps for command in step.commands)


def is_gate(job: JobDefinition) -> bool:
    """Return whether a job's result may stand for the results of the jobs that it needs."""
    return bool(job.needs) and (
        only_reports(job) or bool(_GATE_NAME.search(f"{job.id} {job.name}".lower()))
    )

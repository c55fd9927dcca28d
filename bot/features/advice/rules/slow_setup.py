"""Reports set-up steps that take long in every run. The saving is their time, an upper bound."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.step_times import (
    MIN_PASSES,
    established_jobs,
    runs_on_hosted_ubuntu,
    sampled_logs,
    seconds_saved_without,
    shorten,
    step_names,
    usual_seconds,
)
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.graph.deploy_detection import may_deploy
from bot.model.workflow_file import StepDefinition
from bot.model.yaml_node import Node

_MIN_SECONDS = {"full_checkout": 20, "disk_cleanup": 45, "image_pull": 60, "man_db": 20}
_TRADEOFFS = {
    "disk_cleanup": "Without the clean-up, the job may run out of disk space, so check that first.",
    "full_checkout": "Git then downloads old versions of files only when a command needs them.",
}
_CONTAINERS_STEP = "Initialize containers"
_CLEANS_DISK = re.compile(
    r"(?i)free[-_ ]?(?:up[-_ ])?(?:some )?disk|maximize[-_ ]build[-_ ]space"
    r"|rm -rf [^\n]{0,200}(?:/usr/share/dotnet|/usr/local/lib/android|/opt/ghc)"
)
_PULLS_IMAGE = re.compile(r"\s*docker(?:[ -]compose)? pull\b")
_READS_OLD_FILES = re.compile(
    r"sonar|gitleaks|trufflehog|blame|mirror|bisect|filter-repo|revision-date|docker"
    r"|git (?:log|show|push|bundle|clone|rebase|merge |subtree)|persist-credentials: false"
)
_INSTALLS_WITH_APT = re.compile(r"\bapt(?:-get)? [^\n]{0,80}install")


class _SlowStep(Struct, frozen=True):
    reason: str
    history: JobHistory
    name: str
    line: int
    usual_seconds: int
    seconds_by_job_id: dict[int, int]
    edited_job: Node | None = None


def slow_setup(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield one recommendation for each cause in each file, covering all the jobs that have it."""
    groups: defaultdict[tuple[object, ...], list[_SlowStep]] = defaultdict(list)
    for history in established_jobs(workflow):
        for slow in (*_slow_steps(workflow, history), *_man_db(workflow, history)):
            groups[slow.reason, history.node.file.ref, slow.edited_job is None].append(slow)
    for group in groups.values():
        worst = max(group, key=lambda slow: sum(slow.seconds_by_job_id.values()))
        node = worst.history.node
        edited = {slow.history.node.job.id: slow.edited_job for slow in group}
        yield workflow.recommend(
            "slow_setup",
            node,
            worst.line,
            edits=job_edits(node.file, edited) if worst.edited_job else None,
            overrides=[override for slow in group for override in shorten(slow.seconds_by_job_id)],
            upper_bound=True,
            tradeoff=_TRADEOFFS.get(worst.reason),
            evidence={
                "reason": worst.reason,
                "step": worst.name,
                "median_seconds": worst.usual_seconds,
                "jobs": sum(len(slow.history.by_name) for slow in group),
            },
        )


def _reason_for(step: StepDefinition) -> str | None:
    if step.uses.startswith("actions/checkout@"):
        is_partial = "filter" in step.inputs or "sparse-checkout" in step.inputs
        return "full_checkout" if step.inputs.get("fetch-depth") == "0" and not is_partial else None
    if _CLEANS_DISK.search(f"{step.name} {step.uses} {step.run}"):
        return "disk_cleanup"
    commands = step.commands
    return "image_pull" if commands and all(map(_PULLS_IMAGE.match, commands)) else None


def _slow_steps(workflow: WorkflowHistory, history: JobHistory) -> Iterator[_SlowStep]:
    job = history.node.job
    candidates: dict[str, tuple[StepDefinition | None, set[str]]] = {}
    if "container" in job.node.entries or "services" in job.node.entries:
        candidates["image_pull"] = None, {_CONTAINERS_STEP}
    for definition in job.steps:
        if reason := _reason_for(definition):
            _, names = candidates.setdefault(reason, (definition, set()))
            names.update(step_names(history, [definition]))
    for reason, (step, names) in candidates.items():
        if (seconds := usual_seconds(history, names)) < _MIN_SECONDS[reason]:
            continue
        edited = None
        if step and reason == "full_checkout":
            if _READS_OLD_FILES.search(job.text):
                continue
            has_filter_input = not re.search(r"@v(?:[1-3]\b|4\.0)", step.uses)
            if has_filter_input and not may_deploy(history.node, workflow.matcher.tree):
                edited = job.node.with_value([*step.path, "with", "filter"], "blob:none")
        name, line = (step.title, step.line) if step else (_CONTAINERS_STEP, job.line)
        times = seconds_saved_without(history, names)
        yield _SlowStep(reason, history, name, line, seconds, times, edited)


def _man_db(workflow: WorkflowHistory, history: JobHistory) -> Iterator[_SlowStep]:
    job = history.node.job
    steps = [step for step in job.steps if _INSTALLS_WITH_APT.search(step.run)]
    if not steps or "man-db" in job.text:
        return
    gaps = [log.man_db_seconds for log in sampled_logs(workflow, history).values()]
    if len(gaps) < MIN_PASSES or (gap := round(statistics.median(gaps))) < _MIN_SECONDS["man_db"]:
        return
    edited = None
    if runs_on_hosted_ubuntu(history):
        added = {"run": "sudo rm -f /var/lib/man-db/auto-update"}
        edited = job.with_steps_before(steps[0], [added])
    times = seconds_saved_without(history, step_names(history, steps))
    saved = {job_id: min(gap, seconds) for job_id, seconds in times.items()}
    yield _SlowStep("man_db", history, steps[0].title, steps[0].line, gap, saved, edited)

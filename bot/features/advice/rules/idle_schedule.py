"""Recommends changing a schedule that always fails, or that retests a commit that has passed."""

import re
import shlex
from collections.abc import Iterator, Sequence

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.safety.toolchains import follows_outside_change
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import compute_edits
from bot.features.graph.deploy_detection import may_deploy, runs_after_failure
from bot.model.run import Run
from bot.model.workflow_file import EXPRESSION, JobDefinition, WorkflowFile
from bot.model.yaml_node import Node

_MIN_FAILURES = 4
_MIN_REPEATED_RUNS = 2
_GUARD_JOB_ID = "last-pass"
_MAINTENANCE_NAME = re.compile(
    r"(?<![a-z])(?:stale|sync|mirror|backup|scan|audit|security|codeql|scorecard|clean|renovate"
    r"|updat|monitor|health|uptime|scrap|fuzz|triage|remind|links?(?![a-z]))"
)
"""Matches the names of maintenance tasks, whose results depend on more than the commit."""
_READS_COMMITS = re.compile(r"github[._]sha|git (?:log|rev-list|rev-parse|diff)|skip-duplicate")


def idle_schedule(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    file = workflow.top_file
    tree = workflow.matcher.tree
    runs = [run for run in workflow.runs if run.event == "schedule"]
    if not runs or "schedule" not in file.triggers:
        return
    if any(may_deploy(node, tree) for node in tree.children[""]):
        return
    failures = sum(run.failed for run in runs)
    tests_outside = any(
        follows_outside_change(node.job, node.file) for node in tree.by_key.values()
    )
    if failures >= _MIN_FAILURES and not any(map(_was_useful, runs)):
        # Such a schedule exists to report this failure, so it has to be fixed and not removed.
        reason = "always_fails"
        idle = runs
        root = None if tests_outside else _without_schedule(file)
    elif tests_outside or _is_exempt(file):
        return
    elif len(idle := _runs_on_passed_commits(runs)) >= _MIN_REPEATED_RUNS:
        # A called workflow cannot start if it asks for a permission that its caller lacks.
        is_called = "workflow_call" in file.triggers
        reason = "unchanged"
        root = None if is_called else _with_guard_job(file)
    else:
        return
    yield workflow.recommend(
        "idle_schedule",
        None,
        file.triggers["schedule"].line,
        edits=compute_edits(file, root) if root else None,
        savings=workflow.savings_without(idle),
        evidence={"reason": reason, "idle_runs": len(idle), "runs": len(runs)},
    )


def _was_useful(run: Run) -> bool:
    done = (job.name.lower() for job in run.executed_jobs if job.succeeded)
    return run.succeeded or any(map(_MAINTENANCE_NAME.search, done))


def _runs_on_passed_commits(runs: Sequence[Run]) -> list[Run]:
    passed: set[str] = set()
    repeats = []
    for run in runs:
        if run.sha in passed:
            repeats.append(run)
        elif run.succeeded:
            passed.add(run.sha)
    return repeats


def _is_exempt(file: WorkflowFile) -> bool:
    """Return whether a scheduled workflow has a reason to run on an unchanged commit.

    It may do maintenance, vary by cron entry, or already check for new commits.
    """
    jobs = file.jobs.values()
    names = [f"{job.id} {job.name}" for job in jobs]
    if (
        _MAINTENANCE_NAME.search(f"{file.name} {file.ref.path}".lower())
        or _GUARD_JOB_ID in file.jobs
    ):
        return True
    if all(_MAINTENANCE_NAME.search(name.lower()) for name in names):
        return True
    if any("github.event.schedule" in job.text for job in jobs):
        return True
    output_sources = {
        need for job in jobs if ".outputs." in job.condition for need in job.needs_read
    }
    return any(_READS_COMMITS.search(file.jobs[need].text) for need in output_sources)


def _without_schedule(file: WorkflowFile) -> Node:
    root = file.root.with_value(["on", "schedule"], None)
    return root if len(file.triggers) > 1 else root.with_value(["on"], {"workflow_dispatch": ""})


def _with_guard_job(file: WorkflowFile) -> Node:
    """Add a job that makes the others skip if a scheduled run of the commit has already passed."""
    name = shlex.quote(file.ref.path.rpartition("/")[2])
    script = (
        f'passes=$(gh run list -R "$GITHUB_REPOSITORY" -w {name} -c "$GITHUB_SHA" \\\n'
        "  -e schedule -s success --json databaseId --jq length)\n"
        'echo "passes=$passes" >> "$GITHUB_OUTPUT"\n'
    )
    step = {"id": "count", "if": "github.event_name == 'schedule'", "run": script}
    if file.root.get("defaults").get("run").entries:
        # The workflow's default folder and shell may not exist in a job with no checkout.
        step |= {"shell": "bash", "working-directory": "."}
    guard = Node.of(
        {
            "runs-on": "ubuntu-latest",
            "permissions": {"actions": "read"},
            "env": {"GH_TOKEN": "${{ github.token }}"},
            "outputs": {"passes": "${{ steps.count.outputs.passes }}"},
            "steps": [step],
        }
    )
    jobs = {
        job.id: job.node
        if job.needs and not runs_after_failure(job)
        else _with_guard_condition(job)
        for job in file.jobs.values()
    }
    return file.root.with_value(["jobs"], {_GUARD_JOB_ID: guard, **jobs})


def _with_guard_condition(job: JobDefinition) -> Node:
    # An output that was never set compares as 0, so other events go ahead.
    condition = f"needs.{_GUARD_JOB_ID}.outputs.passes == 0"
    if existing := job.condition.strip():
        wrapped = EXPRESSION.fullmatch(existing)
        condition += f" && ({(wrapped[1] if wrapped else existing).strip()})"
    needs = [*job.needs, _GUARD_JOB_ID] if job.needs else _GUARD_JOB_ID
    return job.node.with_value(["needs"], needs, before="steps").with_value(
        ["if"], condition, before="steps"
    )

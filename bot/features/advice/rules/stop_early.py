"""Reports the work that goes on in a run after its first failure."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.safety.outside_effects import leaks_if_cancelled
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import WorkflowHistory, job_edits
from bot.features.graph.deploy_detection import may_deploy, runs_after_failure
from bot.features.graph.job_tree import JobNode, JobTree
from bot.model.job import Job
from bot.model.run import Run

_MIN_RUNS = 3
_MIN_SHARE_OF_JOB_TIME = 0.03
_MIN_SHARE_FOR_FAIL_FAST = 0.95
"""`fail-fast` reaches one matrix only, so it is suggested only if it gives the whole saving."""
_HOW_TO_STOP = (
    "GitHub has no setting for this across jobs: add a step with “if: failure()” that runs "
    "“gh run cancel”. The run may then show as cancelled."
)
_MOSTLY_FAILS = (
    "Most runs fail, so the stopped jobs would rarely give a result. Fix the failures first."
)


def stop_early(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    if not any(run.succeeded for run in workflow.runs):
        # The other jobs would never give a result again.
        return
    nodes = {name: history.node for history in workflow.jobs for name in history.by_name}
    must_finish = {
        name
        for history in workflow.jobs
        if _must_finish(history.node, workflow.matcher.tree)
        for name in history.by_name
    }
    may_fail = {
        name
        for name, node in nodes.items()
        if node.job.node.get("continue-on-error").text not in ("", "false")
    }
    ids_by_seconds: defaultdict[int, set[int]] = defaultdict(set)
    saved_by_cause: Counter[JobNode | None] = Counter()
    saved_in_own_matrix: Counter[JobNode | None] = Counter()
    run_ids = set()
    for run in workflow.runs:
        for failed, job, seconds in _work_after_failure(run, may_fail):
            if job.name not in must_finish:
                run_ids.add(run.id)
                ids_by_seconds[seconds].add(job.id)
                cause = nodes.get(failed.name)
                saved_by_cause[cause] += job.listed_seconds - seconds
                if nodes.get(job.name) is cause:
                    saved_in_own_matrix[cause] += job.listed_seconds - seconds
    saved = saved_by_cause.total()
    if len(run_ids) < _MIN_RUNS or saved < _MIN_SHARE_OF_JOB_TIME * workflow.usage.seconds:
        return
    cause, saved_after_cause = saved_by_cause.most_common(1)[0]
    node = cause if 2 * saved_after_cause > saved else None
    edits = None
    if node and saved_in_own_matrix[node] >= _MIN_SHARE_FOR_FAIL_FAST * saved:
        fail_fast = node.job.node.get("strategy").get("fail-fast").text
        if fail_fast == "false":
            edited = node.job.node.with_value(["strategy", "fail-fast"], None)
            edits = job_edits(node.file, {node.job.id: edited})
        elif node.job.matrix and not fail_fast:
            # The file already stops this matrix, so these runs are from before that change.
            return
    mostly_fails = 2 * len(run_ids) > len(workflow.runs)
    recommendation = workflow.recommend(
        "stop_early",
        node,
        node.job.line if node else workflow.top_file.root.get("jobs").line,
        edits=None if mostly_fails else edits,
        overrides=[
            JobOverride(frozenset(job_ids), seconds=seconds, drop=not seconds)
            for seconds, job_ids in ids_by_seconds.items()
        ],
        evidence={
            "failed_runs": len(run_ids),
            "runs": len(workflow.runs),
            "after_failure_seconds": saved,
            "percent": round(100 * saved / workflow.usage.seconds),
        },
    )
    warning = _MOSTLY_FAILS if mostly_fails else _HOW_TO_STOP
    yield recommendation if recommendation.edits else replace(recommendation, warnings=(warning,))


def _must_finish(node: JobNode, tree: JobTree) -> bool:
    """Return whether a job deploys, cleans up after itself, or is there for failures."""
    if leaks_if_cancelled(node.job):
        return True
    jobs = (level.job for level in node.path)
    return any(job.needs and runs_after_failure(job) for job in jobs) or may_deploy(node, tree)


def _work_after_failure(run: Run, may_fail: set[str]) -> Iterator[tuple[Job, Job, int]]:
    """Yield an attempt's first failure, each job that outlasted it, and its time until then."""
    if run.succeeded and run.attempt == 1:
        return
    for attempt, jobs in map_reduce(run.executed_jobs, lambda job: job.attempt).items():
        failures = [job for job in jobs if job.failed and job.name not in may_fail]
        if not failures or (attempt == run.attempt and run.succeeded):
            continue
        first = min(failures, key=lambda job: job.completed_at or 0)
        failed_at = first.completed_at or 0
        for job in jobs:
            if (job.completed_at or 0) > failed_at and job.listed_seconds:
                yield first, job, max(0, failed_at - (job.started_at or 0))

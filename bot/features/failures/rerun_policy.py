"""The rule for automatic re-runs. Each check returns why a run is skipped, or None."""

from collections.abc import Iterable, Sequence

from bot.features.graph.assignment import is_workflow_job
from bot.features.graph.deploy_detection import may_deploy
from bot.features.graph.run_graph import JobGraph
from bot.model.artifacts import Upload
from bot.model.durations import DAY, HOUR
from bot.model.excerpt import InfrastructureKind
from bot.model.failure import Failures
from bot.model.job import Job
from bot.model.reruns import Rerun, Skip
from bot.model.run import Run

MAX_FAILURE_AGE_SECONDS = HOUR
"""An older failure is left alone, because people have probably acted on it."""
FAILURES_BEFORE_PAUSE = 3
PAUSE_SECONDS = HOUR


def check_trigger(run: Run) -> Skip | None:
    """Skip a fork's code, and a merge queue entry, which a re-run cannot put back in the queue."""
    if run.from_fork:
        return Skip("fork")
    # Such a run hides its pull request, and usually checks out whatever that holds by now.
    if run.event == "issue_comment":
        return Skip("comment")
    if run.event == "merge_group" or run.queued_pr:
        return Skip("merge_queue")
    return None


def check_failures(failures: Failures) -> Skip | None:
    """Require every failure, apart from gate jobs, to be flaky or caused by the infrastructure."""
    causes = [failure for failure in failures.jobs if not failure.is_gate]
    if any(failure.infrastructure_kind is InfrastructureKind.BILLING for failure in causes):
        return Skip("billing")
    for failure in causes:
        if not failure.may_pass_on_rerun:
            return Skip("not_excused", failure.job.name)
    return None if causes else Skip("not_excused")


def check_reports(failures: Failures, uploads: Iterable[Upload]) -> Skip | None:
    """Skip a job whose log blames the infrastructure although its test report has failures."""
    outages = {failure.job.id for failure in failures.jobs if failure.diagnosis == "infrastructure"}
    for upload in uploads:
        if upload.failed and upload.job and upload.job.id in outages:
            return Skip("failed_tests", upload.job.name)
    return None


def jobs_to_rerun(run: Run) -> list[Job]:
    """List the jobs that GitHub re-runs, apart from their dependents. Cancelled jobs count."""
    return [
        job
        for job in run.jobs
        if job.attempt == run.attempt and is_workflow_job(job)
        if job.failed or job.conclusion == "cancelled"
    ]


def check_workflow(graph: JobGraph) -> Skip | None:
    """Require that no job which would run again, as a dependent or itself, may deploy."""
    # A job that the file does not explain could be a deployment that depends on the failed job.
    if not graph.matcher or any(job.id not in graph.matches for job in graph.unmatched):
        return Skip("workflow_unreadable")
    tree = graph.matcher.tree
    # Several definitions can share a name, and then each of them counts.
    repeated = {
        leaf.key
        for job in jobs_to_rerun(graph.run)
        for match in graph.matcher.candidates(job.name)
        for leaf in tree.leaves(match.node.key)
    }
    for leaf in tree.leaves():
        if may_deploy(leaf, tree) and repeated & {leaf.key, *tree.upstream_keys(leaf)}:
            return Skip("may_deploy", leaf.key)
    return None


def branch_key(run: Run) -> tuple[int, int, str]:
    """Return a key that is equal for a workflow's runs on one branch, whatever their event."""
    return run.workflow_id, run.head_repo_id, run.branch


def check_newest(run: Run, others: Iterable[Run]) -> Skip | None:
    """Require the workflow's newest run on its branch. A re-run could cancel a newer run."""
    on_branch = (other for other in others if branch_key(other) == branch_key(run))
    return Skip("superseded") if any(other.sort_key > run.sort_key for other in on_branch) else None


def check_limits(recent: Sequence[Rerun], per_day: int, now: int) -> Skip | None:
    """Apply the budget and the pause, given the repository's other re-runs."""
    today = [rerun for rerun in recent if rerun.requested_at > now - DAY]
    if len(today) >= per_day:
        return Skip("budget")
    results = (rerun for rerun in today if rerun.state in ("passed", "failed"))
    latest = sorted(results, key=lambda rerun: rerun.finished_at)[-FAILURES_BEFORE_PAUSE:]
    keeps_failing = sum(rerun.state == "failed" for rerun in latest) == FAILURES_BEFORE_PAUSE
    if keeps_failing and now < latest[-1].finished_at + PAUSE_SECONDS:
        return Skip("paused")
    return None

"""`split`: a long job of tests, to be run in parts side by side."""

from collections.abc import Iterator

from bot.features.advice.recommendation import Recommendation, Saving
from bot.features.advice.rules.deploy_detection import may_deploy
from bot.features.advice.rules.shards import has_shard_flag, is_shard_axis, with_shards
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.runs.steps import is_build, main_step, mentions_tests, setup_seconds
from bot.model.job import Job
from bot.model.workflow_file import JobDefinition

_MIN_WORK_SECONDS = 600
_DEFAULT_PARTS, _MAX_PARTS = 4, 8
_MAX_JOBS = 6
_NEARLY_ALL_SHARE = 0.9


def split(seen: WorkflowHistory) -> Iterator[Recommendation]:
    """Offer even a split that gains nothing alone: a goal may need it beside another."""
    long = [
        (history, usual)
        for history in seen.jobs
        if (usual := history.longest_median_pass)
        and usual.listed_seconds - setup_seconds(usual) > _MIN_WORK_SECONDS
        and _can_be_sharded(history.node.job)
        and _runs_tests(history.node.job, usual)
        and not may_deploy(history.node, seen.matcher.tree)
        and seen.typical_jobs(history.by_name)
    ]
    for history, usual in sorted(long, key=lambda each: -each[1].listed_seconds)[:_MAX_JOBS]:
        yield _recommend(seen, history, usual)


def _can_be_sharded(job: JobDefinition) -> bool:
    """Rule out outputs and concurrency groups, which parts would fight over."""
    if job.outputs or job.concurrency or "max-parallel" in job.node.get("strategy").entries:
        return False
    if job.matrix is None:
        return not has_shard_flag(job)
    return job.matrix.is_plain and not any(is_shard_axis(a.name, a.values) for a in job.matrix.axes)


def _runs_tests(job: JobDefinition, usual: Job) -> bool:
    name = step.name if (step := main_step(usual)) else ""
    scripts = (definition.run for definition in job.steps if definition.title == name)
    if any(map(mentions_tests, (name, *scripts))):
        return True
    return not is_build(name) and mentions_tests(f"{job.id} {job.name}".replace("_", " "))


def _choose_part_count(seen: WorkflowHistory, jobs: frozenset[int], setup: int, work: int) -> int:
    """Pick the fewest parts that bring nearly all the gain, and do more work than set-up."""
    wanted = min(_MAX_PARTS, max(_DEFAULT_PARTS, work // _MIN_WORK_SECONDS))
    counts = range(2, max(2, min(wanted, work // max(1, setup))) + 1)
    gains = {count: seen.elapsed_saved([JobOverride(jobs, parts=count)]) for count in counts}
    best = max(gains.values())
    return next(
        (n for n, gain in gains.items() if gain >= _NEARLY_ALL_SHARE * best > 0), counts[-1]
    )


def _saving(seen: WorkflowHistory, row: Job, parts: int) -> Saving:
    setup = setup_seconds(row)
    return seen.saving_for(row, setup + (seen.seconds_by_job_id[row.id] - setup) / parts, parts)


def _recommend(seen: WorkflowHistory, history: JobHistory, usual: Job) -> Recommendation:
    place, jobs, setup = history.node, seen.typical_job_ids(history.by_name), setup_seconds(usual)
    work = usual.listed_seconds - setup
    parts = _choose_part_count(seen, jobs, setup, work)
    step_name = step.name if (step := main_step(usual)) else ""
    node, complete = with_shards(place.job, step_name, parts)
    # The flag goes to one step, so other long ones have to be shared out or moved by hand.
    complete = complete and bool(step and (step.seconds or 0) >= _NEARLY_ALL_SHARE * work)
    changes = [JobOverride(jobs, parts=parts)]
    limit = seen.runner_limit(changes)
    runners = (
        {"runners_needed": limit.peak_needed, "runners_seen": limit.peak_seen} if limit else {}
    )
    return seen.recommend(
        "split",
        place,
        place.job.line,
        edits=job_edits(place.file, {place.job.id: node}),
        savings=[_saving(seen, row, parts) for row in history.executions],
        overrides=changes,
        complete=complete and "upload-artifact" not in place.job.text,
        evidence={
            "parts": parts,
            "step": step_name,
            "median_seconds": usual.listed_seconds,
            "setup_seconds": setup,
            **runners,
        },
    )

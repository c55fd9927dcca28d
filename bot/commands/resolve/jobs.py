"""Finds a run's jobs by name or id."""

from collections.abc import Iterable, Sequence

from bot.features.runs import view_run
from bot.features.runs.load_outcomes import timed_out_among
from bot.features.runs.outcome import cancelled_jobs, failing_jobs
from bot.history.history import History
from bot.model.errors import NotFound, UsageError, did_you_mean, quoted
from bot.model.job import Job
from bot.model.names import normalize_name, spellings
from bot.model.run import Repo, Run


def matching_names(text: str, names: Iterable[str]) -> list[str]:
    """Return the names that match `text`: exactly, else as a substring, else word by word."""
    candidates = {name: normalize_name(name) for name in names}.items()
    wanted = spellings(text)
    if exact := [name for name, normalized in candidates if normalized in wanted]:
        return exact[:1]
    containing = [
        name
        for name, normalized in candidates
        if any(spelling in normalized for spelling in wanted)
    ]
    if containing:
        return containing
    words = wanted[-1].split()
    return [name for name, normalized in candidates if all(word in normalized for word in words)]


def find_job_by_name(run: Run, text: str) -> Job:
    # Later entries win: a name means its failed job, else its last execution, else its last entry.
    jobs = (*run.jobs, *reversed(run.final_jobs), *run.failed_jobs)
    by_name = {job.name: job for job in jobs}
    if not (names := matching_names(text, by_name)):
        hint = did_you_mean(text, by_name)
        raise NotFound(f"{view_run.run_name(run)} has no job like {quoted(text)}.{hint}")
    if len(names) > 1:
        labels = view_run.job_labels_for(run)
        examples = "; ".join(labels.text(name) for name in names[:4])
        raise UsageError(
            f"{quoted(text)} fits {len(names)} jobs. Add more of the name, as in: {examples}"
        )
    return by_name[names[0]]


async def failed_among(history: History, repo: Repo, run: Run, jobs: Sequence[Job]) -> list[Job]:
    """Find the `jobs` that failed or timed out."""
    blamed = failing_jobs(run)
    failed = [job for job in jobs if job.failed or job in blamed]
    others = [job for job in jobs if job not in failed]
    return [*failed, *await timed_out_among(history, repo, run, others)]


async def failed_like(history: History, repo: Repo, run: Run, text: str) -> list[Job]:
    """Find the jobs with a name like `text` whose last execution failed or timed out."""
    names = matching_names(text, (job.name for job in run.jobs))
    candidates = [job for job in (*run.failed_jobs, *cancelled_jobs(run)) if job.name in names]
    return await failed_among(history, repo, run, candidates)


def find_job_by_id(run: Run, job_id: int) -> Job:
    if match := next((job for job in run.jobs if job.id == job_id), None):
        return match
    raise NotFound(f"{view_run.run_name(run)} has no job with id {job_id}.")

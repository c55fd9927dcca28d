"""Selects the failures that a subscription with `owner:` or `job:` hears of, and their fixes."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.names import passes_globs
from bot.model.owners import OwnedPart, Route, matches_owners
from bot.model.run import Run


class RouteChange(Struct, frozen=True):
    """What a finished attempt means for one route."""

    failing: bool = False
    """Whether the attempt has a failure that the route selects."""
    started: bool = False
    """Whether any of those failures is new."""
    broken_since: int | None = None
    """When the route's earlier failures began, or None if it had none before this attempt."""
    fixed: bool = False


def change_for(route: Route, current: Failures, earlier: Sequence[Failures]) -> RouteChange:
    """Compare an attempt with the earlier failures of its streak, which are given latest first."""
    unresolved: list[Failure] = []
    since = None
    for failures in reversed(earlier):
        still_open = [failure for failure in unresolved if not _is_resolved(failure, failures)]
        selected = select(route, failures)
        if not (still_open or selected):
            since = None
        elif since is None:
            since = failures.run.updated_at
        unresolved = [*still_open, *selected]
    if selected := select(route, current):
        started = any(_is_new(failure, unresolved) for failure in selected)
        return RouteChange(failing=True, started=started, broken_since=since)
    # While a run is red, a failure whose owner was unknown cannot be called this team's fix.
    was_certain = not route.owner or any(failure.parts for failure in unresolved)
    fixed = bool(unresolved) and all(_is_resolved(failure, current) for failure in unresolved)
    return RouteChange(broken_since=since, fixed=fixed and (was_certain or current.run.succeeded))


def select(route: Route, failures: Failures) -> list[Failure]:
    """List the failures that a route selects, each reduced to its owners' parts.

    A failure whose owners are unknown is selected for every owner, so that it is not lost.
    """
    if failures.run.succeeded:
        return []
    jobs = failures.jobs or (_workflow_failure(failures),)
    # A gate job repeats another job's failure, so it counts only if it is asked for by name.
    names_a_job = any(glob for glob in route.job if not glob.startswith("!"))
    if not names_a_job:
        jobs = tuple(failure for failure in jobs if not failure.is_gate) or jobs
    selected = []
    for failure in jobs:
        parts = tuple(part for part in failure.parts if matches_owners(route.owner, part.owners))
        is_job_wanted = not failures.jobs or passes_globs(_job_names(failure.job), route.job)
        if is_job_wanted and (parts or not failure.parts):
            selected.append(_reduced_to(failure, parts))
    return selected


def leading_with(routes: Iterable[Route], failures: Failures) -> Failures:
    """Put the routes' failures first. In a shared job, show the lines about their own parts."""
    parts_by_job: dict[int, list[OwnedPart]] = {}
    for failure in (failure for route in routes for failure in select(route, failures)):
        parts_by_job.setdefault(failure.job.id, []).extend(failure.parts)
    own, others = [], []
    for failure in failures.jobs:
        if (parts := parts_by_job.get(failure.job.id)) is None:
            others.append(failure)
            continue
        reduced = _reduced_to(failure, tuple(dict.fromkeys(parts)))
        own.append(replace(reduced, parts=tuple(dict.fromkeys((*parts, *failure.parts)))))
    return replace(failures, jobs=(*own, *others))


def jobs_not_run(run: Run) -> tuple[str, ...]:
    jobs = (job for job in run.jobs if job.attempt == run.attempt)
    return tuple(job.name for job in jobs if not (job.succeeded or job.failed))


def _workflow_failure(failures: Failures) -> Failure:
    """Stand in for a run that failed with no failed job. That stops every job, so all hear."""
    owners = failures.workflow_owners
    parts = () if owners is None else (OwnedPart(owners, "workflow"),)
    return Failure(Job(0, "", 0, "completed", "failure", None, None, None, 0, False), parts=parts)


def _job_names(job: Job) -> list[str]:
    """List a job's name with and without its matrix values and its calling job."""
    names = (job.name, job.name.partition(" / ")[0], job.name.rpartition(" / ")[2])
    return [*names, *(name.partition(" (")[0] for name in names)]


def _reduced_to(failure: Failure, parts: tuple[OwnedPart, ...]) -> Failure:
    """Keep only some parts of a failure, with the log lines and origins that concern them."""
    if set(parts) == set(failure.parts):
        return failure
    excerpt, names = failure.excerpt, [name for part in parts for name in part.names]
    if names:
        mentioning = [line for line in excerpt.more_lines if any(name in line for name in names)]
        lines = tuple(mentioning or names)[: len(excerpt.lines)]
        excerpt = replace(excerpt, lines=lines, reason=lines[0] if lines else None)
    identity = _identity(replace(failure, parts=parts))
    origins = tuple(origin for origin in failure.origins if identity.intersection(origin.parts))
    return replace(failure, parts=parts, excerpt=excerpt, origins=origins or failure.origins)


def _identity(failure: Failure) -> set[str]:
    """Return the signature of a failure's owned parts, or of the whole failure if it has none."""
    if not failure.parts:
        return set(failure.excerpt.signature)
    return {item for part in failure.parts for item in part.signature}


def _is_new(failure: Failure, unresolved: Sequence[Failure]) -> bool:
    """Tell whether a failure differs from the unresolved ones, or has lost its earlier excuse."""
    known = set[str]().union(*map(_identity, unresolved))
    in_job = [earlier for earlier in unresolved if earlier.job.name == failure.job.name]
    excuses = {"flaky", "infrastructure"} if failure.finding == "recurring_outage" else {"flaky"}
    was_excused = in_job and all(earlier.diagnosis in excuses for earlier in in_job)
    if was_excused and not failure.unrelated:
        return True
    identity = _identity(failure)
    was_unidentified = in_job and not any(map(_identity, in_job))
    if failure.is_outage or not identity or was_unidentified:
        return not in_job
    return bool(identity - known)


def _is_resolved(failure: Failure, later: Failures) -> bool:
    """Tell whether a later attempt shows that a failure is gone, and did not merely skip it."""
    name = failure.job.name
    if later.run.succeeded:
        return True
    if not later.jobs or any(_may_stand_for(skipped, name) for skipped in later.jobs_not_run):
        return False
    again = [part for other in later.jobs if other.job.name == name for part in other.parts]
    if not again:
        return all(other.job.name != name for other in later.jobs)
    # The job still fails. Only a list of other failures from the same step clears a part.
    failing = {item for part in again for item in part.signature}
    listed = {(part.step, part.source) for part in again if part.signature}
    return not failing & _identity(failure) and all(
        (part.step, part.source) in listed for part in failure.parts
    )


def _may_stand_for(skipped: str, name: str) -> bool:
    """Tell whether a skipped job's name may stand for the job with another name.

    GitHub lists a skipped matrix, or a skipped call of a workflow, once for all of its jobs.
    """
    if "${{" in skipped:
        return name.startswith(skipped.partition("${{")[0])
    return name == skipped or name.startswith((f"{skipped} (", f"{skipped} / "))

"""Trace each distinct failure of a job back to its first run and to the commits before it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.features.failures.evidence import Symptom, symptoms_of
from bot.model.events import MERGE_QUEUE_BOT
from bot.model.excerpt import Excerpt, InfrastructureKind
from bot.model.run import Run
from bot.model.suspects import Origin, Suspect

_CHANGE_EVENTS = ("push", "pull_request", "pull_request_target")
"""The events whose actor made the change that the run tests."""
_MERGED_PULL_PATTERN = r"^Merge pull request #(?P<merged>\d{1,9}) |\(#(?P<squashed>\d{1,9})\)$"


class Observation(Struct, frozen=True):
    """What one run shows about a job.

    With neither `passed` nor `failure` it shows nothing: the job was cancelled, skipped, is still
    running or was stopped before the step in question.
    """

    run: Run
    passed: bool = False
    failure: Excerpt | None = None
    absent: bool = False
    """Whether the job was not part of the workflow in this run."""
    other_shards: tuple["Observation", ...] = ()
    """What the run shows about the job's other shards, between which tests can move."""

    def has(self, symptom: Symptom | None) -> bool | None:
        """Tell whether the job or a shard failed with a symptom, or return None if that is unknown.

        The symptom None stands for a failure without a signature.
        """
        answers = {self._job_has(symptom), *(shard.has(symptom) for shard in self.other_shards)}
        if True in answers:
            return True
        return None if None in answers else False

    def _job_has(self, symptom: Symptom | None) -> bool | None:
        if self.passed:
            return False
        if self.failure is None:
            return None
        if not self.failure.signature:
            return True if symptom is None else None
        return None if symptom is None else symptom in symptoms_of(self.failure)


def find_origins(
    run: Run,
    excerpt: Excerpt,
    earlier: Sequence[Observation],
    *,
    complete: bool = True,
) -> tuple[Origin, ...]:
    """Find the origin of each distinct failure of a job, the newest first.

    `earlier` lists the runs before `run`, newest first, and `complete` says that there are no
    others. The suspects come from the runs, so only the last commit of each push is among them.
    """
    observations = [Observation(run, failure=excerpt), *earlier]
    parts_by_range: dict[tuple[int, int | None], list[str]] = {}
    for symptom in _symptoms_to_trace(excerpt):
        parts = parts_by_range.setdefault(_find_range(symptom, observations), [])
        if symptom:
            part, _ = symptom
            parts.append(part)
    origins = []
    for (first, good), parts in sorted(parts_by_range.items(), key=lambda item: item[0][0]):
        first_run = observations[first].run
        good_sha = "" if good is None else observations[good].run.sha
        in_range = [observation.run for observation in reversed(observations[first:good])]
        # Without a good run, the failure may be older than every run that was examined.
        is_known = good_sha != first_run.sha and (complete or good is not None)
        suspects = suspects_from_runs(in_range, good_sha, {}) if is_known else ()
        reason = excerpt.reason if len(parts_by_range) == 1 else _line_for(parts, excerpt)
        origins.append(
            Origin(replace(first_run, jobs=()), good_sha, tuple(parts), reason, suspects)
        )
    return tuple(origins)


def is_traced(excerpt: Excerpt, earlier: Sequence[Observation]) -> bool:
    """Tell whether every part of a failure has an earlier run in which it did not appear."""
    return all(
        any(observation.has(symptom) is False for observation in earlier)
        for symptom in _symptoms_to_trace(excerpt)
    )


def is_measurably_worse(current: Excerpt, earlier: Excerpt) -> bool:
    """Tell whether each failed step reports a worse size or count, which makes a new failure."""
    before = {value.name: value for step in earlier.failed_steps for value in step.measurements}
    return bool(current.failed_steps) and all(
        any(
            value.name in before and value.is_worse_than(before[value.name])
            for value in step.measurements
        )
        for step in current.failed_steps
    )


def is_new_interruption(current: Excerpt, earlier: Excerpt) -> bool:
    """Tell whether a job was interrupted where an earlier run went on to an error of its own.

    A lost runner or a timeout has no signature to compare, but its cause is known.
    """
    if current.signature or not earlier.signature:
        return False
    return bool(_interruptions(current) - _interruptions(earlier))


def suspects_from_runs(
    runs: Iterable[Run], good_sha: str, pull_authors: Mapping[int, str]
) -> tuple[Suspect, ...]:
    """Name the author of each run's commit, as far as the runs themselves show it."""
    by_sha: dict[str, Suspect] = {}
    for run in runs:
        login = run.actor if actor_made_change(run) else pull_authors.get(pull_number(run) or 0)
        if run.sha != good_sha and not (run.sha in by_sha and by_sha[run.sha].login):
            title = "" if run.title == run.workflow else run.title
            by_sha[run.sha] = Suspect(login or "", run.sha, title, run.commit_author)
    return tuple(
        suspect for suspect in by_sha.values() if suspect.author not in ("", MERGE_QUEUE_BOT)
    )


def actor_made_change(run: Run) -> bool:
    """Tell whether a run's actor pushed its commit. A schedule's actor only edited the schedule."""
    return run.event in _CHANGE_EVENTS and run.actor != MERGE_QUEUE_BOT


def pull_number(run: Run) -> int | None:
    """Find the pull request that a run's commit merges, from the queue's branch or the title."""
    if run.queued_pr:
        return run.queued_pr
    match = re.search(_MERGED_PULL_PATTERN, run.title)
    return int(match["merged"] or match["squashed"]) if match else None


def _interruptions(excerpt: Excerpt) -> set[InfrastructureKind | Literal["timeout"]]:
    kinds = (step.infrastructure_kind for step in excerpt.failed_steps)
    outages = [kind for kind in kinds if kind]
    return {*outages, "timeout"} if excerpt.timed_out else {*outages}


def _symptoms_to_trace(excerpt: Excerpt) -> Sequence[Symptom | None]:
    kinds = dict(symptoms_of(excerpt))
    return [(part, kinds[part]) for part in excerpt.signature] or [None]


def _find_range(
    symptom: Symptom | None, observations: Sequence[Observation]
) -> tuple[int, int | None]:
    """Return the indexes of a part's first run and of the last run before it without the part."""
    first = 0
    for index, observation in enumerate(observations):
        has_part = observation.has(symptom)
        if has_part is False:
            return first, index
        if has_part:
            first = index
    # The job has never run without this failure, so the commit that added the job is a suspect.
    before_job = (index for index in range(first, len(observations)) if observations[index].absent)
    return first, next(before_job, None)


def _line_for(parts: Sequence[str], excerpt: Excerpt) -> str | None:
    """Find the log line that names one of the parts, or else return the first part."""
    lines = (excerpt.reason or "", *excerpt.lines, *excerpt.more_lines)
    patterns = [rf"{re.escape(part.partition(' (in ')[0])}(?!\w)" for part in parts]
    naming = (line for line in lines if any(re.search(pattern, line) for pattern in patterns))
    return next(naming, parts[0])

"""Divides a run's failures among their owners."""

import re
from collections.abc import Collection, Sequence

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.owners.ownership import Ownership
from bot.model.excerpt import FailedStep, FailedTest
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.owners import OwnedPart

_MIN_MATRIX_JOBS = 3


def with_owners(failures: Failures, ownership: Ownership, unread: Collection[int]) -> Failures:
    """Find each failure's owners. The logs of the `unread` job ids could name any owner."""
    workflow_owners = ownership.codeowners.owners_of(failures.run.workflow_path.partition("@")[0])
    jobs = tuple(
        failure
        if failure.job.id in unread and ownership.codeowners
        else replace(failure, parts=_parts_of(failure, ownership, workflow_owners))
        for failure in failures.jobs
    )
    jobs = tuple(_with_matrix_parts(failure, jobs) for failure in jobs)
    return replace(failures, jobs=jobs, workflow_owners=workflow_owners)


def _with_matrix_parts(failure: Failure, failures: Sequence[Failure]) -> Failure:
    """Give an unread job the owners of its matrix, if all the jobs that were read fail alike."""
    if failure.parts:
        return failure

    def place(job: Job) -> object:
        return job.name.partition(" (")[0], job.failed_step and job.failed_step.name

    read = [
        other.parts for other in failures if other.parts and place(other.job) == place(failure.job)
    ]
    is_uniform = len(read) >= _MIN_MATRIX_JOBS and len(set(read)) == 1
    return replace(failure, parts=read[0]) if is_uniform else failure


def _parts_of(
    failure: Failure, ownership: Ownership, workflow_owners: tuple[str, ...]
) -> tuple[OwnedPart, ...]:
    steps = failure.excerpt.failed_steps or (FailedStep(signature=failure.excerpt.signature),)
    return tuple(
        part
        for step in steps
        for part in _parts_by_test(step, ownership)
        or _parts_by_file(step, ownership)
        or [OwnedPart(workflow_owners, "workflow", step.signature, step.heading)]
    )


def _parts_by_test(step: FailedStep, ownership: Ownership) -> list[OwnedPart]:
    by_owners = map_reduce(step.tests, lambda test: owners_of_test(test, ownership))
    # Beside another team's tests, those with no owner stay a part, which `owner:none` selects.
    if not any(by_owners):
        return []
    return [
        OwnedPart(
            owners,
            "tests",
            tuple(test.id for test in tests),
            step.heading,
            tuple(test.name for test in tests),
        )
        for owners, tests in by_owners.items()
    ]


def _parts_by_file(step: FailedStep, ownership: Ownership) -> list[OwnedPart]:
    # An error in another team's file changes the step's signature, so the files identify a part.
    by_owners = map_reduce(step.files, lambda file: ownership.locate(file).owners)
    return [
        OwnedPart(owners, "files", tuple(files), step.heading, tuple(files))
        for owners, files in by_owners.items()
        if owners
    ]


def owners_of_test(test: FailedTest, ownership: Ownership) -> tuple[str, ...]:
    """Find the owners of a failed test from its file, its name, or the package in its id."""
    scope = re.search(r" \(in ([^()]+)\)$", test.id)
    names = (test.classname or test.name, *(scope[1].split()[::-1] if scope else ()))
    return ownership.locate(test.file, *names).owners

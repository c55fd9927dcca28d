"""The facts that a failed job's diagnosis is based on. `load_evidence` collects them."""

import re
from collections import Counter

from msgspec import Struct, field

from bot.model.excerpt import Excerpt, FailedStep, FailedTest, InfrastructureKind
from bot.model.failure import BaseResult, Flake, LogResult
from bot.model.job import Job
from bot.model.run import Run

Symptom = tuple[str, str | None]
"""A part of a signature and, if that part is a test, its kind of error and its file."""
StepLabel = tuple[str, int]
"""A step's name, and how many earlier steps of its job have that name."""


class FailedJob(Struct, frozen=True):
    """A job that did not pass. Its excerpt is empty if the log has not been read."""

    run: Run
    job: Job
    excerpt: Excerpt = field(default_factory=Excerpt)

    @property
    def steps(self) -> tuple[FailedStep, ...]:
        """List every failed step. A step that the log does not describe is empty."""
        excerpt = self.excerpt
        explained = excerpt.tests or excerpt.signature or excerpt.timed_out
        if runner_died(self.job) and not (explained or excerpt.infrastructure):
            return (FailedStep(infrastructure_kind=InfrastructureKind.RUNNER),)
        unread = max(len(self.job.failed_steps), 1) - len(excerpt.failed_steps)
        return (*excerpt.failed_steps, *[FailedStep()] * unread)

    @property
    def symptoms(self) -> set[Symptom]:
        return {symptom for step in self.steps for symptom in symptoms_of(step)}

    @property
    def is_outage(self) -> bool:
        return all(step.infrastructure for step in self.steps)

    def label_of(self, step: FailedStep) -> StepLabel | None:
        """Identify a failed step in the workflow, if the log and the API agree on the failures."""
        logged, listed = self.excerpt.failed_steps, self.job.failed_steps
        if len(logged) != len(listed):
            return None
        for logged_step, listed_step in zip(logged, listed, strict=True):
            if logged_step is step:
                return step_labels(self.job)[listed_step.number]
        return None


class Evidence(Struct, frozen=True):
    """What is known about one failed job. A field keeps its default until it has been loaded."""

    run: Run
    job: Job
    log: LogResult | None = None
    base: BaseResult | None = None
    """The job's latest result on the base that says whether the failed step works there."""
    base_failures: tuple[FailedJob, ...] = ()
    """The unfixed failures on the base, of this job and of its other shards, newest first."""
    base_is_assumed: bool = False
    """The run is for a fork's pull request whose target is unknown, so the default is used."""
    flakes: tuple[Flake, ...] = ()
    """The failures of this job and its shards that were followed by a pass on the same code."""
    adjacent_failures: tuple[FailedJob, ...] = ()
    """The job's failures in other attempts of this commit, and in the runs before and after it."""

    @property
    def failed(self) -> FailedJob:
        return FailedJob(self.run, self.job, self.log.excerpt if self.log else Excerpt())

    @property
    def passed_later(self) -> bool:
        return any(flake.job_id == self.job.id for flake in self.flakes)


def symptoms_of(failure: Excerpt | FailedStep | Flake) -> set[Symptom]:
    tests = failure.failed_tests if isinstance(failure, Excerpt) else failure.tests
    details = {test.id: _test_details(test) for test in tests}
    return {(part, details.get(part)) for part in failure.signature}


def _test_details(test: FailedTest) -> str | None:
    """Add a test's file to its kind of error, because some runners leave it out of the name."""
    file = test.file or ""
    if test.id == test.name and file not in test.id and re.search(r"(?i)test|spec", file):
        return f"{test.error_kind} in {file}"
    return test.error_kind


def step_labels(job: Job) -> dict[int, StepLabel]:
    """Label a job's steps, by number. A label stays the same when other steps are added."""
    seen: Counter[str] = Counter()
    labels = {}
    for step in job.steps:
        labels[step.number] = step.name, seen[step.name]
        seen[step.name] += 1
    return labels


def runner_died(job: Job) -> bool:
    """Check whether a job failed with unfinished steps but no failed step."""
    stopped = any(step.conclusion in (None, "cancelled") for step in job.steps)
    return job.conclusion == "failure" and job.ran and stopped and not job.failed_step

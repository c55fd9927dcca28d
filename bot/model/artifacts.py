"""A run's artifacts, and what Laptime keeps of the test reports in them."""

from array import array
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from bot.model.excerpt import FailedTest
from bot.model.job import Job
from bot.model.test_results import CaseResult


class Artifact(Struct, frozen=True):
    id: int
    name: str
    run_id: int
    created_at: int
    size: int = 0
    expired: bool = False


class Upload(Struct, frozen=True):
    """An artifact that was read, with the job that probably uploaded it and the tests that failed.

    A test's id is listed once for each of its results.
    """

    artifact: Artifact
    attempt: int | None = None
    job: Job | None = None
    digests: tuple[str, ...] = ()
    """The hash of each report in the artifact, including reports that another artifact had too."""
    reports: int = 0
    """The number of reports that no earlier artifact of the run had."""
    problem: str = ""
    """Why the artifact, or a part of it, could not be read."""
    hides_retries: bool = False
    """Whether a test that passed on a retry would look like any other pass in these reports."""
    failed: tuple[str, ...] = ()
    retried: tuple[str, ...] = ()
    """The tests that failed and then passed within a report."""
    recovered: tuple[str, ...] = ()
    """The tests in `failed` that passed in a later attempt."""
    tests: tuple[FailedTest, ...] = ()
    """The details of the first `MAX_TESTS` tests in `failed` and `retried`."""


class Measurements(Struct, frozen=True):
    """The results in one artifact that are added to the history, and are not kept one by one."""

    artifact_id: int
    leg: str
    """The name of the job, or of the artifact if the job is unknown."""
    cases: Mapping[str, CaseResult] = field(default_factory=dict)
    """Every test by its id, which gives the history its file and class."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    """The times of the tests that passed."""
    ran: Sequence[str] = ()
    skipped: Sequence[str] = ()


class TimeSample(Struct, frozen=True):
    """The times of some tests in one job of one run."""

    run_id: int
    created_at: int
    workflow_id: int
    leg: str
    tests: "array[int]"
    """Indexes into `StoredTests.tests`, in ascending order."""
    milliseconds: Sequence[int]


class StoredTests(Struct, frozen=True):
    """A repository's test results over a period. `runs` and `skips` use the tests' indexes."""

    tests: Mapping[int, tuple[str, str, str, str]]
    """Each test's id, file, class and name, by its index."""
    runs: Sequence[int]
    skips: Sequence[int]
    uploads: Sequence[Upload]


class NameRecord(Struct, frozen=True):
    """What was found in one artifact of the repository's own runs."""

    name: str
    had_reports: bool
    run_passed: bool

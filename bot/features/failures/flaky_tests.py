"""Count each flaky test once across jobs and shards, from test reports and from logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from bot.features.failures.reported_tests import find_in_reports
from bot.features.test_reports.failure_stats import FailureStats, count_failures
from bot.model.artifacts import Upload
from bot.model.excerpt import FailedTest
from bot.model.job import Job


class FlakyTest(Struct, frozen=True):
    repo: str
    test: FailedTest
    flakes: int
    lost_seconds: int
    owners: tuple[str, ...] = ()


def count_flaky_tests(
    repo: str, uploads: Sequence[Upload], logged: Iterable[tuple[Job, Sequence[FailedTest]]]
) -> list[FlakyTest]:
    """Add up the flakes in reports, and those of the flaky jobs that no report accounts for."""
    stats = defaultdict(FailureStats, count_failures(uploads, lambda job: 0))
    reported = {test.id: test for upload in uploads for test in upload.tests}
    tests = dict(reported)
    counted = {upload.job.id for upload in uploads if upload.job and upload.recovered}
    unattributed = _tests_of_unknown_jobs(uploads)
    for job, failed in logged:
        if job.id in counted:
            continue
        for logged_test in failed:
            test = find_in_reports(logged_test, reported.values()) or logged_test
            tests[test.id] = test
            if unattributed[test.id]:
                unattributed[test.id] -= 1
            else:
                stats[test.id].flakes += 1
            stats[test.id].lost_seconds += job.listed_seconds / len(failed)
    return [
        FlakyTest(
            repo,
            tests.get(test_id) or FailedTest(test_id, test_id),
            counts.flakes,
            round(counts.lost_seconds),
        )
        for test_id, counts in stats.items()
        if counts.flakes
    ]


def _tests_of_unknown_jobs(uploads: Sequence[Upload]) -> Counter[str]:
    """Count the flakes that a report already shows, although it is not known for which job."""
    return Counter(test for upload in uploads if not upload.job for test in upload.recovered)

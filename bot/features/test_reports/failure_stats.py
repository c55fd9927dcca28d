"""Count each test's failures and flakes over a period, and what the flakes cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.test_reports.uploads import is_rerun_of
from bot.model.artifacts import Upload
from bot.model.job import Job


class FailureStats(Struct):
    failures: int = 0
    flakes: int = 0
    lost_seconds: float = 0
    lost_usd: float = 0


def count_failures(
    uploads: Iterable[Upload], price: Callable[[Job], float]
) -> dict[str, FailureStats]:
    """Add up uploads, given oldest first. A test counts once for each job of a run."""
    with_failures = (upload for upload in uploads if upload.failed or upload.retried)
    by_run = map_reduce(with_failures, lambda upload: upload.artifact.run_id)
    stats: defaultdict[str, FailureStats] = defaultdict(FailureStats)
    for run_uploads in by_run.values():
        for attempts in _group_reruns(run_uploads):
            flaky, failed = Counter[str](), Counter[str]()
            for upload in attempts:
                flaky |= Counter(upload.recovered + upload.retried)
                failed |= Counter(upload.failed)
            for test in flaky | failed:
                stats[test].flakes += flaky[test]
                stats[test].failures += max(0, failed[test] - flaky[test])
        for job, tests in _wasted_jobs(run_uploads):
            usd = price(job)
            for test in tests:
                stats[test].lost_seconds += job.listed_seconds / len(tests)
                stats[test].lost_usd += usd / len(tests)
    return dict(stats)


def _group_reruns(uploads: Sequence[Upload]) -> list[list[Upload]]:
    """Put each upload with the upload of an earlier attempt that it replaces."""
    groups: list[list[Upload]] = []
    for upload in uploads:
        if earlier := next((group for group in groups if is_rerun_of(upload, group[-1])), None):
            earlier.append(upload)
        else:
            groups.append([upload])
    return groups


def _wasted_jobs(uploads: Sequence[Upload]) -> Iterable[tuple[Job, set[str]]]:
    """Yield each failed job whose failed tests were all flaky. Others would have failed anyway."""
    for job in {upload.job.id: upload.job for upload in uploads if upload.job}.values():
        own = [upload for upload in uploads if upload.job and upload.job.id == job.id]
        failed = {test for upload in own for test in upload.failed}
        recovered = {test for upload in own for test in upload.recovered}
        if job.failed and failed and failed == recovered:
            yield job, failed

"""Use test reports as evidence: they name the tests that a log does not, and they show flakes."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from bot.features.failures.evidence import FailedJob
from bot.features.runs.steps import mentions_tests
from bot.features.test_reports.origin import is_upload_step
from bot.model.artifacts import Upload
from bot.model.excerpt import MAX_LINES, MAX_TESTS, Excerpt, FailedStep, FailedTest
from bot.model.failure import Flake, LogResult
from bot.model.job import Job
from bot.model.run import Run
from bot.report.fitting import truncate

_MAX_NAMES_SHOWN = 3
_MAX_NAME_LENGTH = 160


def needs_report(job: Job, excerpt: Excerpt) -> bool:
    """Check whether a job's one failed step may have run tests, although its log names none."""
    if excerpt.tests or max(len(job.failed_steps), len(excerpt.failed_steps)) > 1:
        return False
    if not job.failed_step or excerpt.infrastructure or excerpt.files:
        return False
    # With `continue-on-error`, the failed tests may belong to a step that counts as passed.
    test_steps = [
        step
        for step in job.steps
        if step.conclusion != "skipped" and mentions_tests(step.name) and not is_upload_step(step)
    ]
    return not test_steps or job.failed_step in test_steps


def failed_in_reports(job: Job, uploads: Iterable[Upload]) -> list[FailedTest]:
    """List the tests that failed according to a job's own uploads."""
    own = (upload for upload in uploads if upload.job and upload.job.id == job.id)
    return [test for upload in own for test in upload.tests if test.id in upload.failed]


def with_report_tests(job: Job, log: LogResult, uploads: Sequence[Upload]) -> LogResult:
    """Add the failed tests of a job's reports to a log that names none.

    The tests join the log's signature, which can only make a match stricter. If the log has no
    signature, they become one only when the reports are known to describe the whole failure.
    """
    tests = tuple(dict.fromkeys(failed_in_reports(job, uploads)))[:MAX_TESTS]
    if not tests:
        return log
    excerpt = log.excerpt
    ids = tuple(sorted({test.id for test in tests}))
    step = next(iter(excerpt.failed_steps), FailedStep())
    is_whole_failure = all(test.error_kind for test in tests) and not (
        log.missing or excerpt.timed_out or step.measurements
    )
    identifies = _names_every_failure(job, uploads) and (step.signature or is_whole_failure)
    signature = (*step.signature, *ids) if identifies else step.signature
    lines = tuple(map(_line_for, tests[:_MAX_NAMES_SHOWN]))
    kept = excerpt.lines[len(lines) - MAX_LINES :]
    reason = excerpt.reason if step.signature and excerpt.reason in kept else lines[0]
    excerpt = replace(
        excerpt,
        lines=(*lines, *kept),
        more_lines=(*lines, *excerpt.more_lines),
        reason=reason,
        tests=ids,
        signature=signature,
        failed_steps=(replace(step, reason=reason, tests=tests, signature=signature),),
    )
    return replace(log, excerpt=excerpt)


def comparable(own: Excerpt, other: FailedJob) -> FailedJob:
    """Treat another job's log as unread if only its missing report could show the same tests."""
    reported = {test.id for test in own.failed_tests if test.from_report} & set(own.signature)
    if not reported or other.is_outage:
        return other
    # A log and a report spell the same test differently.
    named_by_log = any(not test.from_report for test in other.excerpt.failed_tests)
    if named_by_log or set(other.excerpt.signature) <= set(own.signature) - reported:
        return replace(other, excerpt=Excerpt())
    return other


def with_report_flakes(
    flakes: Iterable[Flake],
    failed: FailedJob,
    reported: Sequence[FailedTest],
    history: Mapping[Upload, Run],
) -> list[Flake]:
    """Add the reports in which one of a job's failed tests failed alike and then passed.

    `reported` has the job's own report's version of those tests.
    """
    by_job_id = {flake.job_id: flake for flake in flakes}
    pairs = _pair_with_reports(failed.excerpt.failed_tests, reported)
    for upload, run in history.items():
        if not (job := upload.job):
            continue
        is_own = job.id == failed.job.id
        passed = upload.recovered if is_own else (*upload.recovered, *upload.retried)
        flaky = {(test.id, test.error_kind) for test in upload.tests if test.id in passed}
        tests = tuple(test for test, match in pairs if (match.id, match.error_kind) in flaky)
        if tests:
            # A flake with the job's own id would say that the whole job passed later.
            job_id = 0 if is_own and job.id not in by_job_id else job.id
            ended_at = job.completed_at or upload.artifact.created_at
            flake = by_job_id.get(job_id) or Flake(job_id, run.job_url(job), ended_at, ())
            signature = (*flake.signature, *(test.id for test in tests))
            by_job_id[job_id] = replace(flake, signature=signature, tests=(*tests, *flake.tests))
    return list(by_job_id.values())


def find_in_reports(test: FailedTest, reported: Iterable[FailedTest]) -> FailedTest | None:
    """Find the one test of some reports that a log's name for a test stands for."""
    found = {
        other.id: other
        for other in reported
        if (before := test.name.removesuffix(other.name)) != test.name
        and not (before[-1:].isalnum() or before.endswith("_"))
    }
    return next(iter(found.values())) if len(found) == 1 else None


def _pair_with_reports(
    tests: Sequence[FailedTest], reported: Sequence[FailedTest]
) -> list[tuple[FailedTest, FailedTest]]:
    """Pair each failed test with its entry in a report, if that is unique and has an error kind."""
    if any(test.from_report for test in tests):
        return [(test, test) for test in tests]
    matches = [find_in_reports(test, reported) for test in tests]
    return [
        (test, match)
        for test, match in zip(tests, matches, strict=True)
        if match and match.error_kind and matches.count(match) == 1
    ]


def _names_every_failure(job: Job, uploads: Sequence[Upload]) -> bool:
    """Check that no report of the job is damaged or cut short, and none may be the job's."""
    for upload in uploads:
        if upload.job and upload.job.id == job.id:
            if upload.problem or not {test.id for test in upload.tests}.issuperset(upload.failed):
                return False
        elif not upload.job and upload.failed and upload.attempt in (job.attempt, None):
            return False
    return len(failed_in_reports(job, uploads)) <= MAX_TESTS


def _line_for(test: FailedTest) -> str:
    kind = f" ({test.error_kind})" if test.error_kind else ""
    return f"Test report: {truncate(test.id, _MAX_NAME_LENGTH)} failed{kind}"

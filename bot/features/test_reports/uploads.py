"""Combine the artifacts of one run: drop repeated reports, and compare each job's attempts."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.features.test_reports.origin import infer_attempt, infer_job
from bot.model.artifacts import Artifact, Measurements, Upload
from bot.model.excerpt import MAX_TESTS, FailedTest
from bot.model.run import Run
from bot.model.test_results import CaseResult, FoundReports, ReportFile


class RunReports(Struct, frozen=True):
    uploads: Sequence[Upload] = ()
    """Every artifact of the run that was read, now or earlier, oldest first."""
    reports: Mapping[int, Sequence[ReportFile]] = {}
    """The reports of the artifacts that were read now, by artifact id, without repeats."""

    def cases(self, upload: Upload) -> list[CaseResult]:
        reports = self.reports.get(upload.artifact.id, ())
        return [case for report in reports for case in report.cases]


def combine(
    run: Run, stored: Sequence[Upload], found: Mapping[Artifact, FoundReports]
) -> RunReports:
    """Add newly read artifacts to the ones that are stored for a run."""
    ids = {artifact.id for artifact in found}
    uploads = [upload for upload in stored if upload.artifact.id not in ids]
    reports = {}
    for artifact in sorted(found, key=_upload_order):
        upload, reports[artifact.id] = _to_upload(run, artifact, found[artifact], uploads)
        uploads.append(upload)
    uploads.sort(key=lambda upload: _upload_order(upload.artifact))
    contents = {artifact.id: content for artifact, content in found.items()}
    return RunReports([_with_recovered(upload, uploads, contents) for upload in uploads], reports)


def is_rerun_of(later: Upload, earlier: Upload) -> bool:
    """Tell whether two artifacts come from the same job, in a later and an earlier attempt."""
    if not (later.attempt and earlier.attempt and later.attempt > earlier.attempt):
        return False
    if later.job and earlier.job:
        # One job can upload several artifacts, such as one for each database.
        return later.job.name == earlier.job.name and _name_words(later) == _name_words(earlier)
    return _name_without_attempt(later) == _name_without_attempt(earlier)


def final_reports(combined: RunReports) -> list[ReportFile]:
    """List a run's reports with each test once for each job, as its last attempt left it."""
    final = []
    for upload in combined.uploads:
        reruns = [other for other in combined.uploads if is_rerun_of(other, upload)]
        ran_again = {case.id for rerun in reruns for case in combined.cases(rerun)}
        # A merged artifact repeats the reports of the jobs that were not re-run.
        fresh_digests = {
            report.digest
            for rerun in reruns
            for report in combined.reports.get(rerun.artifact.id, ())
        }
        carried_over = {digest for rerun in reruns for digest in rerun.digests} - fresh_digests
        flakes = Counter[str]()
        for other in combined.uploads:
            if is_rerun_of(upload, other):
                flakes |= Counter(other.recovered + other.retried)
        flakes -= Counter(upload.retried)
        for report in combined.reports.get(upload.artifact.id, ()):
            replaced = () if report.digest in carried_over else ran_again
            cases = [case for case in report.cases if not (replaced and case.id in replaced)]
            final.append(replace(report, cases=tuple(_mark_flakes(cases, flakes))))
    return final


def _mark_flakes(cases: Sequence[CaseResult], flakes: Counter[str]) -> Iterator[CaseResult]:
    """Turn one pass into a flake for each count in `flakes`, which is used up."""
    for case in cases:
        if flakes and case.result == "passed" and flakes[case.id]:
            flakes[case.id] -= 1
            yield replace(case, result="flaky")
        else:
            yield case


def measure(combined: RunReports, upload: Upload) -> Measurements:
    """Collect what the history keeps of an artifact. A job that was re-run counts as one run."""
    cases = [(case.id, case) for case in combined.cases(upload)]
    is_rerun = any(other.reports and is_rerun_of(upload, other) for other in combined.uploads)
    counted = [] if is_rerun else cases
    return Measurements(
        upload.artifact.id,
        upload.job.name if upload.job else re.sub(r"\w*\d{4}\w*", "", upload.artifact.name),
        dict(cases),
        {test: case.seconds for test, case in cases if case.result == "passed"},
        [test for test, case in counted if case.result != "skipped"],
        [test for test, case in counted if case.result == "skipped"],
    )


def _to_upload(
    run: Run, artifact: Artifact, found: FoundReports, others: Sequence[Upload]
) -> tuple[Upload, list[ReportFile]]:
    """Describe an artifact, and list its reports that are not copies of the other uploads'."""
    has_failures = any(case.result == "failed" for case in found.cases)
    upload = Upload(
        artifact,
        infer_attempt(artifact, run),
        infer_job(artifact, run, has_failures=has_failures),
        tuple(report.digest for report in found.reports),
        problem=" ".join(found.notes),
    )
    possible_originals = (other for other in others if not _are_separate_executions(upload, other))
    known_digests = {digest for other in possible_originals for digest in other.digests}
    reports = [report for report in found.reports if report.digest not in known_digests]
    cases = [case for report in reports for case in report.cases]
    return replace(
        upload,
        reports=len(reports),
        hides_retries=not all(report.shows_retries for report in reports),
        failed=tuple(case.id for case in cases if case.result == "failed"),
        retried=tuple(case.id for case in cases if case.result == "flaky"),
        tests=_describe_failures(reports),
    ), reports


def _describe_failures(reports: Sequence[ReportFile]) -> tuple[FailedTest, ...]:
    kinds = dict(pair for report in reports for pair in report.error_kinds)
    cases = [case for report in reports for case in report.cases]
    failures = [case for result in ("failed", "flaky") for case in cases if case.result == result]
    return tuple(
        FailedTest(
            case.id,
            case.name,
            kinds.get(case),
            case.file or None,
            case.classname or None,
            from_report=True,
        )
        for case in failures[:MAX_TESTS]
    )


def _are_separate_executions(upload: Upload, other: Upload) -> bool:
    """Tell whether equal reports come from separate executions of one job, and are no copies."""
    if upload.digests != other.digests or _is_merged(upload.artifact):
        return False
    if not (upload.job and other.job):
        return True
    same_matrix = upload.job.name.partition(" (")[0] == other.job.name.partition(" (")[0]
    return same_matrix and upload.job.id != other.job.id


def _with_recovered(
    upload: Upload, uploads: Sequence[Upload], contents: Mapping[int, FoundReports]
) -> Upload:
    """Mark the failed tests that passed in a later attempt. A missing test has not passed."""
    if not upload.failed:
        return upload
    reruns = [
        other for other in uploads if other.artifact.id in contents and is_rerun_of(other, upload)
    ]
    recovered = set(upload.recovered)
    for attempt in {rerun.attempt for rerun in reruns}:
        in_attempt = (contents[rerun.artifact.id] for rerun in reruns if rerun.attempt == attempt)
        cases = [case for content in in_attempt for case in content.cases]
        passed = {case.id for case in cases if case.result in ("passed", "flaky")}
        # One job can run a test in several environments, and it may always fail in one of them.
        recovered |= passed - {case.id for case in cases if case.result == "failed"}
    return replace(upload, recovered=tuple(test for test in upload.failed if test in recovered))


def _upload_order(artifact: Artifact) -> tuple[int, bool, int]:
    return artifact.created_at, _is_merged(artifact), artifact.id


def _is_merged(artifact: Artifact) -> bool:
    return bool(re.search(r"(?i)merge|combine|(?<![a-z])all(?![a-z])", artifact.name))


def _name_without_attempt(upload: Upload) -> str:
    artifact = upload.artifact
    attempt = rf"(?i)attempt[-_ ]?\d+|(?<={artifact.run_id}[-_.]){upload.attempt}(?!\d)"
    return re.sub(attempt, "", artifact.name)


def _name_words(upload: Upload) -> list[str]:
    """List the words of an artifact's name, without the numbers and results that vary."""
    words = re.findall(r"[a-z0-9]+", upload.artifact.name.lower())
    return [word for word in words if not re.search(r"\d|^[a-f]{4,}$|^(success|failure)$", word)]

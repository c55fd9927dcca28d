"""Diagnose a failed job as new, inherited, flaky or caused by the infrastructure."""

import re
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from bot.features.failures import rules
from bot.features.failures.evidence import Evidence, FailedJob, symptoms_of
from bot.features.failures.flakes import failed_gate_jobs
from bot.features.runs.job_names import matrix_stem
from bot.model.excerpt import Excerpt
from bot.model.failure import BaseResult, Diagnosis, Failure, Failures, Flake
from bot.model.job import Job
from bot.model.run import Run

_GATE_JOB_NAME = (
    r"\b(all|alls|gate|required|status|results?|summary|conclusion|success(ful)?|ok|green"
    r"|pass(ed)?|done|completed?|final(ize)?|finish(ed)?)\b"
)
_OTHER_JOBS = (
    r"jobs?|needs|needed|dependenc(?:y|ies)|upstream|checks|tests|builds?|workflows?|results?"
    r"|status|ci|pipeline|matrix|shards?|stages?|something|required|gate"
)
_JOB_RESULT = r"\b(?:fail\w*|cancell?ed|skipped|(?:un)?succe\w+|pass(?:ed)?|green)\b"
_OWN_ERROR = (
    r"\w\.[a-z]+[:(]\d|\d ?%|[a-z](?:Error|Exception)\b"
    r"|(?i:threshold|(?:failed|unable) to (?!succeed|pass|complete)|could(?: not|n't)|not found"
    r"|no such|missing|invalid|denied|not accessible|\b\d+ (?:\w+ )?tests?\b)"
)
_MIN_MATRIX_JOBS = 3


def diagnose(evidence: Evidence) -> Failure:
    """Apply the rules to each failed step. A job is excused only if every step is."""
    failed, job = evidence.failed, evidence.job
    excuses = [rules.excuses_for(evidence, step) for step in failed.steps]
    unexcused = [step for step, found in zip(failed.steps, excuses, strict=True) if not found]
    # This can also be a mistake in the workflow file, so it does not change the diagnosis.
    never_set_up = job.failed_step and job.failed_step.name == "Set up job"
    is_outage = failed.is_outage or rules.never_started(evidence)
    failure = Failure(
        job,
        failed.excerpt,
        evidence.log.missing if evidence.log else "The log did not arrive in time.",
        base=evidence.base,
        is_outage=is_outage or bool(never_set_up and not failed.excerpt.lines),
        is_gate=_looks_like_gate(evidence.run, job, failed.excerpt)
        and job in failed_gate_jobs(evidence.run),
    )
    if unexcused:
        new = [step for step in unexcused if rules.is_new(evidence, step)]
        finding = rules.finding_for(evidence, (new or unexcused)[0])
        return replace(
            failure,
            diagnosis="new" if new else "unknown",
            finding=finding,
            is_outage=failure.is_outage and finding != "recurring_outage",
        )
    found = set[Diagnosis]().union(*excuses)
    kinds = (step.infrastructure_kind for step in failed.steps if step.infrastructure_kind)
    return replace(
        failure,
        # `inherited` wins over the others, because a re-run would not make such a job pass.
        diagnosis=max(found, key=get_args(Diagnosis).index),
        finding="several_causes" if len(found) > 1 else None,
        base=_inherited_result(evidence) if "inherited" in found else evidence.base,
        flakes=_matching_flakes(evidence),
        infrastructure_kind=next(kinds, None),
    )


def is_outage(job: Job, excerpt: Excerpt) -> bool:
    return FailedJob(Run(), job, excerpt).is_outage


def _inherited_result(evidence: Evidence) -> BaseResult:
    """Return the base's failure from which the job inherited its first inherited symptom."""
    source = next(
        source
        for step in evidence.failed.steps
        for symptom in sorted(symptoms_of(step), key=str)
        if not step.infrastructure and (source := rules.inherited_from(evidence, step, symptom))
    )
    return BaseResult(source.run, (source.job,))


def _matching_flakes(evidence: Evidence) -> tuple[Flake, ...]:
    symptoms = evidence.failed.symptoms
    matching = (
        flake
        for flake in evidence.flakes
        if flake.job_id == evidence.job.id or symptoms & symptoms_of(flake)
    )
    return tuple(sorted(matching, key=lambda flake: -flake.ended_at))


def infer_from_matrix(unread: Failure, read: Iterable[Failure]) -> Failure:
    """Diagnose a job with an unread log from matrix jobs that failed at the same step."""

    def failure_location(job: Job) -> object:
        return matrix_stem(job.name), job.failed_step and job.failed_step.name

    matrix_jobs = [
        failure for failure in read if failure_location(failure.job) == failure_location(unread.job)
    ]
    if len(matrix_jobs) < _MIN_MATRIX_JOBS:
        return unread
    outage = all(failure.is_outage for failure in matrix_jobs)
    failed_before = bool(unread.base and unread.base.failed_jobs)
    inherited = failed_before and all(failure.diagnosis == "inherited" for failure in matrix_jobs)
    unrelated = inherited or all(failure.diagnosis == "infrastructure" for failure in matrix_jobs)
    diagnosis = "unknown" if unrelated else unread.diagnosis
    return replace(unread, diagnosis=diagnosis, is_outage=outage, matches_unrelated_legs=unrelated)


def sort_by_urgency(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    order = get_args(Diagnosis).index
    return tuple(
        sorted(
            failures,
            key=lambda failure: (
                failure.is_gate,
                failure.unrelated,
                not failure.excerpt.lines,
                order(failure.diagnosis),
                not failure.excerpt.signature,
                failure.job.completed_at or 0,
                failure.job.name,
            ),
        )
    )


def group_similar_failures(failures: Sequence[Failure]) -> list[list[Failure]]:
    """Group the jobs that have the same diagnosis and the same error."""
    groups: dict[object, list[Failure]] = {}
    for failure in failures:
        step = failure.job.failed_step
        symptom = failure.excerpt.signature or (
            failure.excerpt.reason,
            step and step.name,
            failure.missing_reason,
        )
        groups.setdefault((failure.diagnosis, failure.is_gate, symptom), []).append(failure)
    return list(groups.values())


def has_new_failure(now: Failures, before: Failures) -> bool:
    """Check whether a run has a failure that an earlier failed run certainly did not have."""
    unclear = {failure.job.name for failure in before.jobs if not failure.excerpt.signature}
    return bool(before.signature) and any(
        set(failure.excerpt.signature) - before.signature
        for failure in now.jobs
        if failure.job.name not in unclear and not failure.is_gate
    )


def _looks_like_gate(run: Run, job: Job, excerpt: Excerpt) -> bool:
    """Check whether a job's name and log suggest that it only reports other jobs' results."""
    reason = excerpt.reason or ""
    if excerpt.tests or re.search(_OWN_ERROR, reason):
        return False
    # "Upload failed" is too vague for a signature, but it still says what failed.
    names_a_cause = excerpt.signature or re.search(r"failed\W*$", reason)
    if names_a_cause and not _reports_other_jobs(run, job, reason):
        return False
    return bool(re.search(_GATE_JOB_NAME, _short_name(job)))


def _short_name(job: Job) -> str:
    """Return a job's name in lower-case words, without its caller and its matrix values."""
    return job.name.rpartition(" / ")[2].partition(" (")[0].lower().replace("_", " ")


def _reports_other_jobs(run: Run, job: Job, reason: str) -> bool:
    """Check whether an error states a result, and is about other jobs or about nothing else."""
    names = (re.escape(_short_name(other)) for other in run.failed_jobs if other.id != job.id)
    subject = "|".join((_OTHER_JOBS, *names))
    text = reason.lower().replace("_", " ")
    if re.fullmatch(rf"\W*(?:error\W+)?{_JOB_RESULT}\W*", text):
        return True
    return bool(re.search(rf"(?<!\w)(?:{subject})(?!\w)", text) and re.search(_JOB_RESULT, text))

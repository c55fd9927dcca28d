"""The rules that excuse a failed step, or call it new. Each is a pure function of the evidence.

The worst mistake is to excuse a real failure, so missing evidence never excuses anything.
"""

from bot.features.failures.evidence import Evidence, FailedJob, Symptom, step_labels, symptoms_of
from bot.features.failures.flakes import is_pull_request_check
from bot.model.excerpt import FailedStep, InfrastructureKind
from bot.model.failure import Diagnosis, Finding, Flake

_KINDS_A_CHANGE_CAN_CAUSE = (InfrastructureKind.RUNNER, InfrastructureKind.DISK)


def excuses_for(evidence: Evidence, step: FailedStep) -> set[Diagnosis]:
    """Return the diagnoses that together explain all of a step, or none if anything is left."""
    if never_started(evidence):
        return {"infrastructure"}
    if step.infrastructure:
        return set() if exhausts_its_runner(evidence, step) else {"infrastructure"}
    if depends_on_a_person(evidence, step):
        return set()
    excuses = set[Diagnosis]()
    for symptom in symptoms_of(step):
        if inherited_from(evidence, step, symptom):
            excuses.add("inherited")
        elif is_flaky(evidence, step, symptom):
            excuses.add("flaky")
        else:
            return set()
    # A step without a signature matches no other failure, so only its own later pass excuses it.
    return excuses or ({"flaky"} if evidence.passed_later else set())


def is_external(step: FailedStep) -> bool:
    """Check for an outage that no change can cause, so that no other evidence matters."""
    return step.infrastructure and step.infrastructure_kind not in _KINDS_A_CHANGE_CAN_CAUSE


def never_started(evidence: Evidence) -> bool:
    """Check whether a job failed with no runner, no steps and no explanation from GitHub."""
    job, log = evidence.job, evidence.log
    unexplained = log is not None and not log.excerpt.lines
    return job.conclusion == "failure" and unexplained and not (job.ran or job.steps or job.blocked)


def depends_on_a_person(evidence: Evidence, step: FailedStep) -> bool:
    """Check whether a step is about a pull request's labels, title, description or approvals."""
    if step.tests:
        return False
    return step.checks_pull_request or is_pull_request_check(evidence.run, evidence.job)


def inherited_from(evidence: Evidence, step: FailedStep, symptom: Symptom) -> FailedJob | None:
    """Find the failure on the base that has a symptom too, and is at least as bad."""
    if evidence.base_is_assumed or _has_extra_namesake(evidence):
        return None
    # A known flake may have hit the base by chance, which does not explain repeats here.
    if flakes_with(evidence, step, symptom) and not is_flaky(evidence, step, symptom):
        return None
    source = None
    # The oldest match is the source, since a merge queue entry passes on what it inherited.
    for base in evidence.base_failures:
        # The branch's previous run was excused as a flake, so nobody has been told of this yet.
        if _is_own_branch(evidence, base) and flakes_with(evidence, step, symptom):
            continue
        if symptom not in _comparable_symptoms(evidence, step, base):
            continue
        if _is_worse(step, base):
            break
        source = base
    return source


def flakes_with(evidence: Evidence, step: FailedStep, symptom: Symptom) -> list[Flake]:
    return [
        flake
        for flake in evidence.flakes
        if symptom in symptoms_of(flake) and not _is_in_another_step(evidence, step, flake)
    ]


def is_flaky(evidence: Evidence, step: FailedStep, symptom: Symptom) -> bool:
    if evidence.passed_later:
        return True
    return bool(flakes_with(evidence, step, symptom)) and not _keeps_failing(evidence, symptom)


def exhausts_its_runner(evidence: Evidence, step: FailedStep) -> bool:
    """Check whether a lost runner or a full disk recurs on this change while the base passes."""
    kind = step.infrastructure_kind
    if not kind or is_external(step) or evidence.passed_later:
        return False
    # A branch's own earlier runs are the recurrence, so they cannot also be its excuse.
    base_has_it = any(
        _has_outage(base, kind) and not _is_own_branch(evidence, base)
        for base in evidence.base_failures
    )
    recurs = any(_has_outage(other, kind) for other in evidence.adjacent_failures)
    return recurs and evidence.base is not None and not base_has_it


def is_new(evidence: Evidence, step: FailedStep) -> bool:
    """Check whether a step that has no excuse certainly does not fail like this on the base."""
    if not evidence.base:
        return False
    kind = step.infrastructure_kind
    if kind and any(_has_outage(base, kind) for base in evidence.base_failures):
        return False
    if not evidence.base.failed_jobs:
        return True
    read = {base.job.id for base in evidence.base_failures if base.excerpt.signature}
    if any(job.id not in read for job in evidence.base.failed_jobs) or not step.signature:
        return False
    on_base = (_comparable_symptoms(evidence, step, base) for base in evidence.base_failures)
    return (
        bool(symptoms_of(step).difference(*on_base))
        or _is_worse_than_base(evidence, step)
        or _has_extra_namesake(evidence)
    )


def finding_for(evidence: Evidence, step: FailedStep) -> Finding | None:
    """Say why a step has no excuse, where a reader might expect one."""
    symptoms = symptoms_of(step)
    if exhausts_its_runner(evidence, step):
        return "recurring_outage"
    if depends_on_a_person(evidence, step):
        return "pull_request_check"
    if symptoms and all(flakes_with(evidence, step, symptom) for symptom in symptoms):
        return "recurring_flake"
    if not symptoms or not evidence.failed.symptoms & _base_symptoms(evidence):
        return None
    if evidence.base_is_assumed:
        return "assumed_base"
    return "worse_than_base" if _is_worse_than_base(evidence, step) else "more_than_base"


def _is_own_branch(evidence: Evidence, base: FailedJob) -> bool:
    return base.run.series == evidence.run.series and not base.run.queued_pr


def _comparable_symptoms(evidence: Evidence, step: FailedStep, base: FailedJob) -> set[Symptom]:
    """List the symptoms that a step can share with a failed job of the base.

    Two steps can run namesakes in different working directories, which a log does not show.
    So if the base has this step too, only its failure in that step counts.
    """
    label = evidence.failed.label_of(step)
    if label not in step_labels(base.job).values():
        return base.symptoms
    same_step = (other for other in base.steps if base.label_of(other) in (label, None))
    return {symptom for other in same_step for symptom in symptoms_of(other)}


def _is_in_another_step(evidence: Evidence, step: FailedStep, flake: Flake) -> bool:
    """Check whether a flake happened in a different step of this job, which may run a namesake."""
    label = evidence.failed.label_of(step)
    if not label or label[0] in flake.step_names:
        return False
    # A step that this job lacks may be this one under an earlier name, or another shard's.
    return any(other.name in flake.step_names for other in evidence.job.steps)


def _keeps_failing(evidence: Evidence, symptom: Symptom) -> bool:
    """Check whether a symptom repeats. A failure whose log was not read may be a repeat."""
    return any(
        symptom in other.symptoms or not (other.excerpt.lines or other.is_outage)
        for other in evidence.adjacent_failures
    )


def _has_extra_namesake(evidence: Evidence) -> bool:
    """Check whether more jobs of this name fail than on the base. They cannot be told apart."""
    count = sum(job.name == evidence.job.name for job in evidence.run.failed_jobs)
    return count > max(1, len(evidence.base.failed_jobs) if evidence.base else 0)


def _is_worse(step: FailedStep, base: FailedJob) -> bool:
    before = {value.name: value for other in base.steps for value in other.measurements}
    return any(
        value.is_worse_than(before[value.name])
        for value in step.measurements
        if value.name in before
    )


def _is_worse_than_base(evidence: Evidence, step: FailedStep) -> bool:
    return any(_is_worse(step, base) for base in evidence.base_failures)


def _base_symptoms(evidence: Evidence) -> set[Symptom]:
    return {symptom for base in evidence.base_failures for symptom in base.symptoms}


def _has_outage(failed: FailedJob, kind: InfrastructureKind) -> bool:
    return any(step.infrastructure_kind is kind for step in failed.steps)

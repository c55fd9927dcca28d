"""The rules that choose artifacts, find their jobs and detect slower tests."""

import random
from array import array

import pytest

from bot.features.test_reports.artifact_names import ReportNames, suggests_reports
from bot.features.test_reports.failure_stats import FailureStats
from bot.features.test_reports.origin import infer_attempt, infer_job
from bot.features.test_reports.period_stats import CaseHistory
from bot.features.test_reports.runner_hints import recognize_runner
from bot.features.trends.test_shifts import find_slower_tests
from bot.model.artifacts import Artifact, NameRecord, TimeSample
from bot.model.job import Job
from bot.model.run import Run
from bot.model.test_results import CaseResult


def make_job(name, start=0, attempt=1):
    return Job(1, name, attempt, "completed", "success", start, start, start + 100, 0, ran=True)


def test_names_that_suggest_reports():
    wanted = "junit-3.12", "TestResults", "pytest_ubuntu", "surefire-reports", "junit-and-coverage"
    others = "dist", "coverage-report", "test-screenshots", "latest-build", "attestations"

    assert [name for name in wanted + others if suggests_reports(name)] == list(wanted)


def test_one_failed_run_without_a_report_does_not_rule_a_name_out():
    names = ReportNames(())
    names.remember(NameRecord("results-20001", had_reports=False, run_passed=False), 1)
    assert names.wants("results-20002", 1)

    names.remember(NameRecord("results-20002", had_reports=False, run_passed=True), 1)
    assert not names.wants("results-20003", 1)


@pytest.mark.parametrize(
    ("artifact", "jobs", "expected"),
    [
        ("junit-3.12", ["test (3.11)", "test (3.12)"], "test (3.12)"),
        ("junit-1-of-2", ["e2e (1, 2)", "e2e (2, 2)"], "e2e (1, 2)"),
        ("test-results", ["lint", "test"], "test"),
        ("test-results", ["test (a)", "test (b)"], None),
    ],
)
def test_the_job_is_inferred_from_the_name_or_left_unknown(artifact, jobs, expected):
    run = Run(jobs=(*map(make_job, jobs), make_job(artifact, start=500)))

    found = infer_job(Artifact(1, artifact, 1, 90), run, has_failures=False)

    assert (found and found.name) == expected


def test_the_attempt_is_inferred_from_the_time_or_left_unknown():
    jobs = tuple(make_job("test", 1000 * attempt, attempt) for attempt in (1, 2, 3))
    artifacts = [Artifact(1, "junit", 1, at) for at in (1090, 2090, 3090)]

    def attempts(run):
        return [infer_attempt(artifact, run) for artifact in artifacts]

    assert attempts(Run(attempt=3, started_at=3000, jobs=jobs)) == [1, 2, 3]
    assert attempts(Run(attempt=3, started_at=3000)) == [None, None, 3]


@pytest.mark.parametrize(
    ("log", "runner"),
    [
        ("##[group]Run pip install pytest\n##[group]Run go test ./...", "go test"),
        ("Test Suites: 4 passed, 4 total", "Jest"),
        ("[INFO] --- surefire:3.2.5:test (default-test) @ app ---", "Maven"),
        ("##[group]Run make", None),
    ],
)
def test_the_runner_is_recognized_by_its_command_or_output(log, runner):
    hint = recognize_runner(log)

    assert (hint and hint.runner) == runner


def test_among_many_noisy_tests_only_the_real_slowdown_is_reported():
    rng, indexes = random.Random(1), array("I", range(300))
    samples = []
    for run_id in range(42):
        times = [round(10_000 * rng.lognormvariate(0, 0.25)) for _ in indexes]
        times[7] *= 2 if run_id >= 20 else 1
        samples.append(TimeSample(run_id, run_id, 1, "test", indexes, times))
    tests = [
        CaseHistory(index, CaseResult(f"t{index}", "passed"), 5, 42, FailureStats())
        for index in indexes
    ]

    (shift,) = find_slower_tests(tests, samples)

    assert shift.id == "t7"
    assert abs(shift.run_id - 20) <= 2

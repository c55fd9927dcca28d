"""Cases about test reports as evidence."""

from aiohttp import web

from tests.fakes.github_artifacts import junit
from tests.fakes.github_logs import pytest_output
from tests.features.failures.cases.table import case

STEP = "Run the tests"
QUIET = "The results are in junit.xml."
TASK = "error: the task `verify` ended with status 2"
SYNC = "tests.test_app::test_sync"
TIMEOUT = pytest_output("test_sync", error="TimeoutError: no answer")


def upload(world, run, result="passed", name="test_sync", job="test", **others):
    # Reports with the same content would be taken for copies.
    report = junit({name: (len(run.jobs) + run.id % 1000, result), **others})
    world.github.artifacts.add(run, "junit", report, job=job)
    return run


def run_with(world, result="passed", name="test_sync", log=QUIET, others=None, **more):
    fails = result in ("failed", "timed out", "crashed")
    run = world.run({"test": {STEP: log} if fails else None}, **more)
    return upload(world, run, result, name, **others or {})


def read_history(world):
    world.laptime.data(f"tests {world.repo.name}")


def diagnosis(world, run):
    read_history(world)
    return world.diagnosis(run)


@case(([SYNC], ["@acme/sync"]), twin=(["tests/test_app.py::test_login"], ["@acme/sync"]))
def the_report_names_the_test_only_where_the_log_does_not(world, twin):
    owners = "* @acme/all\n/tests/test_app.py @acme/sync"
    files = {".github/CODEOWNERS": owners, "tests/test_app.py": ""}
    world.github.files.put(world.repo, files)
    run = run_with(world, "failed", log=pytest_output("test_login") if twin else QUIET)
    read_history(world)
    failure = world.failure(run)
    return failure["tests"], failure["owners"]


@case(([SYNC], True), twin=([], False))
def artifacts_are_listed_only_if_a_report_is_likely(world, twin):
    run = run_with(world, "failed")
    steps = run.jobs[0]["steps"]
    name = "Upload the binaries" if twin else "Upload test results"
    steps.append(steps[0] | {"name": name, "number": 9, "conclusion": "success"})
    tests = world.failure(run)["tests"]
    return tests, any(f"{run.id}/artifacts" in str(request) for request in world.github.log)


@case("new", twin="inherited")
def the_reports_name_different_tests_behind_one_log(world, twin):
    run_with(world, "failed", log=TASK)
    return diagnosis(world, run_with(world, "failed", "test_sync" if twin else "b", TASK, pr=7))


@case("new", twin="inherited")
def the_reports_show_different_errors(world, twin):
    run_with(world, "timed out")
    return diagnosis(world, run_with(world, "timed out" if twin else "crashed", pr=7))


@case("unknown", twin="inherited")
def neither_the_log_nor_the_report_gives_the_error(world, twin):
    result = "timed out" if twin else "failed"
    run_with(world, result)
    return diagnosis(world, run_with(world, result, pr=7))


@case("unknown", twin="inherited")
def the_base_has_no_report_to_compare_with(world, twin):
    base = run_with(world, "failed", log=TASK)
    if not twin:
        world.github.artifacts.delete_all(base)
    return diagnosis(world, run_with(world, "failed", log=TASK, pr=7))


@case("unknown", twin="inherited")
def one_of_the_reports_is_cut_off(world, twin):
    run_with(world, "timed out")
    run = run_with(world, "timed out", pr=7)
    other = junit({"test_other": 1})
    world.github.artifacts.add(run, "junit-b", other if twin else other[:-30], job="test")
    return diagnosis(world, run)


@case("new", twin="flaky")
def a_test_was_retried_after_another_error(world, twin):
    run_with(world, "retried after a timeout")
    return diagnosis(world, run_with(world, "timed out" if twin else "crashed", pr=7))


@case("new", twin="flaky")
def a_retry_in_a_report_excuses_the_test_that_a_log_names(world, twin):
    run_with(world, "retried after a timeout", "test_sync" if twin else "sync")
    return diagnosis(world, run_with(world, "timed out", log=TIMEOUT, pr=7))


@case("new", twin="flaky")
def a_retried_test_does_not_excuse_another(world, twin):
    run_with(world, "retried after a timeout")
    others = {"test_b": "retried after a timeout" if twin else "crashed"}
    return diagnosis(world, run_with(world, "timed out", others=others, pr=7))


@case("new", twin="flaky")
def the_only_retry_is_in_the_report_of_a_fork(world, twin):
    run_with(world)
    run_with(world, "retried after a timeout", pr=6, fork=not twin)
    return diagnosis(world, run_with(world, "timed out", pr=7))


@case("new", twin="flaky")
def a_reported_failure_passed_in_a_later_attempt(world, twin):
    run_with(world)
    earlier = run_with(world, "timed out", pr=6)
    world.rerun(earlier, {"test": {STEP: QUIET}})
    upload(world, earlier, "passed" if twin else "timed out", test_b="crashed")
    return diagnosis(world, run_with(world, "timed out", pr=7))


@case("new", twin="flaky")
def a_retried_test_also_failed_in_an_attempt_that_left_no_report(world, twin):
    run_with(world, "retried after a timeout")
    run = world.run({"test": {STEP: QUIET}}, pr=7)
    if not twin:
        world.rerun(run, {"test": {STEP: QUIET}})
    return diagnosis(world, upload(world, run, "timed out"))


@case(["ann"], twin=["bob"])
def the_reports_show_when_a_test_began_to_fail(world, twin):
    run_with(world)
    run_with(world, "timed out", "test_b" if twin else "test_sync", actor="ann")
    run = run_with(world, "timed out", actor="bob")
    read_history(world)
    return world.failure(run)["suspects"]


@case(("new", []), twin=("new", [SYNC]))
def a_report_that_cannot_be_downloaded_spoils_no_verdict(world, twin):
    async def refuse(request):
        return web.Response(status=403)

    run_with(world)
    read_history(world)
    run = world.run({"test": {STEP: QUIET}}, pr=7)
    world.github.artifacts.add(run, "junit", junit({"test_sync": "failed"}) if twin else refuse)
    failure = world.failure(run)
    return failure["diagnosis"], failure["tests"]

"""Cases about a failed job's diagnosis."""

from tests.fakes.github_logs import as_log, pytest_output
from tests.fakes.github_world import job
from tests.features.failures.cases.table import case
from tests.logs.builders import stamped

REFRESH, LOGIN = pytest_output("test_refresh"), pytest_output("test_login")
TIMEOUT = pytest_output("test_sync", error="TimeoutError: no answer")
LINT = "src/app.py:3:1: F401 `os` imported but unused\nFound 1 error."
NETWORK = "fatal: unable to access 'x.git': Could not resolve host: github.com"
DISK_FULL = "OSError: [Errno 28] No space left on device"
SHUTDOWN = "##[error]The runner has received a shutdown signal. This can happen when it is stopped."
NO_LABEL = "##[error]Label error. Requires exactly 1 of: bug, feature. Found: none"
NEVER_STARTED = job("test", 3, "failure", steps={}, raw={"runner_id": None, "runner_name": None})


def flake(world, logs, **more):
    passes = dict.fromkeys(logs) if isinstance(logs, dict) else None
    return world.rerun(world.run(logs, **more), passes)


def fail_in_step(world, index, **more):
    """Add a run in which the same test fails in only one of two steps."""
    run = world.run({"test": dict.fromkeys(("Test api", "Test web"), LOGIN)}, **more)
    row = run.jobs[0]
    row["steps"][1 - index]["conclusion"] = "skipped" if index == 0 else "success"
    world.github.logs.set(run, "test", as_log(row | {"steps": [row["steps"][index]]}, LOGIN))
    return run


@case(("new", True), twin=("inherited", False))
def a_test_fails_after_an_inherited_step(world, twin):
    world.run({"test": {"Run ruff check": LINT}})
    steps = {"Run ruff check": LINT} | ({} if twin else {"Run pytest": LOGIN})
    failure = world.failure(world.run({"test": steps}, pr=7))
    return failure["diagnosis"], "test_login" in "".join(failure["lines"])


@case("new", twin="infrastructure")
def a_test_fails_after_an_outage(world, twin):
    world.run()
    steps = {"Run git fetch": NETWORK, "Run make check": NETWORK if twin else LOGIN}
    return world.diagnosis(world.run({"test": steps}, pr=7))


@case("new", twin="inherited")
def one_step_is_an_outage_and_the_other_is_not_on_the_base(world, twin):
    world.run(LOGIN if twin else REFRESH)
    steps = {"Run git fetch": NETWORK, "Run pytest": LOGIN}
    return world.diagnosis(world.run({"test": steps}, pr=7))


@case("new", twin="infrastructure")
def a_docker_pull_is_retried_and_the_image_does_not_exist(world, twin):
    world.run()
    timeout = (
        'Error response from daemon: Get "https://ghcr.io/v2/": net/http: TLS handshake timeout'
    )
    last = timeout if twin else "Error response from daemon: manifest unknown"
    steps = {"Run docker pull ghcr.io/acme/db:9": f"{timeout}\nRetrying in 5 seconds\n{last}"}
    return world.diagnosis(world.run({"test": steps}, pr=7))


@case("new", twin="inherited")
def a_go_test_has_a_namesake_in_another_package(world, twin):
    def output(package):
        failed = f"=== FAIL: internal/{package} TestConfig (0.00s)\n    config_test.go:9: bad port"
        return f"=== Failed\n{failed}\n\nDONE 40 tests, 1 failure in 2.1s"

    world.run(output("client"))
    return world.diagnosis(world.run(output("client" if twin else "server"), pr=7))


@case("new", twin="inherited")
def a_jest_test_has_a_namesake_in_another_workspace(world, twin):
    def output(package):
        return (
            f"> @acme/{package}@1.0.0 test\n> jest\n\nFAIL src/config.test.ts\n"
            "  ● config › loads\n\n    expect(received).toBe(expected)\n\n"
            "Tests:       1 failed, 9 passed, 10 total"
        )

    world.run(output("web"))
    return world.diagnosis(world.run(output("web" if twin else "api"), pr=7))


@case("new", twin="inherited")
def a_test_fails_with_another_error_than_on_the_base(world, twin):
    world.run(TIMEOUT)
    here = TIMEOUT if twin else pytest_output("test_sync", error="NameError: name 'x'")
    return world.diagnosis(world.run(here, pr=7))


@case(("unknown", []), twin=("flaky", ["check"]))
def a_label_check_passed_after_a_label_was_added(world, twin):
    logs = {"check": LOGIN if twin else NO_LABEL}
    flake(world, logs, pr=6)
    return world.diagnosis(world.run(logs, pr=7)), world.flaky_jobs()


@case(("unknown", []), twin=("flaky", ["smoke"]))
def a_title_check_is_recognised_by_its_name_alone(world, twin):
    logs = {"smoke" if twin else "PR title": "##[error]Expected a ticket such as ABC-1"}
    flake(world, logs, pr=6)
    return world.diagnosis(world.run(logs, pr=7)), world.flaky_jobs()


@case("new", twin="flaky")
def a_flaky_test_fails_with_another_kind_of_error(world, twin):
    flake(world, TIMEOUT)
    here = TIMEOUT if twin else pytest_output("test_sync", error="NameError: name 'x'")
    return world.diagnosis(world.run(here, pr=7))


@case("new", twin="flaky")
def a_flaky_test_fails_in_every_attempt(world, twin):
    flake(world, TIMEOUT)
    run = world.rerun(world.run(TIMEOUT, pr=7), TIMEOUT)
    world.rerun(run, None if twin else TIMEOUT)
    return world.laptime.data(f"why {run.link}/attempts/2")["failures"][0]["diagnosis"]


@case("new", twin="flaky")
def a_flaky_test_fails_on_two_pushes_of_a_pull_request(world, twin):
    flake(world, TIMEOUT)
    world.run(TIMEOUT, pr=8 if twin else 7)
    return world.diagnosis(world.run(TIMEOUT, pr=7))


@case("unknown", twin="flaky")
def a_flaky_test_breaks_for_good_on_main(world, twin):
    flake(world, TIMEOUT)
    world.run(None if twin else TIMEOUT)
    return world.diagnosis(world.run(TIMEOUT))


@case("unknown", twin="inherited")
def the_only_red_run_of_main_is_an_old_manual_one(world, twin):
    world.run(REFRESH, event="workflow_dispatch", days_ago=2 if twin else 60)
    return world.diagnosis(world.run(REFRESH, pr=7))


@case("new", twin="inherited")
def a_nightly_is_red_on_a_commit_whose_push_run_passed(world, twin):
    world.run({}, job("test", conclusion="skipped" if twin else "success"), sha="a" * 40)
    world.run(REFRESH, event="schedule", sha="a" * 40)
    return world.diagnosis(world.run(REFRESH, pr=7))


@case("unknown", twin="inherited")
def a_nightly_is_red_on_an_earlier_commit(world, twin):
    world.run(REFRESH, event="schedule", sha="a" * 40)
    world.run(workflow="Docs", sha=("a" if twin else "b") * 40)
    return world.diagnosis(world.run(REFRESH, pr=7))


@case("inherited", twin="new")
def green_nightlies_follow_a_red_push_run(world, twin):
    world.run(None if twin else REFRESH, sha="a" * 40)
    for _ in range(7):
        world.run(event="schedule", sha="a" * 40)
    return world.diagnosis(world.run(REFRESH, pr=7))


@case("new", twin="inherited")
def a_fork_targets_a_green_branch_while_main_is_red(world, twin):
    world.run(branch="stable")
    world.run(REFRESH)
    return world.diagnosis(world.run(REFRESH, pr=7, fork=True, base="main" if twin else "stable"))


@case("unknown", twin="inherited")
def the_target_of_a_fork_cannot_be_found(world, twin):
    world.run(branch="stable")
    world.run(REFRESH)
    run = world.run(REFRESH, pr=7, fork=True)
    if not twin:
        world.repo.pulls.clear()
    return world.diagnosis(run)


@case("new", twin="infrastructure")
def the_runner_is_shut_down_in_every_attempt(world, twin):
    world.run()
    run = world.run(SHUTDOWN, pr=7)
    for _ in range(0 if twin else 4):
        world.rerun(run, SHUTDOWN)
    return world.diagnosis(run)


@case("new", twin="infrastructure")
def the_disk_fills_on_two_pushes_in_a_row(world, twin):
    world.run()
    world.run(None if twin else DISK_FULL, pr=7)
    return world.diagnosis(world.run(DISK_FULL, pr=7))


@case("new", twin="inherited")
def a_size_budget_is_exceeded_by_more_than_on_the_base(world, twin):
    world.run("Error: bundle size budget exceeded by 201 bytes")
    excess = 201 if twin else 950
    return world.diagnosis(world.run(f"Error: bundle size budget exceeded by {excess} bytes", pr=7))


def fails_to_set_up(world):
    world.run()
    return world.run({}, job("test", 9, "failure", steps={"Set up job": 9}), pr=7)


def set_up_error(action_is_missing):
    missing = "Unable to resolve action `acme/nope@v1`, repository not found"
    cause = missing if action_is_missing else "Service Unavailable"
    return f"Failed to resolve action download info. Error: {cause}"


@case("infrastructure", twin="new")
def the_log_shows_that_github_could_not_set_up_the_job(world, twin):
    run = fails_to_set_up(world)
    log = f"Getting action download info\n##[error]{set_up_error(twin)}"
    world.github.logs.set(run, "test", stamped(log).encode())
    return world.diagnosis(run)


@case("infrastructure", twin="new")
def an_annotation_shows_that_github_could_not_set_up_the_job(world, twin):
    return world.diagnosis(world.annotate(fails_to_set_up(world), set_up_error(twin)))


@case(("infrastructure", True), twin=("new", False))
def github_refuses_to_start_a_job_over_billing(world, twin):
    billing = (
        "The job was not started because recent account payments have failed or your spending "
        "limit needs to be increased."
    )
    protected = 'Branch "fix-7" is not allowed to deploy to production due to protection rules.'
    world.run()
    world.annotate(world.run({}, NEVER_STARTED, pr=6), billing)
    run = world.annotate(world.run({}, NEVER_STARTED, pr=7), protected if twin else billing)
    failure = world.failure(run)
    return failure["diagnosis"], "billing" in failure["evidence"]


@case("infrastructure", twin="new")
def a_job_has_no_runner_steps_log_or_annotation(world, twin):
    world.run()
    return world.diagnosis(
        world.run({}, job("test", 3, "failure") if twin else NEVER_STARTED, pr=7)
    )


@case("infrastructure", twin="new")
def the_codeql_upload_finds_no_server(world, twin):
    world.run()
    error = (
        "Invalid SARIF file"
        if twin
        else "No server is currently available to service your request."
    )
    steps = {"Run github/codeql-action/analyze@v3": f"Uploading results\n##[error]{error}"}
    return world.diagnosis(world.run({"test": steps}, pr=7))


@case("inherited", twin="new")
def the_failing_test_of_main_runs_in_another_shard(world, twin):
    first, second = ("test (20)", "test (22)") if twin else ("test (1)", "test (2)")
    world.run({first: REFRESH, second: None})
    return world.diagnosis(world.run({first: None, second: REFRESH}, pr=7))


@case("inherited", twin="new")
def a_queue_entry_fails_because_of_the_entry_ahead(world, twin):
    main = world.run()
    other = world.enqueue(6, main, REFRESH)
    return world.diagnosis(world.enqueue(7, main if twin else other, REFRESH))


@case(("flaky", ["test"]), twin=("new", []))
def a_pull_request_fails_in_the_queue_and_then_passes_there(world, twin):
    main = world.run()
    world.run(pr=6)
    world.enqueue(6, main, TIMEOUT)
    if twin:
        world.run(pr=6)
    world.enqueue(6, world.run())
    return world.diagnosis(world.run(TIMEOUT, pr=7)), world.flaky_jobs()


@case([], twin=["test"])
def a_queue_entry_passes_once_the_entry_ahead_is_removed(world, twin):
    main = world.run()
    world.enqueue(7, world.enqueue(6, main, None if twin else REFRESH), REFRESH)
    world.enqueue(7, main)
    return world.flaky_jobs()


@case([], twin=["test"])
def a_queue_entry_was_built_on_a_commit_that_skipped_the_job(world, twin):
    main = world.run({}, job("test", conclusion="success" if twin else "skipped"))
    world.enqueue(7, main, REFRESH)
    world.enqueue(7, world.run())
    return world.flaky_jobs()


@case([], twin=["test (1)"])
def a_failing_test_moves_to_another_shard_between_queue_entries(world, twin):
    world.enqueue(7, world.run(), {"test (1)": REFRESH, "test (2)": None})
    world.enqueue(7, world.run(), {"test (1)": None, "test (2)": None if twin else REFRESH})
    return world.flaky_jobs()


@case(True, twin=False)
def a_queue_entry_inherits_from_main_through_the_entry_ahead(world, twin):
    main = world.run(None if twin else REFRESH)
    entry = world.enqueue(7, world.enqueue(6, main, REFRESH), REFRESH)
    return "the same way on main" in world.failure(entry)["evidence"]


@case("unknown", twin="inherited")
def a_flaky_test_keeps_failing_here_and_has_also_just_failed_on_main(world, twin):
    flake(world, TIMEOUT)
    world.diagnosis(world.run(TIMEOUT, pr=8 if twin else 7))
    world.run(TIMEOUT)
    return world.diagnosis(world.run(TIMEOUT, pr=7))


@case("unknown", twin="infrastructure")
def main_loses_its_runner_on_every_push(world, twin):
    world.run()
    world.run(None if twin else SHUTDOWN)
    return world.diagnosis(world.run(SHUTDOWN))


@case("new", twin="inherited")
def two_steps_run_namesakes_in_different_directories(world, twin):
    fail_in_step(world, 1)
    return world.diagnosis(fail_in_step(world, 1 if twin else 0, pr=7))


@case("new", twin="inherited")
def a_mocha_test_has_a_namesake_in_another_file(world, twin):
    report = (
        "1 failing\n\n1) config\n     loads:\n   Error: no\n    at Context.<anonymous> ({}:1:2)"
    )
    world.run(report.format("api/test/config.js"))
    path = "api/test/config.js" if twin else "web/test/config.js"
    return world.diagnosis(world.run(report.format(path), pr=7))


@case("new", twin="inherited")
def a_namesake_failed_in_the_job_of_another_package_and_cancelled_this_one(world, twin):
    first, second = ("test (3.11)", "test (3.12)") if twin else ("test (api)", "test (web)")
    world.run({first: None, second: None})
    world.run({first: LOGIN}, job(second, 30, "cancelled"))
    return world.diagnosis(world.run({second: LOGIN}, pr=7))


def compare_figures(world, message, on_base, here):
    world.run(message.format(on_base))
    return world.diagnosis(world.run(message.format(here), pr=7))


@case("new", twin="inherited")
def an_error_counts_more_of_something_than_on_the_base(world, twin):
    return compare_figures(world, "Error: {} translations missing", 3, 3 if twin else 30)


@case("new", twin="inherited")
def an_error_reports_a_larger_size_than_on_the_base(world, twin):
    return compare_figures(world, "Error: the image is {} MB, want 50 MB", 60, 55 if twin else 90)


@case("inherited", twin="new")
def a_type_checker_examines_one_more_file_and_finds_the_same_error(world, twin):
    counts = (
        "Found {} errors in 1 file (checked 9" if twin else "Found 2 errors in 1 file (checked {}"
    )
    message = f"app.py:3: error: Missing return statement  [return]\n{counts} source files)"
    return compare_figures(world, message, 120, 121)


@case("infrastructure", twin="new")
def an_annotation_reports_an_internal_error_of_github(world, twin):
    text = "Unexpected value 'uses'" if twin else "Internal server error. Correlation ID: 4f1c-90ab"
    return world.diagnosis(world.annotate(fails_to_set_up(world), text))

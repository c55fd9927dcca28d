"""Cases about failures that resemble a flake, a gate or an outage."""

from tests.fakes.github_world import job
from tests.features.failures.cases.diagnoses import NEVER_STARTED, REFRESH, fail_in_step, flake
from tests.features.failures.cases.table import case

CURL_503 = "curl: (22) The requested URL returned error: 503"
NODE_SPEC = (
    "✖ loads (1.2ms)\nℹ tests 3\nℹ fail 1\n\n✖ failing tests:\n\n"
    "test at {}/config.test.js:3:1\n✖ loads (1.2ms)\n  AssertionError [ERR_ASSERTION]: 1 == 2"
)
NODE_TAP = "not ok 1 - loads\n  ---\n  location: '/home/runner/work/w/w/{}/config.js:3:1'\n  ...\n"


@case(["new", "new"], twin=["flaky", "flaky"])
def a_namesake_flaked_in_another_step(world, twin):
    world.rerun(fail_in_step(world, 1))
    # The second diagnosis finds the flake in the store.
    return [world.diagnosis(fail_in_step(world, 1 if twin else 0, pr=number)) for number in (7, 8)]


@case("new", twin="flaky")
def a_node_test_has_a_namesake_that_flaked(world, twin):
    flake(world, NODE_SPEC.format("api"))
    return world.diagnosis(world.run(NODE_SPEC.format("api" if twin else "web"), pr=7))


@case("new", twin="inherited")
def a_node_test_fails_beside_its_inherited_namesake(world, twin):
    api, web = NODE_TAP.format("api"), NODE_TAP.format("web")
    world.run(api + web if twin else api)
    return world.diagnosis(world.run(api + web, pr=7))


@case([False] * 4, twin=[True] * 4)
def a_short_job_with_the_name_of_a_gate_has_an_error_of_its_own(world, twin):
    def is_gate(message):
        run = world.run(REFRESH, job("results", 4, "failure", created=61, start=63), pr=7)
        world.github.logs.set(run, "results", f"##[error]{message}")
        failures = world.laptime.data(f"why {run.link}")["failures"]
        return any(failure["gate"] for failure in failures)

    own = (
        "No tests were found",
        "Failed to publish results",
        "Upload failed",
        "3 tests failed",
    )
    gates = ("Some tests failed", "Job test: failure", "test did not succeed", "CI failed")
    return [is_gate(message) for message in (gates if twin else own)]


@case(["infrastructure"] * 3, twin=["new"] * 3)
def curl_gets_a_server_error_while_it_downloads(world, twin):
    downloads = (
        "curl -sSf https://tools.example.org/get | sh",
        "curl -fsSLO https://tools.example.org/linter",
        "./ci/install-linter.sh",
    )
    probes = (
        "curl -sSf https://shop.example.org/",
        "curl -fo page.html http://localhost:8080/",
        "./ci/check-deployment.sh",
    )
    world.run()
    steps = ({f"Run {command}": CURL_503} for command in (probes if twin else downloads))
    return [world.diagnosis(world.run({"test": step}, pr=7)) for step in steps]


@case("infrastructure", twin="new")
def the_download_of_an_action_times_out(world, twin):
    timeout = "The request was canceled due to the configured HttpClient.Timeout of 100 seconds."
    error = "Response status code does not indicate success: 404 (Not Found)." if twin else timeout
    world.run()
    output = f"Download action repository 'acme/setup@v1'\n##[error]{error}"
    run = world.run({}, job("test", 9, "failure", steps={"Set up job": 9}), pr=7)
    world.github.logs.set(run, "test", output)
    return world.diagnosis(run)


@case("infrastructure", twin="new")
def only_a_warning_says_why_an_action_was_not_resolved(world, twin):
    error = "Failed to resolve action download info."
    cause = "Not Found" if twin else "Internal Server Error"
    world.run()
    run = world.run({}, job("test", 9, "failure", steps={"Set up job": 9}), pr=7)
    world.github.logs.set(run, "test", f"##[warning]{error} Error: {cause}\n##[error]{error}")
    return world.diagnosis(run)


@case("infrastructure", twin="new")
def github_words_a_billing_refusal_differently(world, twin):
    cause = "by an administrator" if twin else "due to a billing issue"
    world.run()
    run = world.run({}, NEVER_STARTED, pr=7)
    return world.diagnosis(world.annotate(run, f"GitHub Actions is disabled {cause}."))


@case([], twin=["check"])
def only_the_step_of_a_label_check_names_it_and_there_is_no_log(world, twin):
    steps = {"Run make" if twin else "requireLabels": 9}
    world.rerun(world.run({}, job("check", 9, "failure", steps=steps), pr=6), {"check": None})
    return world.flaky_jobs()


@case("unknown", twin="flaky")
def a_check_passed_after_a_second_review(world, twin):
    logs = {"policy": f"##[error]Need 2 {'replicas' if twin else 'reviews'}, got 1"}
    flake(world, logs, pr=6)
    return world.diagnosis(world.run(logs, pr=7))


@case("inherited", twin="unknown")
def the_target_of_a_fork_is_not_given_but_only_main_is_in_use(world, twin):
    world.run(pr=6, base="stable" if twin else "main")
    world.run(REFRESH)
    run = world.run(REFRESH, pr=7, fork=True)
    world.repo.pulls.clear()
    return world.diagnosis(run)

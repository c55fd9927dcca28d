"""Test whether a failure is diagnosed as new, inherited, flaky or infrastructure."""

import pytest

from bot.features.failures.diagnosis import has_new_failure
from bot.model.excerpt import Excerpt
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.run import Run
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.logs import builders
from tests.real_data import serve_recording

REFRESH, LOGIN = pytest_output("test_refresh"), pytest_output("test_login")
RUNNER_LOST = "The self-hosted runner: big-1 lost communication with the server."
JOB_TIMED_OUT = (
    "The job running on runner big-1 has exceeded the maximum execution time of 7 minutes."
)


@pytest.fixture
def diagnose(laptime):
    def ask(run):
        data = laptime.data(f"why {run.link}")
        return *(failure["diagnosis"] for failure in data["failures"]), data["first_failed"][
            "number"
        ]

    return ask


def test_a_break_on_main_is_inherited_by_a_later_push_and_by_a_pull_request(
    add_run, diagnose, laptime
):
    good = add_run()
    broke = add_run(REFRESH, actor="alice", title="Drop the old parser")
    push, pull = add_run(REFRESH, actor="bob"), add_run(REFRESH, pr=900, actor="carol")

    assert diagnose(pull) == diagnose(push) == ("inherited", 2)
    assert diagnose(broke) == ("new", 2)
    data, text = laptime.data(f"why {pull.link}"), laptime.text(f"why {pull.link}")
    assert data["first_failed"]["actor"] == "alice"
    assert data["commits_url"].endswith(f"/{good.facts['head_sha']}...{broke.facts['head_sha']}")
    assert data["failures"][0]["evidence"].endswith(f"{push.link}/job/{push.jobs[0]['id']}")
    assert (
        "Probably not this change. The job test already failed the same way on main in run #3"
        in text
    )
    assert "Red on main since run #2 (Drop the old parser) by alice" in text


def test_a_pull_request_is_compared_with_main(add_run, diagnose):
    both, network = (
        pytest_output("test_refresh", "test_login"),
        "Could not resolve host: github.com",
    )
    cases = {
        "another test": (REFRESH, LOGIN, "new"),
        "main's test and one more": (REFRESH, both, "new"),
        "one of main's": (both, REFRESH, "inherited"),
        "two bare exit codes": ("", "", "unknown"),
        "a bare exit code on main": ("", REFRESH, "unknown"),
        "a bare exit code here": (REFRESH, "", "unknown"),
        "a bare exit code after a pass": (None, "", "new"),
        "a test that quotes a network error": (
            None,
            pytest_output("test_get", error=network),
            "new",
        ),
        "a network error": (None, f"fatal: unable to access 'x.git': {network}", "infrastructure"),
    }

    for case, (on_main, here, diagnosis) in cases.items():
        add_run(on_main, workflow=case)
        first_failed = 1 if diagnosis == "inherited" else 2
        assert diagnose(add_run(here, pr=7, workflow=case)) == (diagnosis, first_failed), case


def test_a_change_does_not_inherit_a_failure_that_reached_main_later(add_run, diagnose):
    add_run()
    pull = add_run(REFRESH, pr=7)
    add_run(REFRESH)

    assert diagnose(pull) == ("new", 2)


def test_a_pull_request_does_not_inherit_from_itself_or_from_a_forks_main(add_run, diagnose):
    add_run()
    add_run(REFRESH, fork=True, event="pull_request")
    add_run(REFRESH, pr=7)

    assert diagnose(add_run(REFRESH, pr=7)) == ("new", 3)


def test_the_base_is_the_branch_that_it_is_to_be_merged_into(add_run, diagnose):
    add_run()
    add_run(REFRESH, branch="release/1")
    queued = add_run(REFRESH, branch="gh-readonly-queue/release/1/pr-7-abc", event="merge_group")

    assert (
        diagnose(add_run(REFRESH, pr=7, base="release/1")) == diagnose(queued) == ("inherited", 2)
    )


def test_the_latest_result_is_found_past_runs_that_skipped_the_job(add_run, diagnose):
    add_run(REFRESH)
    add_run({"lint": None}, job("test", conclusion="skipped"))

    assert diagnose(add_run(REFRESH, pr=7))[0] == "inherited"


def test_an_outage_on_main_hides_neither_its_break_nor_its_pass(github, add_run, diagnose):
    add_run(REFRESH)
    add_run("OSError: [Errno 28] No space left on device")
    assert diagnose(add_run(REFRESH, pr=7)) == ("inherited", 1)
    assert diagnose(add_run(LOGIN, pr=8))[0] == "new"

    add_run()
    lost = add_run({}, job("test", 600, "failure", steps={}))
    github.notes[lost.jobs[0]["id"]] = [RUNNER_LOST]
    assert diagnose(add_run(REFRESH, pr=9))[0] == "new"


def test_a_workflow_that_runs_only_on_tags_is_compared_with_the_tag_before(
    add_run, diagnose, laptime
):
    add_run(branch="v1.0.0")
    broke, again = add_run(REFRESH, branch="v1.1.0"), add_run(REFRESH, branch="v1.1.1")

    assert (diagnose(broke), diagnose(again)) == (("new", 2), ("inherited", 2))
    assert "passed on v1.0.0 in run #1" in laptime.text(f"why {broke.link}")


def test_a_job_that_fail_fast_cancelled_on_main_inherits_from_its_matrix(
    add_run, diagnose, laptime
):
    add_run({"test (3.11)": None, "test (3.12)": None, "docs": None})
    add_run(
        {"test (3.11)": REFRESH}, job("test (3.12)", 9, "cancelled"), job("docs", 9, "cancelled")
    )
    same = add_run({"test (3.12)": REFRESH}, pr=7)

    assert diagnose(same) == ("inherited", 2)
    assert "as another job of its matrix already did" in laptime.text(f"why {same.link}")
    assert diagnose(add_run({"test (3.12)": LOGIN}, pr=8))[0] == "new"
    assert diagnose(add_run({"docs": REFRESH}, pr=9))[0] == "new"


def test_nothing_is_inherited_from_a_matrix_job_that_has_since_passed(add_run, diagnose):
    add_run({"test (3.11)": None, "test (3.12)": None})
    add_run({"test (3.11)": REFRESH}, job("test (3.12)", 9, "cancelled"))
    add_run({"test (3.11)": None}, job("test (3.12)", 70, "cancelled"))

    assert diagnose(add_run({"test (3.12)": REFRESH}, pr=7))[0] == "new"


@pytest.mark.parametrize(
    ("again", "status"),
    [
        (job("test", status="in_progress"), "in_progress"),
        (job("test", 9, "cancelled"), "completed"),
    ],
)
def test_a_rerun_with_no_result_leaves_main_failing(add_run, diagnose, again, status):
    add_run()
    add_run(REFRESH).rerun(again, status=status)

    assert diagnose(add_run(REFRESH, pr=7))[0] == "inherited"


def test_a_pass_that_skipped_the_failing_step_counts_only_if_nothing_else_does(add_run, diagnose):
    add_run().jobs[0]["steps"][0]["conclusion"] = "skipped"
    assert diagnose(add_run(REFRESH, pr=7))[0] == "new"

    add_run(REFRESH)
    add_run().jobs[0]["steps"][0]["conclusion"] = "skipped"
    assert diagnose(add_run(REFRESH, pr=8))[0] == "inherited"


def test_a_branch_that_several_people_push_to_is_its_own_base(add_run, diagnose):
    add_run()
    shared = [add_run(REFRESH, branch="develop", actor=who) for who in ("alice", "bob")]
    alone = [add_run(REFRESH, branch="fix", actor=who) for who in ("carol", "tidy[bot]", "carol")]

    assert [diagnose(run)[0] for run in (*shared, alone[2])] == ["new", "inherited", "new"]


def test_a_change_is_not_blamed_while_the_one_before_is_still_running(add_run, laptime):
    add_run()
    add_run({}, job("test", status="in_progress"), status="in_progress")

    text = laptime.text(f"why {add_run(REFRESH).link}")

    assert "New failure. The job test passed on main in run #1, and fails now. Run #2 came" in text


def test_a_pass_on_another_branch_of_the_commit_shows_no_flake(add_run, diagnose):
    add_run()
    deploy = add_run("Error: the bucket does not exist", sha="a" * 40)
    add_run(branch="fix-deploy", sha="a" * 40)

    assert diagnose(deploy)[0] == "new"


def test_matrix_jobs_past_the_limit_share_the_diagnosis_if_they_failed_on_main_too(
    add_run, laptime
):
    matrix_jobs = dict.fromkeys((f"test ({n:02})" for n in range(13)), REFRESH)
    add_run(matrix_jobs | {"test (13)": None})

    same, more = add_run(matrix_jobs, pr=7), add_run(matrix_jobs | {"test (13)": REFRESH}, pr=8)

    assert "Probably not this change" in laptime.text(f"why {same.link}")
    assert "New failure. The job test (13) passed" in laptime.text(f"why {more.link}")


def test_an_extra_failing_job_with_the_same_name_is_not_inherited(github, add_run, diagnose):
    add_run({"test": REFRESH})
    run = add_run({"test": REFRESH}, job("test", 60, "failure", steps={"Run pytest": 60}), pr=7)
    github.logs.bodies[run.jobs[0]["id"]] = github.logs.bodies[run.jobs[1]["id"]]

    assert "inherited" not in diagnose(run)


def test_a_known_flake_is_diagnosed_as_flaky_and_another_failure_of_its_job_is_not(
    add_run, diagnose, laptime
):
    add_run.flake(REFRESH)
    add_run.flake(REFRESH, pr=5)
    known, other, both = (add_run(log, pr=7) for log in (REFRESH, LOGIN, f"{REFRESH}\n{LOGIN}"))

    assert [diagnose(run)[0] for run in (known, other, both)] == ["flaky", "new", "new"]
    for command in ("run {}", "job {} name:test"):
        text = laptime.text(command.format(known.link))
        assert (
            "Probably flaky. The job test failed like this and then passed 2 times in 14 days"
            in text
        )


def test_a_flake_with_a_bare_exit_code_matches_no_other_failure(add_run, diagnose, laptime):
    flake = add_run.flake("")

    assert diagnose(add_run("", pr=7))[0] == "new"
    assert laptime.data(f"why {flake.link}/attempts/1")["failures"][0]["diagnosis"] == "flaky"


def test_a_flake_is_remembered_by_a_node_with_no_cache_of_it(repo, add_run, start):
    flake = add_run.flake(REFRESH)
    add_run()
    first = start()
    first.data(f"why {add_run(REFRESH, pr=7).link}")
    first.close()
    repo.runs.remove(flake)
    for path in first.app.settings.data_dir.glob("history.db*"):
        path.unlink()

    assert start().data(f"why {add_run(REFRESH, pr=8).link}")["failures"][0]["diagnosis"] == "flaky"


def test_flaky_names_the_tests(add_run, laptime):
    for log in (LOGIN, REFRESH, REFRESH):
        add_run.flake(log)

    (flaky,) = laptime.data("flaky acme/widgets")["jobs"]

    assert flaky["tests"] == ["tests/test_app.py::test_refresh", "tests/test_app.py::test_login"]
    assert "tests/test_app.py::test_refresh" in laptime.text("flaky acme/widgets")


def test_a_lost_runner_is_detected_from_its_annotation(github, add_run, laptime):
    add_run()
    run = add_run({}, job("test", 600, "failure", steps={}))
    github.notes[run.jobs[0]["id"]] = [RUNNER_LOST]

    (failure,) = laptime.data(f"why {run.link}")["failures"]

    assert (failure["diagnosis"], failure["reason"]) == ("infrastructure", RUNNER_LOST)
    assert "GitHub has no log" in failure["missing"]


def test_a_lost_runner_explains_a_truncated_log_but_not_a_failed_command(github, add_run, diagnose):
    add_run()
    silent, exited = add_run(builders.step("Compiling", end="").encode(), pr=7), add_run("", pr=8)
    for run in (silent, exited):
        github.notes[run.jobs[0]["id"]] = [RUNNER_LOST]

    assert (diagnose(silent)[0], diagnose(exited)[0]) == ("infrastructure", "new")


def test_the_recorded_dead_runner_is_detected_from_its_steps(shared, github, laptime):
    run = serve_recording(github, shared / "recorded" / "ttmetal-99-jobs-runner-died")

    text = laptime.text(f"run {run.link}")

    assert "Probably the infrastructure" in text
    assert "seems to have lost its runner" in text
    assert "sooner" not in text


def test_a_step_that_timed_out_is_reported_as_a_timeout_and_a_new_failure(add_run, laptime):
    add_run()
    run = add_run("##[error]The action 'Run pytest' has timed out after 1 minutes.")

    assert "test · at “Run pytest” · timed out after 1m 0s" in laptime.text(f"why {run.link}")
    assert laptime.data(f"why {run.link}")["failures"][0]["diagnosis"] == "new"


def test_a_job_that_hung_is_not_hidden_by_an_inherited_failure(github, add_run, diagnose):
    add_run({"test": REFRESH, "e2e": None, "docs": None})
    run = add_run(REFRESH, job("e2e", 420, "cancelled"), job("docs", 30, "cancelled"), pr=7)
    github.notes[run.jobs[1]["id"]] = [JOB_TIMED_OUT]

    assert diagnose(run) == ("new", "inherited", 2)


def test_a_long_streak_is_traced_to_its_first_run(repo, add_run, diagnose):
    repo.series([[job("test")], *[[job("test", 60, "failure")]] * 35], until=1_700_000_000)

    assert diagnose(add_run(REFRESH)) == ("unknown", 2)


@pytest.mark.parametrize(
    ("before", "now", "is_new"),
    [("a", "b", True), ("a", "ab", True), ("ab", "a", False), ("", "a", False), ("a", "", False)],
)
def test_failing_in_a_new_way_requires_both_signatures(before, now, is_new):
    def failures(parts):
        test = Job(1, "test", 1, "completed", "failure", 0, 0, 60, 60, ran=True)
        return Failures(Run(), (Failure(test, Excerpt(signature=tuple(parts))),))

    assert has_new_failure(failures(now), failures(before)) == is_new


@pytest.mark.parametrize(
    ("name", "log", "is_gate"),
    [
        ("ci-ok", "Error: a needed job failed", True),
        ("deploy", "", False),
        ("required labels", "##[error]Label error. Requires 1 of: bug, feature", False),
        ("check (all)", "", False),
        ("summary", "##[error]Coverage check failed: 41% is below 80%", False),
        ("check all", "src/a.py:3: error: Name 'x' is not defined", False),
    ],
)
def test_a_gate_job_does_not_turn_a_flake_into_a_new_failure(
    github, add_run, laptime, name, log, is_gate
):
    add_run.flake(REFRESH)
    add_run({"test": None, name: None})
    run = add_run(REFRESH, job(name, 4, "failure", created=61, start=63), pr=7)
    github.logs.set(run, name, log)

    verdict = laptime.ask(f"run {run.link}").sections[0].rows[0].spans[0].text

    assert verdict == ("Probably flaky. " if is_gate else "Probably this change. ")

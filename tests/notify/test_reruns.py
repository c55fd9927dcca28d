"""Automatic re-runs: each condition that prevents one, lost replies, and what the channel sees."""

import logging

import pytest

from bot.model.durations import DAY, HOUR
from bot.notify.reruns import RETRY_SECONDS
from tests.fakes.github import failure
from tests.fakes.github_artifacts import junit
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import title

FILE = ".github/workflows/ci.yml"
WORKFLOW = """
on: push
jobs:
  test: {runs-on: ubuntu-latest, steps: [{run: pytest}]}
  lint: {runs-on: ubuntu-latest, steps: [{run: ruff check}]}
"""
NETWORK = "fatal: unable to access 'x.git': Could not resolve host: github.com"
BILLING = "The job was not started because recent account payments have failed."
FAIL = job("test", conclusion="failure")
RULE = '[[retry]]\nrepos = ["acme/*"]\nworkflows = ["CI"]\nper_day = {}\n'


@pytest.fixture
def per_day():
    return 20


@pytest.fixture
def laptime(github, repo, configure, start, per_day):
    github.files.put(repo, {FILE: WORKFLOW})
    configure(RULE.format(per_day) + '[people]\nauthor = ["slack:U9"]')
    return start()


@pytest.fixture
def fail(github, repo):
    def run(*other_jobs, log=NETWORK, **options):
        failed = repo.run(FAIL, *other_jobs, **options)
        github.logs.set(failed, "test", log)
        return failed

    return run


def decision(laptime, run):
    laptime.notify()
    rerun = laptime.call(laptime.state.reruns.find(run.repo.id, run.id))
    return rerun and (rerun.reason or rerun.state)


def fail_again(github, run):
    github.logs.set(run.finish(FAIL), "test", NETWORK)


def test_an_outage_is_rerun_once_and_its_message_mentions_nobody_and_gets_the_result(
    github, repo, slack, laptime, fail, clock, caplog
):
    caplog.set_level(logging.INFO)
    repo.run(job("test"), at=int(clock()) - 600)
    laptime.ask("subscribe acme/widgets mention:actor,S6", IN_SLACK)
    run = fail()

    laptime.notify()
    laptime.notify()
    (post,) = slack.posts
    assert (github.reruns.requests, post.pings) == ([run.id], [])
    assert "started a re-run" in post.text
    for command in "why", "why acme/widgets", "why acme/*":
        answer = laptime.text(command, IN_SLACK)
        assert NETWORK in answer
        assert "started a re-run" in answer
    assert f"run {run.id}, attempt 1, in repository {repo.id}: started" in caplog.text

    run.finish(job("test"))
    laptime.catch_up()
    assert slack.posts == [post]
    assert title(post.now) == "✅ widgets · CI #2 failed after 1m 0s, then passed"
    clock.advance(5)
    assert laptime.data("digest acme/widgets")["retries"] == {"started": 1, "passed": 1}


def test_a_rerun_is_still_reported_after_its_table_is_removed(
    laptime, configure, start, fail, clock
):
    fail()
    laptime.notify()
    configure("")
    clock.advance(5)
    laptime = start()

    for command in "digest", "flaky":
        assert laptime.data(f"{command} acme/widgets")["retries"]["started"] == 1


def test_a_rerun_that_fails_is_told_with_mentions_and_is_not_repeated(
    github, repo, slack, laptime, fail, clock
):
    repo.run(job("test"), at=int(clock()) - 600)
    laptime.ask("subscribe acme/widgets mention:S6", IN_SLACK)
    run = fail()
    laptime.notify()

    fail_again(github, run)
    laptime.catch_up()

    first, second = slack.posts
    assert "the re-run failed too" in first.now.text
    assert (second.pings, github.reruns.requests) == (["<!subteam^S6>"], [run.id])
    assert "the re-run failed too" in laptime.text(f"why {run.link}")


def test_a_known_flake_is_rerun_and_flaky_shows_what_a_rule_would_have_done(
    github, laptime, fail, clock
):
    flakes = []
    for hours in 5, 3:
        at = int(clock()) - hours * HOUR
        flakes.append(fail(log=pytest_output("test_race"), at=at).rerun(job("test"), at=at + 600))
    fail(log=pytest_output("test_sum"), at=int(clock()) - 2 * HOUR, branch="other")

    retries = laptime.data("flaky acme/widgets")["retries"]
    # Nothing showed that the first failure was a flake until it had been re-run.
    assert [run["run_id"] for run in retries["eligible_runs"]] == [flakes[1].id]
    assert (retries["eligible"], retries["unchecked"], retries["started"]) == (1, 0, 0)
    assert decision(laptime, fail(log=pytest_output("test_race"))) == "started"


def test_nothing_is_rerun_without_a_table_that_names_the_workflow(github, laptime, fail):
    assert decision(laptime, fail(workflow="Nightly")) is None
    assert github.reruns.requests == []


def _real_failure_too(github, repo, fail):
    run = fail(job("lint", conclusion="failure"))
    github.logs.set(run, "lint", pytest_output("test_sum"))
    return run


def _newer_run_missing_from_filtered_lists(github, repo, fail):
    run = fail()
    repo.indexed_until = int(github.clock()) - 30
    repo.run(job("test", 0, status="queued"), status="queued", event="workflow_dispatch")
    return run


def _billing(github, repo, fail):
    run = repo.run(job("test", 0, "failure", steps={}, raw={"runner_id": 0, "runner_name": ""}))
    github.notes[run.jobs[0]["id"]] = [BILLING]
    return run


def _with_job(definition, *jobs):
    def build(github, repo, fail):
        github.files.put(repo, {FILE: WORKFLOW + definition})
        return fail(*jobs)

    return build


def _no_file(github, repo, fail):
    github.files.forbidden = True
    return fail()


def _failed_tests_in_report(github, repo, fail):
    run = fail()
    github.artifacts.add(run, "junit", junit({"test_sum": "failed"}), job="test")
    return run


def _no_permission(github, repo, fail):
    github.reruns.may_write = False
    return fail()


def skipped(name):
    return job(name, 0, "skipped", start=60)


SHIP = "  ship: {environment: production, needs: [%s]}\n"
CASES = {
    "a real failure too": ("not_excused", _real_failure_too),
    "a newer run": ("superseded", _newer_run_missing_from_filtered_lists),
    "a fork": ("fork", lambda _, __, fail: fail(fork=True, event="pull_request", branch="x")),
    "a comment": ("comment", lambda _, __, fail: fail(event="issue_comment")),
    "a dependent runs a release task": (
        "may_deploy",
        _with_job("  last: {needs: test, steps: [{run: make release}]}\n", skipped("last")),
    ),
    "a dependent calls an unreadable workflow": (
        "may_deploy",
        _with_job("  last: {needs: test, uses: ./.github/workflows/x.yml}\n", skipped("last")),
    ),
    "the merge queue": (
        "merge_queue",
        lambda _, __, fail: fail(event="merge_group", branch="gh-readonly-queue/main/pr-1-abc"),
    ),
    "billing": ("billing", _billing),
    "an indirect dependent deploys": (
        "may_deploy",
        _with_job("  pack: {needs: test}\n" + SHIP % "pack", skipped("pack"), skipped("ship")),
    ),
    "a cancelled job deploys": ("may_deploy", _with_job(SHIP % "", job("ship", 30, "cancelled"))),
    "a job that is not in the file": ("workflow_unreadable", _with_job("", skipped("ship"))),
    "no workflow file": ("workflow_unreadable", _no_file),
    "failed tests in a report": ("failed_tests", _failed_tests_in_report),
    "no permission": ("refused", _no_permission),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_is_never_rerun_with(case, github, repo, laptime, fail):
    reason, build = CASES[case]
    run = build(github, repo, fail)

    assert (decision(laptime, run), github.reruns.started) == (reason, [])
    answer = laptime.ask(f"why {run.link}")
    assert answer.data["retries"][0]["reason"] == reason
    assert "Not re-run automatically" in answer.sections[-1].rows[0].spans[0].text


def test_a_gate_job_and_an_independent_deployment_do_not_prevent_a_rerun(
    github, repo, laptime, fail
):
    build = _with_job(
        "  all-green: {needs: test, if: always()}\n" + SHIP % "",
        job("ship"),
        job("all-green", 2, "failure", start=62, created=61),
    )
    run = build(github, repo, fail)
    github.logs.set(run, "all-green", "Some of the required jobs failed")

    assert decision(laptime, run) == "started"


def test_a_run_that_a_person_has_rerun_is_left_alone(github, laptime, fail):
    run = fail()
    laptime.poll()
    run.rerun(job("test", status="queued"), status="queued")

    assert (decision(laptime, run), github.reruns.requests) == ("already_rerun", [])


def test_a_failure_that_waited_for_over_an_hour_is_left_alone(laptime, fail, clock):
    run = fail()
    laptime.poll()
    clock.advance(HOUR + 5)

    assert decision(laptime, run) == "too_old"


@pytest.mark.parametrize("per_day", [2])
def test_the_budget_holds_for_concurrent_failures_and_returns_after_a_day(
    github, laptime, fail, clock
):
    runs = [fail(branch=name) for name in "abc"]

    assert sorted(decision(laptime, run) for run in runs) == ["budget", "started", "started"]
    clock.advance(DAY + 5)
    assert decision(laptime, fail(branch="d")) == "started"


def test_reruns_pause_for_an_hour_after_three_have_failed(github, laptime, fail, clock):
    runs = [fail(branch=name) for name in "abc"]
    laptime.notify()
    for run in runs:
        fail_again(github, run)

    assert decision(laptime, fail(branch="d")) == "paused"
    clock.advance(HOUR + 5)
    assert decision(laptime, fail(branch="e")) == "started"


def test_after_a_lost_reply_the_attempt_is_read_and_the_request_is_not_repeated(
    github, laptime, start, fail, clock
):
    github.reruns.loses_reply = lambda: True
    github.interfere = lambda request: failure(503) if github.reruns.requests else None
    run = fail()
    assert decision(laptime, run) == "requesting"

    github.interfere = lambda request: None
    clock.advance(RETRY_SECONDS + 1)

    assert (decision(start(), run), github.reruns.requests) == ("started", [run.id])


def test_a_request_that_had_no_effect_is_repeated_only_after_a_wait(github, laptime, fail, clock):
    github.interfere = lambda request: failure(502) if request.method == "POST" else None
    run = fail()
    laptime.notify()
    github.interfere = lambda request: None
    assert (decision(laptime, run), github.reruns.requests) == ("requesting", [])

    clock.advance(RETRY_SECONDS + 1)

    assert (decision(laptime, run), github.reruns.requests) == ("started", [run.id])

"""`watch` in a terminal, as a script uses it."""

import asyncio
import json
from functools import partial
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from bot.app import open_app
from bot.chat.terminal.answers import answer
from bot.cli.settings_file import load_settings
from bot.commands.dispatch import Dispatcher
from bot.commands.parsing import parse_text, parse_words
from bot.features.watches.expected import absent_workflows
from bot.features.watches.wait_status import WaitStatus
from bot.model.caller import TERMINAL_USER
from bot.model.errors import NotFound, UsageError
from bot.model.run import Run
from tests.checkout import Checkout
from tests.fakes.clock import FakeSleep
from tests.fakes.github import failure
from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import iso, job
from tests.harness import IN_SLACK
from tests.live_runs import cancel, running


class Watched(NamedTuple):
    code: int
    data: dict
    progress: str


@pytest.fixture
def checkout(tmp_path, repo):
    return Checkout(tmp_path, repo)


@pytest.fixture
def sleep(clock):
    return FakeSleep(clock)


@pytest.fixture
def watch(github, clock, sleep, capsys):
    async def run(text):
        request = parse_words(["watch", *text.split()], terminal=True)
        async with open_app(load_settings(), clock=clock, sleep=sleep, max_wait_seconds=0) as app:
            code = await answer(Dispatcher(app), request, TERMINAL_USER, as_json=True)
        out, err = capsys.readouterr()
        return Watched(code, json.loads(out), err)

    return lambda text="HEAD exit-status:yes": asyncio.run(run(text))


@pytest.fixture
def usually_runs_docs(repo):
    for workflow in "CI", "Docs":
        repo.run(workflow=workflow, sha="a" * 40, at=int(repo.clock()) - 3600)


def fail_test_job(github, run):
    end_job(run, "test", "failure")
    github.logs.set(run, "test", pytest_output("test_refresh"))


def test_head_is_awaited_until_its_run_appears_and_passes(repo, checkout, sleep, watch):
    sha = checkout.push()
    running(repo, actor="colleague")
    sleep.after(10, lambda: running(repo, sha=sha))
    sleep.after(20, lambda: end_run(repo.runs[-1]))

    code, data, progress = watch()

    assert (code, data["state"], sleep.slept) == (0, "passed", 20)
    assert [run["id"] for run in data["runs"]] == [repo.runs[-1].id]
    assert "0 of 2 jobs" in progress


@pytest.mark.parametrize(
    ("text", "code", "seconds"),
    [
        ("HEAD exit-status:yes", 3, 15),
        ("HEAD --exit-status --fail-fast", 3, 5),
        ("HEAD exit-status:yes timeout:10s", 3, 10),
        ("pr:7", 0, 15),
        ("acme/widgets exit-status:yes fail-fast:yes", 3, 5),
    ],
)
def test_a_failure_comes_with_its_reason(github, repo, checkout, sleep, watch, text, code, seconds):
    repo.pulls[7] = sha = checkout.push()
    run = running(repo, sha=sha)
    sleep.after(5, partial(fail_test_job, github, run))
    sleep.after(15, partial(end_run, run))

    watched = watch(text)

    assert (watched.code, watched.data["state"]) == (code, "failed")
    assert sleep.slept == pytest.approx(seconds, abs=4.9)
    assert "test_refresh" in watched.data["failures"][0]["tests"][0]


@pytest.mark.parametrize("has_run", [True, False])
def test_the_timeout_has_its_own_exit_code(repo, checkout, sleep, watch, has_run):
    sha = checkout.push()
    running(repo, sha=sha if has_run else "b" * 40)

    code, data, _ = watch("HEAD exit-status:yes timeout:12s")

    assert (code, data["state"], data["ended"]) == (4, "running", False)
    assert sleep.slept <= 12


def test_a_commit_that_never_gets_a_run_is_an_error(clock, checkout, sleep, watch):
    checkout.push()
    sleep.after(5, partial(clock.advance, 300))

    with pytest.raises(NotFound, match="No run started for commit"):
        watch()


@pytest.mark.parametrize("words", ["watch HEAD exit-status:yes", "watch --exit-status", "why HEAD"])
def test_a_commit_that_was_not_pushed_is_an_error(repo, checkout, cli, words):
    repo.run()
    sha = checkout.commit()

    ran = cli(*words.split())

    assert ran.code == 1
    assert f"HEAD ({sha[:7]}) has not been pushed to acme/widgets" in ran.err


def test_a_workflow_that_starts_late_decides(repo, checkout, usually_runs_docs, sleep, watch):
    sha = checkout.push()
    repo.run(sha=sha)
    sleep.after(20, lambda: repo.run(job("build", 5, "failure"), workflow="Docs", sha=sha))

    code, data, progress = watch()

    assert (code, data["failures"][0]["run_id"]) == (3, repo.runs[-1].id)
    assert "not started yet: Docs" in progress


def test_a_workflow_that_never_starts_is_named(repo, checkout, usually_runs_docs, sleep, watch):
    repo.run(sha=checkout.push(), at=int(repo.clock()) - 270)

    code, data, _ = watch()

    assert (code, data["not_started"]) == (0, ["Docs"])
    assert 0 < sleep.slept <= 30


@pytest.mark.parametrize(("starts", "code"), [(True, 3), (False, 0)])
def test_a_workflow_that_another_starts_is_awaited(
    repo, checkout, clock, sleep, watch, starts, code
):
    deploy = partial(repo.run, workflow="Deploy", event="workflow_run")
    for add_run in repo.run, deploy:
        add_run(sha="a" * 40, at=int(repo.clock()) - 3600)
    run = running(repo, sha=(sha := checkout.push()))

    def finish():
        end_run(run).attempts[-1]["updated_at"] = iso(int(repo.clock()))

    sleep.after(5, partial(clock.advance, 400))
    sleep.after(10, finish)
    if starts:
        sleep.after(20, lambda: deploy(job("deploy", 5, "failure"), sha=sha))

    watched = watch()

    assert (watched.code, watched.data["not_started"]) == (code, [] if starts else ["Deploy"])


@pytest.mark.parametrize(("another_starts", "code"), [(True, 0), (False, 3)])
def test_skipped_runs_alone_are_no_pass(repo, checkout, sleep, watch, another_starts, code):
    sha = checkout.push()
    repo.run(empty=True, conclusion="skipped", workflow="Bot", sha=sha, at=int(repo.clock()) - 280)
    if another_starts:
        sleep.after(10, lambda: repo.run(sha=sha))

    watched = watch()

    assert (watched.code, len(watched.data["runs"])) == (code, 1 + another_starts)
    assert ("tested nothing" in str(watched.data["notes"])) == bool(code)


def test_a_pull_request_includes_its_merge_queue_runs(github, repo, checkout, sleep, watch):
    repo.pulls[7] = sha = checkout.push()
    repo.run(sha=sha, branch="fix", event="pull_request", at=int(repo.clock()) - 900)
    queued = running(repo, event="merge_group", branch=f"gh-readonly-queue/main/pr-7-{'a' * 40}")
    sleep.after(5, partial(fail_test_job, github, queued))

    code, data, _ = watch("pr:7 exit-status:yes fail-fast:yes")

    assert (code, data["failures"][0]["run_id"]) == (3, queued.id)


@pytest.mark.parametrize(
    ("fork_has_runs", "upstream_starts", "expected"),
    [(False, 10, "acme/widgets"), (True, 0, "acme/widgets"), (True, None, "guest/widgets")],
)
def test_a_forks_head_is_looked_up_where_it_is_tested(
    github, repo, tmp_path, sleep, watch, fork_has_runs, upstream_starts, expected
):
    checkout = Checkout(tmp_path, fork := github.repo("guest/widgets"))
    checkout.add_remote("upstream", repo)
    sha = checkout.push()
    # GitHub serves a fork's commits through the upstream repository too.
    repo.commits += fork.commits
    if fork_has_runs:
        fork.run(sha=sha)
    if upstream_starts:
        sleep.after(upstream_starts, partial(repo.run, sha=sha))
    elif upstream_starts == 0:
        repo.run(sha=sha)

    assert [run["repo"] for run in watch().data["runs"]] == [expected]


def test_why_does_not_show_a_cancelled_commit_as_green(repo, checkout, cli):
    cancel(running(repo, sha=checkout.push()))

    shown = cli("why", "HEAD").out

    assert ("✅" in shown, "1 ended with no result" in shown) == (False, True)


@pytest.mark.parametrize("target", ["HEAD", "pr:7"])
@pytest.mark.parametrize(("ending", "code"), [(cancel, 3), (end_run, 0)])
def test_a_newer_push_is_not_followed(repo, checkout, sleep, watch, target, ending, code):
    repo.pulls[7] = sha = checkout.push()
    run = running(repo, sha=sha)

    def push_again():
        repo.pulls[7] = newer = checkout.push()
        repo.run(job("test", 30, "success" if code else "failure"), sha=newer)
        ending(run)

    sleep.after(5, push_again)
    watched = watch(f"{target} exit-status:yes")

    assert (watched.code, [listed["id"] for listed in watched.data["runs"]]) == (code, [run.id])
    assert ("cancelled by a newer push" in str(watched.data["notes"])) == bool(code)


def test_an_outage_does_not_end_the_wait(github, repo, checkout, sleep, watch):
    run = running(repo, sha=checkout.push())
    down = []
    github.interfere = lambda request: failure(503) if down else None
    sleep.after(5, lambda: down.append(end_run(run)))
    sleep.after(10, down.clear)

    assert (watch().code, sleep.slept) == (0, 10)


def test_nothing_but_conditional_requests_are_made_while_nothing_changes(
    github, repo, checkout, sleep, watch
):
    run, idle = running(repo, sha=checkout.push()), []
    sleep.after(5, github.log.clear)
    sleep.after(20, lambda: idle.extend(github.log))
    sleep.after(20, partial(end_run, run))

    watch()

    assert {request.status for request in idle} == {304}


def test_a_bare_watch_prefers_head_and_exits_with_its_status(repo, checkout, cli):
    own = repo.run(job("test", 9, "failure"), sha=checkout.push(), at=int(repo.clock()) - 600)
    running(repo, actor="colleague")

    assert [run["id"] for run in cli("watch", "--json").json["runs"]] == [own.id]
    ran = cli("watch", "exit-status:yes")
    assert (ran.code, "1 of 1 workflow failed" in ran.out) == (3, True)


def test_head_works_before_a_jobs_name_and_only_in_a_checkout(repo, checkout, laptime):
    run = repo.run(job("lint"), sha=checkout.push())

    assert laptime.data("job HEAD lint")["run"]["id"] == run.id
    with pytest.raises(UsageError, match="only in a terminal"):
        laptime.ask("why HEAD", IN_SLACK)


def test_a_jobs_name_with_a_hyphen_and_a_colon_is_not_an_option():
    assert parse_text("job acme/widgets build-linux:test").text("name") == "build-linux:test"


CI = Run(workflow_id=1, workflow="CI", sha="head", branch="fix", event="push")
DOCS = replace(CI, workflow_id=2, workflow="Docs", event="pull_request")


@pytest.mark.parametrize(
    ("commits_with_docs", "changes", "expected"),
    [
        ({0}, {}, ["Docs"]),
        ({2, 4, 6, 8}, {}, ["Docs"]),
        ({2, 4}, {}, []),
        (range(10), {"branch": "main"}, []),
        (range(10), {"branch": "v1.2.3", "event": "push"}, []),
        (range(10), {"event": "workflow_dispatch"}, []),
    ],
)
def test_which_workflows_are_expected(commits_with_docs, changes, expected):
    recent = [replace(CI, sha=str(n)) for n in range(10)]
    recent += [replace(DOCS, sha=str(n), **changes) for n in commits_with_docs]

    assert absent_workflows([CI], recent, "main") == expected


def test_a_cancelled_duplicate_of_a_passed_run_is_no_failure():
    cancelled = replace(CI, conclusion="cancelled")
    passed = replace(CI, event="pull_request", conclusion="success")

    assert WaitStatus([cancelled, passed]).state == "passed"
    assert WaitStatus([cancelled, replace(passed, workflow_id=2)]).state == "failed"

"""Test the run cache: request budgets, revalidation, outages and pruning."""

import asyncio
import itertools
import time

import pytest
from msgspec.structs import replace

from bot.commands.parsing import parse_text
from bot.model.caller import TERMINAL_USER
from bot.model.durations import DAY
from bot.model.errors import NotFound, RateLimited, Unavailable
from tests.fakes.github import failure
from tests.fakes.github_world import job


@pytest.fixture
def run(repo):
    return repo.series([[job(f"job {n}") for n in range(100)]] * 3)[-1]


def requests_of(github, ask):
    github.log.clear()
    ask()
    return list(github.log)


@pytest.mark.parametrize(("command", "most", "round_trips"), [("jobs", 3, 1), ("run", 5, 3)])
def test_a_question_keeps_to_its_budget_of_requests(
    github, run, laptime, command, most, round_trips
):
    github.latency = 0.15

    cold = requests_of(github, lambda: laptime.ask(f"{command} {run.link}"))
    again = requests_of(github, lambda: laptime.ask(f"{command} acme/widgets {run.id}"))

    assert len(cold) <= most
    first = min(request.ended for request in cold)
    assert sum(request.began > first for request in cold) == round_trips - 1
    assert [(request.conditional, request.status) for request in again] == [(True, 304)] * 2


def test_asking_again_about_a_running_run_takes_two_conditional_requests(github, repo, laptime):
    run = repo.run(job("a", status="in_progress"), status="in_progress")
    laptime.ask(f"run {run.link}")

    again = requests_of(github, lambda: laptime.ask(f"run {run.link}"))

    assert [request.conditional for request in again] == [True, True]


def test_a_rerun_is_noticed_and_only_its_own_jobs_are_fetched(github, run, laptime):
    laptime.ask(f"jobs {run.link}")
    run.rerun(job("job 0", 5))

    asked = requests_of(github, lambda: laptime.ask(f"jobs {run.link}"))

    assert [request.path.split(str(run.id))[1] for request in asked if "jobs" in request.path] == [
        "/attempts/2/jobs?per_page=100"
    ]
    assert laptime.data(f"jobs {run.link}")["executed_seconds"] == 6005


def test_simultaneous_callers_share_each_fetch(github, run, laptime):
    github.latency = 0.2

    async def ask_concurrently():
        request = parse_text(f"jobs {run.link}")
        return await asyncio.gather(
            *(laptime.dispatcher.report(request, TERMINAL_USER) for _ in range(20))
        )

    assert {report.data["total_seconds"] for report in laptime.call(ask_concurrently())} == {6000}
    assert len(github.log) == 3


def test_sync_has_eight_requests_in_flight_and_is_free_the_second_time(github, repo, cli):
    repo.series([[job("a")]] * 60)
    # On a busy machine, a quicker answer ends the first request before the eighth has left.
    github.latency = 0.5

    assert cli("sync", "acme/widgets", "--json").json["fetched"] == 50
    assert (len(github.log), github.max_in_flight) == (54, 8)
    assert {
        request.status for request in requests_of(github, lambda: cli("sync", "acme/widgets"))
    } == {304}


def test_a_late_reply_never_overwrites_a_newer_state(repo, start):
    laptime = start()
    link, store = repo.run(job("a", 60)).link, laptime.app.cache.runs
    laptime.ask(f"run {link}")
    (done,) = laptime.call(store.with_jobs([laptime.call(store.find(repo.id, repo.runs[0].id))]))
    queued = replace(done.jobs[0], status="queued", conclusion=None, completed_at=None)

    laptime.call(store.save(replace(done, status="queued", conclusion=None), [queued]))

    laptime = start()
    store = laptime.app.cache.runs
    (kept,) = laptime.call(store.with_jobs([laptime.call(store.find(repo.id, done.id))]))
    assert kept == done


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda: failure(503), "having trouble"),
        (lambda: failure(429, retry_after=900), "rate limit resets at"),
    ],
    ids=["down", "rate-limited"],
)
def test_when_github_fails_the_cache_answers_and_says_its_age(github, run, laptime, trouble, words):
    fresh = laptime.data(f"run {run.link}")
    github.interfere = lambda request: trouble()

    for where in run.link, "acme/widgets":
        assert laptime.data(f"run {where}") == fresh
        assert all(
            phrase in laptime.text(f"run {where}") for phrase in ("From the cache", "old.", words)
        )
    with pytest.raises(Unavailable, match=words):
        laptime.ask(f"run {run.link}9")


def test_when_github_hangs_the_cache_does_not_wait_for_it(github, run, laptime):
    laptime.ask(f"run {run.link}")
    github.latency, github.log = 60, []

    assert "GitHub is not answering" in laptime.text(f"run {run.link}")
    assert github.log == []


def test_a_deleted_run_is_answered_from_the_cache(repo, run, laptime):
    laptime.ask(f"run {run.link}")
    unseen = repo.runs[0]
    repo.runs.clear()

    assert "GitHub has deleted this run. From the cache" in laptime.text(f"run {run.link}")
    with pytest.raises(NotFound, match="or GitHub has deleted it"):
        laptime.ask(f"run {unseen.link}")


def test_a_renamed_repository_keeps_its_cache_under_either_name(github, repo, run, laptime):
    laptime.ask(f"jobs {run.link}")
    github.rename(repo, "acme/gadgets")
    github.log.clear()

    for name in "acme/widgets", "ACME/Gadgets":
        assert laptime.data(f"jobs {name} {run.id}")["run"]["repo"] == "acme/gadgets"
    assert not any("/jobs" in request.path for request in github.log)


def test_with_no_token_the_quota_goes_on_the_answer_and_not_on_history(
    github, repo, environment, start
):
    run = repo.series([[job("a")]] * 25)[-1]
    environment(GITHUB_TOKEN="")
    laptime = start()

    assert laptime.data(f"compare {run.link}")["change_seconds"] == 0
    assert len(github.log) == 5

    github.used[None] = 60
    with pytest.raises(RateLimited, match=r"resets at \d\d:\d\d UTC.*Set GITHUB_TOKEN"):
        laptime.ask(f"run {repo.runs[0].link}")


def test_old_steps_and_older_runs_are_pruned(repo, laptime):
    now = int(time.time())
    runs = [repo.run(at=now - days * DAY) for days in (401, 31, 1)]
    laptime.ask("sync acme/widgets")

    laptime.call(laptime.app.cache.prune(now, now - 400 * DAY, now - 30 * DAY))

    headers = [laptime.call(laptime.app.cache.runs.find(repo.id, run.id)) for run in runs]
    kept = laptime.call(laptime.app.cache.runs.with_jobs(headers[1:], steps=True))
    assert headers[0] is None
    assert [(run.executed_seconds, len(run.jobs[0].steps)) for run in kept] == [(60, 0), (60, 1)]


def test_a_long_list_is_read_several_pages_at_once_and_whole(github, repo, laptime):
    runs = repo.series([[]] * 900, every=600, until=int(time.time()) - 3 * 86400, empty=True)
    runs[0].rerun(job("build"))
    github.latency = 0.05

    assert laptime.data("digest acme/widgets")["executed_seconds"] == 60

    pages = [asked for asked in github.log if "&page=" in asked.path]
    assert any(later.began < earlier.ended for earlier, later in itertools.pairwise(pages))


def test_sync_prunes_runs_past_retention_unless_they_were_requested(repo, laptime):
    old = repo.run(at=int(time.time()) - 500 * 86400)
    repo.run()
    laptime.ask("sync acme/widgets")
    assert laptime.call(laptime.app.cache.runs.find(repo.id, old.id))

    laptime.ask("sync acme/widgets runs:1")
    assert not laptime.call(laptime.app.cache.runs.find(repo.id, old.id))


def test_missing_steps_are_reported(repo, laptime):
    link = repo.run(job("build", steps={})).link

    for command in f"slowest {link}", f"job {link} name:build":
        assert "No steps: GitHub gave none" in laptime.text(command)

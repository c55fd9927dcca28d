"""`on:commits`: one message for a commit, edited to its end."""

import asyncio
import itertools
import json
import threading
import time

import pytest

from bot.github.webhooks import parse_event
from bot.model.durations import DAY
from bot.notify.deliver import DeliveryHooks, deliver
from tests.fakes import slack as fake_slack
from tests.fakes.github import TOKEN
from tests.fakes.github_events import end_job, end_run, job_webhook, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.harness import IN_SLACK

SHA = "82b1299" + "0" * 33


def shown(post):
    return post.now.text.replace("\\", "")


@pytest.fixture
def subscribed(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:commits mention:U5", IN_SLACK)


def test_polling_alone_posts_once_and_edits_to_the_total_and_the_change(repo, chat, laptime):
    chat.shows_history = True
    repo.series([[job("test", 50), job("build", 50)]] * 6)
    chat.command("subscribe acme/widgets on:commits")
    laptime.catch_up()
    assert chat.posts == []

    ci = running(repo, "build", "test", sha=SHA, title="Drop the old parser")
    repo.run(job("lint", 5), workflow="Lint", sha=SHA, title="Drop the old parser")
    laptime.catch_up()
    (post,) = chat.posts
    assert "⏳ widgets · Drop the old parser" in post.text
    assert ("0 of 2 jobs done · longer than usual" in shown(post), "✅ Lint" in post.text) == (
        True,
        True,
    )

    end_job(ci, "build")
    late = running(repo, "docs", workflow="Docs", sha=SHA)
    laptime.catch_up()
    assert ("1 of 2 jobs" in shown(post), "⏳ Docs" in shown(post)) == (True, True)

    end_run(ci), end_run(late)
    laptime.catch_up()
    assert (chat.posts, "⏳" in shown(post), laptime.pending_count()) == ([post], False, 0)
    total = "Total run time 3m 5s (the sum of all jobs) · +20s (+20%) against the previous run"
    assert total in shown(post)


def test_the_first_failed_job_is_one_reply_while_the_rest_runs(github, repo, chat, laptime):
    chat.shows_history = True
    chat.command("subscribe acme/widgets on:commits mention:<@5>")
    ci, docs = (
        running(repo, "test", "e2e", sha=SHA),
        running(repo, "docs", workflow="Docs", sha=SHA),
    )
    laptime.catch_up()

    end_job(ci, "test", "failure")
    github.logs.set(ci, "test", pytest_output("test_refresh"))
    laptime.notify()
    post, reply = chat.posts
    assert (post.pings, reply.pings, reply.parent) == ([], ["<@5>"], post.id)
    assert "test_refresh" in shown(reply)

    end_job(ci, "e2e", "failure"), end_job(docs, "docs", "failure")
    laptime.catch_up()
    end_run(ci), end_run(docs)
    laptime.catch_up()
    assert (len(chat.posts), shown(post).count("❌")) == (2, 3)


def test_a_rerun_updates_the_same_message_and_its_failure_is_reported(
    repo, slack, laptime, subscribed
):
    run = repo.run(job("test", conclusion="failure"), sha=SHA)
    laptime.catch_up()
    run.rerun(job("test", status="in_progress"), status="in_progress")
    laptime.catch_up()
    post, _ = slack.posts
    assert "⏳ CI #1 · attempt 2" in shown(post)

    end_job(run, "test", "failure"), end_run(run)
    laptime.catch_up()
    run.rerun(job("test"))
    laptime.catch_up()
    assert [post.parent for post in slack.posts] == [None, post.id, post.id]
    assert shown(post).startswith("✅")


def test_a_real_failure_after_an_unrelated_one_still_reaches_its_author(
    github, repo, slack, configure, start
):
    configure('[people]\nauthor = ["slack:U9"]')
    laptime = start()
    old = repo.run(job("test", conclusion="failure"), job("lint"), at=int(time.time()) - DAY)
    github.logs.set(old, "test", pytest_output("test_old"))
    laptime.ask("subscribe acme/widgets on:commits mention:actor", IN_SLACK)
    run = running(repo, "test", "lint")
    end_job(run, "test", "failure")
    github.logs.set(run, "test", pytest_output("test_old"))
    laptime.catch_up()

    end_job(run, "lint", "failure"), end_run(run)
    laptime.catch_up()

    assert [post.pings for post in slack.posts] == [[], [], ["<@U9>"]]


def test_a_failed_jobs_webhook_may_come_before_its_run_is_known(repo, slack, laptime, subscribed):
    run = running(repo, "test", "e2e")
    began = job_webhook(run, run.jobs[0], "")
    failed = job_webhook(run, end_job(run, "test", "failure"), "")
    for hook in failed, began, failed:
        laptime.receive_webhook(*hook)
        laptime.deliver(ignore_delays=True)

    post, reply = slack.posts
    assert ("1 job failed · 1 of 2 jobs" in shown(post), reply.parent) == (True, post.id)


def test_real_job_webhooks_are_read(shared):
    bodies = [path.read_bytes() for path in sorted(shared.glob("webhooks/workflow_job.*"))]
    parsed = [parse_event("workflow_job", body, time.time(), form=False) for body in bodies]
    jobs = [json.loads(body)["workflow_job"] for body in bodies]
    assert [(event.attempt[0], event.sha) for event in parsed] == [
        (j["run_id"], j["head_sha"]) for j in jobs
    ]
    assert {event.job_failed for event in parsed} == {True, False}


def test_only_the_runs_that_the_filters_allow_make_or_join_a_message(repo, slack, laptime):
    running(repo, "forgotten", at=int(time.time()) - 3 * DAY)
    laptime.ask("subscribe acme/widgets on:commits workflow:!Docs", IN_SLACK)
    running(repo, "test", sha=SHA), running(repo, "docs", workflow="Docs", sha=SHA)
    running(repo, "test", branch="fix", event="pull_request")
    laptime.catch_up()

    assert [("CI #2" in post.text, "Docs" in post.text) for post in slack.posts] == [(True, False)]


def test_a_deleted_commit_message_stays_deleted(repo, chat, laptime):
    chat.command("subscribe acme/widgets on:commits")
    run = running(repo, "test", sha=SHA)
    laptime.catch_up()
    chat.posts[0].deleted = True

    for change in lambda: end_run(run), lambda: running(repo, "docs", workflow="Docs", sha=SHA):
        change()
        laptime.catch_up()

    assert (len(chat.posts), chat.posts[0].edits, laptime.pending_count()) == (1, [], 0)


@pytest.mark.parametrize("withdrawn", ["by going private", "from the settings"])
def test_nothing_more_is_shown_once_access_is_withdrawn(
    github, repo, chat, configure, start, withdrawn
):
    if withdrawn == "from the settings":
        repo.visibility = "private"
        configure(f'[[access]]\nrepos = ["acme/*"]\nchannels = ["{chat.platform}:{chat.channel}"]')
    laptime = start()
    chat.command("subscribe acme/widgets on:commits")
    run = running(repo, "test", "e2e", sha=SHA)
    laptime.catch_up()

    repo.visibility = "private"
    configure("")
    laptime = start()
    end_job(run, "test", "failure"), running(repo, "secret", workflow="Secret", sha=SHA)
    laptime.catch_up()

    assert ([post.edits for post in chat.posts], laptime.pending_count()) == ([[]], 0)


def test_commits_that_ended_during_downtime_are_one_catch_up(repo, slack, laptime, subscribed):
    for number in range(40):
        repo.run(job("test", conclusion="failure" if number % 2 else "success"))
    laptime.catch_up()

    assert [post.text.splitlines()[0] for post in slack.posts] == ["Catching up: 40 runs finished"]


def test_200_job_events_in_a_minute_stay_inside_the_rates(repo, chat, laptime):
    # Slack's rate is for the whole workspace.
    channels, commits, max_edits, within = {
        "slack": (["C1", "C2"], 5, 50, 60),
        "discord": (["101"], 10, 5, 5),
    }[chat.platform]
    for channel in channels:
        chat.command("subscribe acme/widgets on:commits", channel=channel)
    jobs = 50 // commits
    runs = [running(repo, *map(str, range(jobs))) for _ in range(commits)]
    laptime.notify()
    moments = []

    def pass_time():
        laptime.clock.advance(1.2)
        laptime.deliver()
        moments.extend([laptime.clock()] * (sum(len(p.edits) for p in chat.posts) - len(moments)))
        return not laptime.pending_count()

    for name, run in itertools.product(range(jobs), runs):
        hook = job_webhook(run, end_job(run, str(name)), "")
        for _ in range(4):
            laptime.receive_webhook(*hook)
        pass_time()
    eventually(pass_time)

    assert all(later - at > within for at, later in zip(moments, moments[max_edits:], strict=False))
    assert len(moments) > 20
    assert [f"{jobs} of {jobs} jobs" in shown(post) for post in chat.posts] == [True] * 10


@pytest.mark.parametrize("problem", ["hangs", "is rate limited"])
def test_a_post_does_not_wait_for_a_slow_edit(
    repo, slack, laptime, subscribed, problem, monkeypatch
):
    run = running(repo, "test")
    laptime.catch_up()
    poster, begun, posted = laptime.app.chats["slack"], threading.Event(), asyncio.Event()

    async def hang(*_):
        begun.set()
        await posted.wait()

    def refuse(method, _):
        if method == "chat.update":
            begun.set()
            return fake_slack.refusal("ratelimited", 429, **{"Retry-After": "600"})
        return None

    slack.interfere = refuse
    if problem == "hangs":
        monkeypatch.setattr(poster, "edit", hang)
    end_run(run)
    laptime.poll()
    delivering = asyncio.run_coroutine_threadsafe(
        deliver(laptime.app, "slack:C1", DeliveryHooks()), laptime.loop
    )
    assert begun.wait(10)

    if problem != "hangs":
        delivering.result(10)
    running(repo, "test")
    laptime.poll() if problem == "hangs" else laptime.notify()

    eventually(lambda: len(slack.posts) == 2, 10)
    laptime.loop.call_soon_threadsafe(posted.set)
    delivering.result(10)


def test_runs_in_progress_cost_nothing_until_they_change_and_leave_commands_their_share(
    github, repo, slack, laptime, subscribed
):
    runs = [running(repo, "build", "test") for _ in range(4)]
    for _ in range(2):
        laptime.catch_up()
    spent = github.used[TOKEN]
    laptime.poll()
    assert (len(slack.posts), github.used[TOKEN]) == (4, spent)

    github.used[TOKEN] = 3550
    for run in runs:
        end_job(run, "build")
    laptime.catch_up()

    assert github.used[TOKEN] == 3550
    assert laptime.data(f"run {runs[0].link}")["total_seconds"] >= 120

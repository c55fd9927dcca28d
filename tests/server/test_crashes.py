"""Nothing is lost to a crash, an upgrade or a full disk. These run the real `laptime serve`."""

import contextlib
import itertools
import os
import random
import resource
import shutil
import sqlite3
import threading
import time
from collections import Counter
from pathlib import Path

import httpx
import pytest

from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.server.tally import tally

SECRET = "a secret for the hook"


def integrity_errors():
    """List what SQLite finds wrong with the data files."""
    verdicts = []
    for name in "history.db", "state.db", "queue.db":
        with contextlib.closing(sqlite3.connect(Path("data", name))) as connection:
            verdicts += connection.execute("PRAGMA integrity_check").fetchall()
    return [verdict for verdict in verdicts if verdict != ("ok",)]


def test_200_runs_survive_unreliable_webhooks_and_ten_kills(
    github, repo, slack, discord, environment, subscribe, watching, spawn
):
    rng, accepted = random.Random(7), threading.Event()
    slack.scopes.add("channels:history")
    slack.latency = discord.latency = 0.02
    environment(GITHUB_WEBHOOK_SECRET=SECRET)
    subscribe({"slack:C1": "all", "slack:C2": "changes", "discord:101": "all"})
    results = [rng.choice(["success", "success", "failure"]) for _ in range(200)]
    serve = watching()

    def kill_before_recording():
        serve.popen.kill()
        accepted.set()

    for restart in range(10):
        hooks = []
        for result in results[restart * 20 :][:20]:
            run = repo.run(job("test", 1, result))
            hooks += [github.webhook(run, SECRET)] * rng.choice([0, 1, 1, 2, 3])
        # Every other kill comes after a post is accepted and before that is recorded.
        chat = rng.choice([slack, discord])
        chat.after_post = kill_before_recording if restart % 2 else lambda: None
        for hook in rng.sample(hooks, len(hooks)):
            with contextlib.suppress(httpx.TransportError):
                assert serve.post("/github/webhook", *hook).status_code == 202
        if restart % 2:
            assert accepted.wait(30)
        else:
            time.sleep(rng.uniform(0, 2))
        serve.kill()
        chat.after_post = lambda: None
        accepted.clear()
        serve = spawn().ready()

    changes = Counter(
        "broke" if now == "failure" else "fixed"
        for before, now in itertools.pairwise(["success", *results])
        if before != now
    )
    places = (slack, "C1", 200), (slack, "C2", changes.total()), (discord, "101", 200)
    eventually(lambda: all(tally(chat, name)["runs"] >= runs for chat, name, runs in places), 90)
    eventually(lambda: "laptime_queue_depth 0.0" in serve.get("/metrics").text)
    for chat, name, runs in places:
        assert tally(chat, name) == changes + Counter(runs=runs)
    assert (serve.terminate(), integrity_errors()) == (0, [])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Filling a disk this way takes Linux")
def test_a_disk_that_fills_while_a_post_is_in_flight_recovers_with_nothing_lost_or_doubled(
    github, repo, slack, subscribe, watching
):
    subscribe({"slack:C1": "all"})
    serve = watching(GITHUB_WEBHOOK_SECRET=SECRET)
    original_limit = resource.prlimit(serve.popen.pid, resource.RLIMIT_FSIZE)

    def fill():
        resource.prlimit(serve.popen.pid, resource.RLIMIT_FSIZE, (30_000, -1))

    slack.after_post = fill
    repo.run()
    eventually(lambda: slack.posts)
    slack.after_post = lambda: None
    run = repo.run()
    assert serve.post("/github/webhook", *github.webhook(run, SECRET)).status_code == 503
    refusal = slack.command(f"run {run.link}").text
    assert ("Check that its disk has space" in refusal, str(Path.cwd()) in refusal) == (True, False)
    eventually(lambda: "watcher" in serve.down())

    resource.prlimit(serve.popen.pid, resource.RLIMIT_FSIZE, original_limit)
    eventually(lambda: len(slack.posts) > 1 and not serve.down(), 60)
    assert [post.text[:17] for post in slack.posts] == ["✅ widgets · CI #1", "✅ widgets · CI #2"]
    assert (serve.terminate(), integrity_errors()) == (0, [])


def test_a_workflow_whose_end_could_not_be_written_does_not_block_its_channel(
    repo, slack, subscribe, watching
):
    subscribe({"slack:C1": "all"})
    serve = watching()
    repo.run()
    eventually(lambda: serve.metric('deliveries_total{outcome="sent"}'))
    unfinish = """
        UPDATE workflow_status SET status = 'PENDING' WHERE name = 'deliver' AND status = 'SUCCESS'
    """
    with contextlib.closing(sqlite3.connect("data/queue.db", 30, isolation_level=None)) as queue:
        eventually(lambda: queue.execute(unfinish).rowcount)
    repo.run()
    eventually(lambda: len(slack.posts) == 2)


def test_a_backup_made_while_serving_restores_history_subscriptions_and_the_outbox(
    github, repo, slack, spawn, cli
):
    serve = spawn().ready()
    slack.command("subscribe acme/widgets on:all")
    old = repo.run(job("build", 754))
    eventually(lambda: slack.posts)
    slack.latency = 600
    repo.run()
    eventually(lambda: slack.calls["chat.postMessage"] == 2)

    assert cli("backup", "copy").out.split() == ["copy/history.db", "copy/state.db"]
    assert "holds Laptime's files already" in cli("backup", "copy").err

    serve.kill()
    shutil.rmtree(os.environ["LAPTIME_DATA_DIR"])
    repo.runs.remove(old)
    slack.latency = 0
    spawn(LAPTIME_DATA_DIR="copy").ready()

    assert "12m 34s" in slack.command(f"run {old.link}").text
    assert "acme/widgets" in slack.command("subscriptions").text
    eventually(lambda: len(slack.posts) > 1)
    assert [post.text[:17] for post in slack.posts] == ["✅ widgets · CI #1", "✅ widgets · CI #2"]

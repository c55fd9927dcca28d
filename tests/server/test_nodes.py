"""Several nodes on a real PostgreSQL, each with a disk of its own."""

import contextlib
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter

import pytest

from tests.fakes.github_events import end_job, end_run, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.fakes.slack import refusal
from tests.server.tally import tally


@pytest.fixture
def node(postgres, github, spawn):
    """Start a node with its own token, which identifies its requests to GitHub."""

    def start(name, command="serve", **variables):
        github.tokens[name] = None
        return spawn(command, GITHUB_TOKEN=name, LAPTIME_DATA_DIR=name, **variables).ready()

    return start


def both_notified(slack, discord, runs):
    return min(tally(slack, "C1")["runs"], tally(discord, "101")["runs"]) >= runs


def test_the_others_go_on_without_a_dead_leader_and_without_any_disk(
    postgres, github, repo, slack, discord, node
):
    slack.scopes.add("channels:history")
    leader, second, killed = node("one"), node("two"), threading.Event()
    for chat in slack, discord:
        assert "Subscribed" in chat.command("subscribe acme/widgets on:all").text
    assert (len(discord.sockets), len(slack.sockets), second.down()) == (1, 2, set())

    # Whichever node takes the post, the leader dies with it unanswered.
    second.popen.send_signal(signal.SIGSTOP)
    slack.after_post = lambda: leader.popen.kill() or killed.set()
    repo.run()
    repo.run()
    was_killed = killed.wait(8)
    second.popen.send_signal(signal.SIGCONT)
    assert was_killed or killed.wait(30)
    slack.after_post = lambda: None
    leader.kill()
    repo.run()

    eventually(lambda: both_notified(slack, discord, 3), 30)
    assert all("CI #3" in chat.command("run acme/widgets").text for chat in (slack, discord))
    assert (len(discord.sockets), discord.logins) == (1, 2)

    second.kill()
    for disk in "one", "two":
        shutil.rmtree(disk)
    repo.run()
    third = node(
        "three",
        LAPTIME_DATABASE_URL=postgres.url.replace("postgresql:", "postgres:"),
    )
    eventually(lambda: both_notified(slack, discord, 4) and not third.metric("queue_depth"))
    assert "acme/widgets" in slack.command("subscriptions").text
    assert [tally(slack, "C1"), tally(discord, "101")] == [Counter(runs=4)] * 2


def test_two_channels_and_a_watch_get_one_diagnosis_from_three_nodes(
    postgres, github, repo, slack, discord, node, cli
):
    log = pytest_output("test_auth")
    github.logs.set(repo.run(job("test", 60, "failure"), at=int(time.time()) - 900), "test", log)
    node("one"), node("two", "worker"), node("three", "worker")
    for chat in slack, discord:
        chat.command("subscribe acme/widgets on:failures branch:*")
    run = running(repo, "test", branch="topic", event="pull_request")
    slack.command(f"watch https://github.com/acme/widgets/actions/runs/{run.id}")

    async def fail():
        """Run on the fake's loop, so that no node sees a failed job in an unfinished run."""
        end_job(run, "test", "failure")
        end_run(run)
        return github.logs.set(run, "test", log)

    job_id = github.call(fail())

    def verdicts():
        return [post.text for post in (*slack.posts, *discord.posts) if "test_auth" in post.text]

    eventually(lambda: len(verdicts()) == 3, 30)
    assert all("Probably not this change" in text for text in verdicts())
    assert sum(f"/jobs/{job_id}/logs" in asked.path for asked in github.log) == 1
    cli("backup", "copy")
    with contextlib.closing(sqlite3.connect("copy/state.db")) as copy:
        readers = "SELECT phase, count(*) FROM diagnosis_readers GROUP BY run_id, attempt, phase"
        assert copy.execute(readers).fetchall() == [("final", 3)]


def test_a_restart_of_postgresql_loses_and_doubles_nothing(postgres, repo, slack, discord, node):
    """The bot cannot read either chat's history, so only the posting node knows of a post."""
    discord.remembers_nonces = False
    nodes = node("one"), node("two")
    for chat in slack, discord:
        chat.command("subscribe acme/widgets on:all")
    slack.after_post = postgres.stop
    for _ in range(3):
        repo.run()
    eventually(lambda: slack.posts and "lock" in nodes[0].down())
    slack.after_post = lambda: None
    repo.run()
    postgres.start()

    eventually(
        lambda: both_notified(slack, discord, 4) and not any(member.down() for member in nodes), 90
    )
    assert [tally(slack, "C1"), tally(discord, "101")] == [Counter(runs=4)] * 2
    assert len(discord.sockets) == 1

    # With the database gone, a node still has to stop when told to.
    postgres.stop()
    assert nodes[0].terminate() == 0


def test_a_leader_that_freezes_is_replaced_and_steps_down_when_it_resumes(
    github, repo, slack, discord, node
):
    slack.scopes.add("channels:history")
    leader = node("one")
    for chat in slack, discord:
        chat.command("subscribe acme/widgets on:all")
    slack.after_post = lambda: leader.popen.send_signal(signal.SIGSTOP)
    for _ in range(3):
        repo.run()
    eventually(lambda: slack.posts)
    slack.after_post = lambda: None
    second = node("two")

    eventually(lambda: both_notified(slack, discord, 3) and "Leading" in second.log, 120)
    leader.popen.send_signal(signal.SIGCONT)
    eventually(lambda: "Lost this node's lock" in leader.log and len(discord.sockets) == 1)
    eventually(lambda: not leader.down())

    def tokens_in_use():
        github.log.clear()
        time.sleep(2.5)
        return {asked.token for asked in github.log}

    # The old leader may finish the work that it had begun, but it must stop polling.
    eventually(lambda: tokens_in_use() == {"two"})
    assert [tally(slack, "C1"), tally(discord, "101")] == [Counter(runs=3)] * 2


def test_a_worker_uses_the_access_rules_of_serve(postgres, github, slack, node, cli):
    secret = github.repo("acme/secret", "private")
    serve = node("one", LAPTIME_ALLOW="acme/*", LAPTIME_WORKER_ID="one")
    worker = node("two", "worker")
    slack.command("subscribe acme/secret on:all")
    refusing = [True]
    slack.interfere = lambda method, _: (
        refusal("fatal_error") if refusing and method == "chat.postMessage" else None
    )
    secret.run()
    eventually(lambda: slack.calls["chat.postMessage"])
    assert serve.terminate() == 0
    refusing.clear()

    eventually(lambda: slack.posts)
    assert (len(slack.sockets), worker.terminate()) == (0, 0)
    assert cli("backup", "copy").out.split() == ["copy/state.db"]
    with contextlib.closing(sqlite3.connect("copy/state.db")) as copy:
        assert copy.execute("SELECT repo FROM subscriptions").fetchall() == [("acme/secret",)]


def test_a_worker_recovers_the_post_that_the_last_serve_died_with(repo, slack, node):
    slack.scopes.add("channels:history")
    serve, killed = node("one"), threading.Event()
    slack.command("subscribe acme/widgets on:all")
    slack.after_post = lambda: serve.popen.kill() or killed.set()
    repo.run()
    repo.run()
    assert killed.wait(30)
    slack.after_post = lambda: None
    serve.kill()

    node("two", "worker")

    eventually(lambda: tally(slack, "C1")["runs"] >= 2)
    assert tally(slack, "C1") == Counter(runs=2)

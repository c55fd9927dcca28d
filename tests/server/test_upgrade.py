"""Release 0.1, taken from git, is killed with work in flight, and this release resumes it."""

import io
import re
import sqlite3
import subprocess
import tarfile
import threading
from contextlib import closing
from functools import partial

import pytest

from tests.fakes.loopback import eventually
from tests.harness import ROOT, cold_popen

RELEASE = "3cb9c98"


@pytest.fixture
def released(tmp_path, spawn):
    """Spawn that release, which loads certificates even for plain HTTP."""
    archive = subprocess.run(["git", "archive", RELEASE, "bot"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout does not have the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "released", filter="data")
    return partial(spawn, cwd=tmp_path / "released", popen=cold_popen, SSL_CERT_FILE="")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_outbox_of_release_0_1_is_posted_once(request, database, repo, slack, released, spawn):
    if database == "postgres":
        # Release 0.1 knows the database's URL only by its former name.
        released = partial(released, LAPTIME_QUEUE_URL=request.getfixturevalue("postgres").url)
    old = [released().ready()]
    if database == "postgres":
        old.append(released("worker", LAPTIME_WORKER_ID="one").ready())
    slack.scopes.add("channels:history")
    slack.command("subscribe acme/widgets on:all")
    killed = threading.Event()
    slack.after_post = lambda: [process.popen.kill() for process in old] and killed.set()
    repo.run()
    repo.run()
    assert killed.wait(30)
    slack.after_post = lambda: None
    for process in old:
        process.kill()

    serve = spawn().ready()
    eventually(lambda: len(slack.posts) > 1 and not serve.metric("queue_depth"))
    assert [re.search(r"CI #\d passed", post.text)[0][3:5] for post in slack.posts] == ["#1", "#2"]
    assert "Removed 1 subscription" in slack.command("unsubscribe 1").text
    assert "unsubscribe 2" in slack.command("subscribe acme/widgets on:failures").text
    assert (serve.terminate(), "level=error" in serve.log) == (0, False)


def test_a_post_that_release_0_1_made_and_had_yet_to_record_is_not_repeated(
    repo, slack, released, spawn
):
    old = released().ready()
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    eventually(lambda: slack.posts and not old.metric("queue_depth"))
    old.kill()
    with closing(sqlite3.connect("data/state.db")) as state, state:
        assert state.execute("UPDATE deliveries SET state = 'pending', unsure = 1").rowcount == 1

    serve = spawn().ready()

    eventually(lambda: not serve.metric("queue_depth"))
    assert len(slack.posts) == 1

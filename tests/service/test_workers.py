"""One `serve` and two workers, on a real PostgreSQL."""

import os
import signal
import threading
from collections import Counter
from pathlib import Path

import pytest

from tests.fakes.loopback import eventually
from tests.postgres import postgres_programs, running_postgres
from tests.service.tally import tally


@pytest.fixture
def postgres(environment):
    if not (programs := postgres_programs()):
        assert not os.environ.get("CI"), "CI has to install PostgreSQL"
        pytest.skip("PostgreSQL's server programs (initdb) are not installed")
    with running_postgres(programs) as (url, server):
        environment(LAPTIME_QUEUE_URL=url)
        yield server


def test_workers_fetch_and_post_and_nothing_is_lost_when_one_is_killed(
    postgres, github, repo, slack, subscribe, watching, spawn
):
    def worker(name):
        github.tokens[f"token-of-{name}"] = None
        own = {"GITHUB_TOKEN": f"token-of-{name}", "LAPTIME_DATA_DIR": f"unused-{name}"}
        return spawn("worker", LAPTIME_WORKER_ID=name, **own).ready()

    channels, killed = ("C1", "C2", "C3"), threading.Event()
    slack.scopes.add("channels:history")
    subscribe({f"slack:{channel}": "all" for channel in channels})
    serve, first = watching(), worker("one")
    slack.after_post = lambda: first.popen.kill() or killed.set()
    for _ in range(6):
        repo.run()
    assert killed.wait(30)
    slack.after_post = lambda: None

    second = worker("two")
    repo.run()
    restarted = worker("one")

    eventually(lambda: 'outcome="sent"} 21' in serve.get("/metrics").text, 60)
    assert [tally(slack, channel) for channel in channels] == [Counter(runs=7)] * 3
    fetchers = {asked.token for asked in github.log if "/jobs" in asked.path}
    assert fetchers == {"token-of-one", "token-of-two"}
    assert [each.terminate() for each in (second, restarted)] == [0, 0]
    assert not list(Path().glob("unused-*"))

    # With work in hand and the database gone, it still has to stop when told to.
    repo.run()
    eventually(lambda: "laptime_queue_depth 3" in serve.get("/metrics").text)
    postgres.send_signal(signal.SIGINT)
    postgres.wait()
    assert serve.terminate() == 0

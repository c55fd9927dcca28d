"""A worker follows the settings of `serve`."""

import sqlite3
import time
from contextlib import closing

from bot.model.durations import DAY
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.fakes.slack import refusal


def test_a_worker_posts_no_log_lines_when_serve_reads_no_logs(postgres, github, repo, slack, spawn):
    serve = spawn(LAPTIME_READ_LOGS="false", LAPTIME_DATA_DIR="one").ready()
    spawn("worker", LAPTIME_DATA_DIR="two").ready()
    slack.command("subscribe acme/widgets on:all")
    # Slack refuses the post until `serve` has gone, so the worker is the one to write it.
    slack.interfere = lambda method, _: (
        refusal("fatal_error") if method == "chat.postMessage" else None
    )
    failed = repo.run(job("test", conclusion="failure"))
    github.logs.set(failed, "test", pytest_output("test_payroll"))
    eventually(lambda: slack.calls["chat.postMessage"])
    assert serve.terminate() == 0
    slack.interfere = lambda *_: None

    eventually(lambda: slack.posts, 30)

    assert "test_payroll" not in slack.posts[0].text
    assert not [asked for asked in github.log if asked.path.endswith("/logs")]


def test_a_worker_prunes_its_cache_by_the_retention_of_serve(postgres, repo, slack, spawn, cli):
    def cached_runs():
        with closing(sqlite3.connect("data/history.db")) as cache:
            return cache.execute("SELECT count(*) FROM runs").fetchone()[0]

    assert cli("jobs", repo.run(at=int(time.time()) - 5 * DAY).link).code == 0
    assert cached_runs() == 1
    spawn(LAPTIME_RETENTION_DAYS="2", LAPTIME_DATA_DIR="one").ready()

    spawn("worker").ready()

    eventually(lambda: cached_runs() == 0)

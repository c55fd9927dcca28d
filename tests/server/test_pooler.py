"""PostgreSQL behind a real PgBouncer."""

import json
from contextlib import ExitStack

import psycopg
import pytest

from tests.postgres import pgbouncer_program, running_pgbouncer

pytestmark = pytest.mark.skipif(not pgbouncer_program(), reason="PgBouncer is not installed")
REFUSAL = "a pooler in transaction mode, such as PgBouncer"


@pytest.fixture
def pooler(postgres, environment):
    with ExitStack() as stack:

        def start(**settings):
            url = stack.enter_context(running_pgbouncer(postgres, **settings))
            environment(LAPTIME_DATABASE_URL=url)
            return url

        yield start


def database_check(cli):
    checks = json.loads(cli("doctor", "--json").out)["checks"]
    return next(check for check in checks if check["subject"] == "Queue")


def test_a_pooler_in_transaction_mode_is_refused_before_anything_is_written(
    github, slack, pooler, cli, spawn
):
    url = pooler(pool_mode="transaction")

    check = database_check(cli)
    assert (check["status"], REFUSAL in check["detail"]) == ("fault", True)
    for command in "serve", "worker":
        node = spawn(command)
        assert node.popen.wait(30) == 1
        assert REFUSAL in " ".join(node.log.split())

    with psycopg.connect(url) as db:
        assert db.execute("SELECT * FROM pg_locks WHERE locktype = 'advisory'").fetchall() == []
        assert db.execute("SELECT relname FROM pg_stat_user_tables").fetchall() == []


def test_a_pooler_that_rotates_its_backends_is_refused(github, slack, pooler, cli):
    url = pooler(pool_mode="transaction", server_round_robin=1)
    with ExitStack() as stack:
        # Each open transaction makes the pooler open one more backend.
        for _ in range(7):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")

    assert REFUSAL in database_check(cli)["detail"]


def test_a_pooler_in_session_mode_is_accepted(github, slack, pooler, cli, spawn):
    pooler(pool_mode="session")

    assert database_check(cli)["status"] == "ok"
    spawn().ready()
    github.repo("acme/widgets")
    assert "Subscribed" in slack.command("subscribe acme/widgets").text

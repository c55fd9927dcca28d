"""Logins and answered mentions in data from an older release, in PostgreSQL and in a backup."""

import asyncio

from tests.harness import IN_SLACK
from tests.store.databases import install_release, sqlite_rows


def test_they_are_stored_once_in_postgres_and_reach_a_backup(github, postgres, start, cli):
    install_release("0.2", github, postgres)
    laptime = start()
    store, run = laptime.state.conversations, {"repo": 1, "run": 2**40}

    async def claim_at_once():
        return await asyncio.gather(*(store.claim("slack:C1", "1.0") for _ in range(4)))

    laptime.ask("me octocat", IN_SLACK)
    assert sum(laptime.call(claim_at_once())) == 1
    laptime.call(store.remember_run("slack:C1", "1.0", run))
    assert laptime.call(store.run_of(["slack:C1"], "1.0")) == run
    assert laptime.call(store.run_of(["slack:C2"], "1.0")) == {}

    assert cli("backup", "copy").code == 0
    copied = sqlite_rows("copy/state.db")
    assert copied["logins"] == [{"account": "slack:U1", "login": "octocat"}]
    assert [row["message_id"] for row in copied["conversations"]] == ["1.0"]

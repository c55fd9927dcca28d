"""The real `laptime serve`, from its start to its end."""

import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.fakes import discord as fake_discord
from tests.fakes import github as fake_github
from tests.fakes import slack as fake_slack
from tests.fakes.github import failure, signed
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.harness import ROOT, cold_popen

SECRET = "a secret for the hook"


def state():
    with contextlib.closing(sqlite3.connect("data/state.db")) as connection:
        return list(connection.iterdump())


def test_both_chats_are_answered_counted_and_given_history_with_no_secret_logged(
    github, repo, slack, discord, spawn
):
    *_, run = repo.series([job("build", seconds)] for seconds in [*[600] * 20, 900])
    serve = spawn(popen=cold_popen, LAPTIME_LOG_LEVEL="debug").ready()

    assert "slower than usual" not in slack.command(f"run {run.link}").text
    eventually(
        lambda: "slower than usual" in discord.command(f"run {run.link}").text or time.sleep(0.3)
    )

    github.interfere = lambda request: failure(500, f"Echoing {fake_github.TOKEN}")
    refusal = slack.command("run acme/other").text
    metrics = serve.get("/metrics").text
    assert 'laptime_commands_total{command="run",outcome="refused"} 1.0' in metrics
    assert re.search(r"^laptime_github_quota_remaining 49\d\d", metrics, re.MULTILINE)
    assert serve.terminate() == 0
    for secret in fake_github.TOKEN, fake_slack.BOT_TOKEN, fake_slack.APP_TOKEN, fake_discord.TOKEN:
        assert secret not in serve.log + refusal + metrics
    assert re.findall(r"level=(\w+)", serve.log) == ["info", "info"]


def test_a_webhook_is_accepted_as_json_or_form_and_a_bad_one_changes_nothing(
    github, repo, slack, subscribe, spawn
):
    subscribe({"slack:C1": "all"})
    serve = spawn(GITHUB_WEBHOOK_SECRET=SECRET, LAPTIME_POLL_SECONDS="3600").ready()
    eventually(lambda: any('INTO "cursors"' in line for line in state()))
    body, headers = github.webhook(repo.run(), SECRET)
    event, before = json.loads(body), state()
    huge = {"workflow_run": event["workflow_run"] | {"id": 10**30}}
    unsigned = {name: value for name, value in headers.items() if "Signature" not in name}
    bad = [
        (401, body, unsigned),
        (401, *signed(body, "another secret")),
        (401, body + b" ", headers),
        (400, *signed(body[:-9], SECRET)),
        (400, *signed(b"\xff\xfe", SECRET)),
        (400, *signed(b"[]", SECRET, "ping")),
        (400, *signed(b'{"workflow_run": null}', SECRET)),
        (400, *signed(json.dumps(huge).encode(), SECRET)),
        (400, *signed(b"other=1", SECRET, kind="application/x-www-form-urlencoded")),
        (413, *signed(body.ljust(25_000_001), SECRET)),
        (413, iter([body.ljust(25_000_001)]), headers),
        (202, *signed(b'{"zen": "Keep it simple."}', SECRET, "ping")),
    ]

    answers = [serve.post("/github/webhook", *request).status_code for _, *request in bad]

    assert (answers, state()) == ([status for status, *_ in bad], before)

    assert serve.post("/github/webhook", body, headers).status_code == 202
    eventually(lambda: slack.posts)
    form = urlencode({"payload": github.webhook(repo.run(), SECRET)[0]}).encode()
    serve.post("/github/webhook", *signed(form, SECRET, kind="application/x-www-form-urlencoded"))
    eventually(lambda: 'laptime_deliveries_total{outcome="sent"} 2' in serve.get("/metrics").text)
    assert [post.text[:17] for post in slack.posts] == ["✅ widgets · CI #1", "✅ widgets · CI #2"]


def test_slack_over_http_checks_the_signature_and_its_age(repo, slack, spawn):
    serve, command = spawn(SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET="sign").ready(), repo.run().link

    number, *request = slack.over_http(command, "sign")
    forged, stale = slack.over_http(command, "guess"), slack.over_http(command, "sign", age=600)

    assert [serve.post("/slack/events", *bad[1:]).status_code for bad in (forged, stale)] == [
        401
    ] * 2
    assert serve.post("/slack/events", *request).status_code == 200
    assert "CI #1 passed" in slack.reply_to(number).text
    assert (list(slack.replies), serve.post("/github/webhook", b"{}", {}).status_code) == (
        [number],
        404,
    )


def test_health_fails_for_as_long_as_a_chat_connection_is_dead(github, slack, discord, spawn):
    serve = spawn().ready()
    assert serve.get("/healthz").status_code == 200
    released = (
        "slack discord courier digests backfill pruning queue_pruning watcher github_credentials"
    )
    assert serve.get("/healthz").json().keys() >= set(released.split())

    slack.interfere = lambda method, arguments: fake_slack.refusal("fatal_error", 503)
    slack.hang_up()
    # Discord's code for a token that has been revoked.
    discord.hang_up(4004)

    eventually(lambda: serve.down() == {"slack", "discord"})
    assert serve.get("/healthz").status_code == 503
    slack.interfere = lambda method, arguments: None
    eventually(lambda: serve.down() == {"discord"}, 40)


def test_a_second_serve_is_refused_and_an_expired_token_fails_health(
    github, repo, slack, subscribe, watching, spawn
):
    subscribe({"slack:C1": "all"})
    serve = watching()
    Path("empty.toml").touch()

    second = spawn(LAPTIME_CONFIG="empty.toml")

    assert (second.popen.wait(30), "Another laptime serve" in second.log) == (1, True)
    assert "acme/widgets" in slack.command("subscriptions").text
    github.tokens.clear()
    eventually(lambda: serve.get("/healthz").json()["github_credentials"] == "down")


def test_a_digest_from_the_settings_is_posted_once_after_an_outage(repo, slack, configure, spawn):
    due = time.strftime("%H:%M", time.gmtime(time.time() - 600))
    configure(f'[[digest]]\nchannel = "slack:C1"\nrepo = "acme/widgets"\nat = "{due}"')
    repo.run(at=int(time.time()) - 3600)
    assert spawn().ready().terminate() == 0
    with contextlib.closing(sqlite3.connect("data/state.db")) as connection, connection:
        connection.execute("UPDATE schedules SET since = since - 3 * 86400")

    serve = spawn().ready()

    eventually(lambda: 'outcome="sent"' in serve.get("/metrics").text)
    assert ["1 run" in post.text for post in slack.posts] == [True]


@pytest.mark.parametrize(
    ("command", "variables", "fix"),
    [
        ("serve", {"SLACK_BOT_TOKEN": "", "SLACK_APP_TOKEN": ""}, "laptime manifest shows how"),
        ("serve", {"GITHUB_TOKEN": "ghp_wrong"}, "Check GITHUB_TOKEN"),
        (
            "serve",
            {"LAPTIME_DATABASE_URL": "postgresql://me:hunter2@127.0.0.1:9/q"},
            "_DATABASE_URL",
        ),
        ("worker", {}, "LAPTIME_DATABASE_URL"),
        ("serve", {"SLACK_BOT_TOKEN": "hunter2"}, "rejected SLACK_BOT_TOKEN"),
    ],
)
def test_a_start_that_cannot_work_ends_at_once_and_names_the_fix(
    github, slack, spawn, command, variables, fix
):
    process = spawn(command, **variables)

    assert process.popen.wait(30) == 1
    assert fix in process.log.splitlines()[-1]
    assert not re.search("Traceback|hunter2|ghp_wrong", process.log)


def test_the_procfile_works_under_honcho(repo, slack, tmp_path):
    loopback = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LAPTIME_HOST": "127.0.0.1",
    }
    command = [sys.executable, "-m", "honcho", "-d", tmp_path, "-f", ROOT / "Procfile", "start"]

    with Path("honcho.log").open("w") as log:
        honcho = subprocess.Popen(command, stdout=log, env=os.environ | loopback)
    try:
        eventually(lambda: "Serving" in Path("honcho.log").read_text(), 60)
        assert "CI #1 passed" in slack.command(repo.run().link).text
    finally:
        honcho.send_signal(signal.SIGTERM)
        honcho.wait(15)
    assert "event=Stopped" in Path("honcho.log").read_text()

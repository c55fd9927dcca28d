"""A failing repository, channel or platform affects no other in a real `laptime serve`."""

import contextlib
import json
import socket
import sqlite3
import time

from aiohttp import web

from bot.server.health import HealthChecks
from tests.fakes.github import TOKEN, after, failure, missing_permission, signed
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.server.tally import tally

SECRET = "a secret for the hook"
FAIL = job("build", conclusion="failure")


def titles(chat):
    return [post.text.partition("\n")[0] for post in chat.posts]


def hook(serve, github, run):
    return serve.post("/github/webhook", *github.webhook(run, SECRET)).status_code


def test_a_run_list_that_hangs_is_not_noticed_by_other_repositories(
    github, repo, slack, subscribe, watching
):
    slow, third = github.repo("acme/slow"), github.repo("other/third")
    subscribe({"slack:C1": "all"}, "acme/*")
    serve, hung = watching(GITHUB_WEBHOOK_SECRET=SECRET), []

    def hang(request):
        if request.path.endswith("/runs") and "/slow/" in request.path:
            hung.append(request)
            return after(11, failure(504))
        return None

    github.interfere = hang
    eventually(lambda: hung)
    hook(serve, github, slow.run(workflow="Slow"))
    repo.run()
    assert "Subscribed" in slack.command(f"subscribe {third.name}").text
    eventually(lambda: slack.posts)

    assert titles(slack) == ["✅ widgets · CI #1 passed in 1m 0s"]
    assert not any(asked.status == 504 for asked in github.log)


def test_discord_hanging_on_eight_channels_holds_up_nothing_else(
    repo, slack, discord, subscribe, watching
):
    discord.hanging = {str(number) for number in range(201, 209)}
    discord.channels |= discord.hanging
    places = [*(f"discord:{channel}" for channel in discord.hanging), "discord:101", "slack:C1"]
    subscribe(dict.fromkeys(places, "all"))
    serve = watching()
    repo.run()
    repo.run()

    eventually(lambda: len(slack.posts) == len(discord.posts) == 2)
    assert not serve.metric('deliveries_total{outcome="delayed"}')
    discord.hanging = set()
    eventually(lambda: len(discord.posts) == 18, 60)


def test_a_chat_that_is_down_at_the_start_connects_later(repo, slack, discord, subscribe, watching):
    subscribe({"slack:C1": "all", "discord:101": "all"})
    slack.down = discord.down = True
    serve = watching()
    repo.run()
    assert serve.down() == {"slack", "discord"}

    slack.down = False
    eventually(lambda: slack.posts and serve.down() == {"discord"}, 60)
    discord.down = False
    eventually(lambda: discord.posts and not serve.down(), 60)
    assert all("CI #1 passed" in chat.command(f"run {repo.name}").text for chat in (slack, discord))


def test_a_digest_names_the_one_repository_in_twenty_that_fails(github, slack, configure, spawn):
    now = int(time.time())
    for number in range(20):
        github.repo(f"acme/r{number}").run(at=now - 3600)
    github.interfere = lambda request: failure(500) if "/r7/" in request.path else None
    due = time.strftime("%H:%M", time.gmtime(now - 600))
    configure(f'[[digest]]\nchannel = "slack:C1"\nrepo = "acme/*"\nat = "{due}"')
    spawn().ready()
    with contextlib.closing(sqlite3.connect("data/state.db")) as connection, connection:
        connection.execute("UPDATE schedules SET since = since - 3600")

    for text in slack.command("digest acme/*").text, eventually(lambda: slack.posts)[0].text:
        assert "CI digest: 19 runs" in text
        assert "may not show it here: acme/r7." in text


def test_a_repository_is_private_once_any_response_or_webhook_says_so(
    github, repo, slack, discord, subscribe, watching
):
    other = github.repo("acme/gadgets")
    subscribe({"slack:C1": "all"})
    serve = watching(GITHUB_WEBHOOK_SECRET=SECRET)
    slack.command("repo acme/gadgets")
    assert sorted(discord.autocomplete("run", "run", run="acme")) == [other.name, repo.name]

    # One repository shows as private only in its run list, the other only in a webhook.
    github.interfere = lambda request: None if request.path.endswith("/runs") else failure(503)
    repo.visibility = "private"
    repo.run(title="The secret plan")
    event = {
        "action": "privatized",
        "repository": {"id": other.id, "full_name": other.name, "private": True},
    }
    serve.post("/github/webhook", *signed(json.dumps(event).encode(), SECRET, "repository"))

    eventually(lambda: discord.autocomplete("run", "run", run="acme") == [])
    github.interfere = lambda request: failure(503)
    assert "secret" not in slack.command("runs acme/widgets").text
    assert slack.posts == []


def test_a_temporary_404_only_delays_a_message(github, repo, slack, subscribe, watching):
    subscribe({"slack:C1": "all"})
    serve, until = watching(), []

    def vanish(request):
        if "/jobs" in request.path and not until:
            until.append(time.monotonic() + 3)
        missing = until and time.monotonic() < until[0]
        return failure(404) if missing else None

    github.interfere = vanish
    repo.run()
    eventually(lambda: slack.posts)
    assert "Total run time 1m 0s" in slack.posts[0].text
    assert serve.metric('deliveries_total{outcome="delayed"}')


def test_a_run_whose_jobs_never_come_is_reported_without_them(
    github, repo, slack, subscribe, watching
):
    subscribe({"slack:C1": "all"})
    watching()
    github.interfere = lambda request: (
        failure(500) if repo.runs and f"{repo.runs[0].id}/jobs" in request.path else None
    )
    repo.run(FAIL)
    repo.run()
    repo.run(workflow="Docs")

    eventually(lambda: len(slack.posts) == 3, 60)
    assert [title.split(" passed")[0] for title in titles(slack)] == [
        "✅ widgets · Docs #1",
        "❌ widgets · CI #1 failed: broke its branch",
        "✅ widgets · CI #2",
    ]
    assert "could not read its jobs" in slack.posts[1].text


def test_one_bad_item_is_skipped_and_counted(github, repo, slack, subscribe, watching):
    subscribe({"slack:C1": "all"})
    serve = watching(GITHUB_WEBHOOK_SECRET=SECRET)
    assert hook(serve, github, repo.run(run_number=10**20)) == 400
    # Release 0.1 took such a run into its inbox.
    stored = json.dumps({"id": 5, "repo_id": repo.id, "number": 10**20})
    with contextlib.closing(sqlite3.connect("data/state.db")) as connection, connection:
        connection.execute("INSERT INTO inbox VALUES (?, 5, 1, ?, 0)", [repo.id, stored])
    repo.run()

    eventually(lambda: slack.posts)
    assert (titles(slack), serve.down()) == (["✅ widgets · CI #2 passed in 1m 0s"], set())
    assert serve.metric("set_aside_total") >= 3


def test_a_page_from_slack_and_a_failing_response_url_are_retried_soon(
    repo, slack, subscribe, watching
):
    subscribe({"slack:C1": "all"})
    serve = watching()
    page = "<html><body>Service unavailable</body></html>"
    errors = {
        "chat.postMessage": [web.Response(text=page, content_type="text/html")],
        "respond": [web.Response(status=500), web.Response(status=502)],
    }
    slack.interfere = lambda method, _: errors[method].pop() if errors.get(method) else None

    reply = slack.command(repo.run().link)
    eventually(lambda: slack.posts)
    assert ("All jobs" in reply.buttons, "All jobs" in slack.posts[0].buttons) == (True, True)
    assert (any(errors.values()), serve.metric('deliveries_total{outcome="paused"}')) == (
        False,
        0,
    )


def test_a_repository_that_refuses_is_asked_less_and_subscriptions_says_why(
    github, repo, slack, subscribe, watching
):
    github.repo("acme/gadgets")
    subscribe({"slack:C1": "all"}, "acme/widgets,acme/gadgets")
    watching()
    github.interfere = lambda request: (
        missing_permission("actions=read") if "widgets/actions" in request.path else None
    )
    github.log.clear()
    eventually(lambda: sum("gadgets/actions/runs" in asked.path for asked in github.log) >= 8)

    assert sum(asked.status == 403 for asked in github.log) <= 4
    listed = slack.command("subscriptions").text
    assert listed.count("failing: GitHub refused the request. The token needs") == 1


def test_a_webhooks_run_is_posted_until_a_tenth_of_the_quota_is_left(
    github, repo, slack, subscribe, watching
):
    subscribe({"slack:C1": "all"})
    serve = watching(GITHUB_WEBHOOK_SECRET=SECRET)
    github.used[TOKEN] = 4250
    eventually(lambda: serve.metric("github_quota_remaining") <= 750)
    hook(serve, github, repo.run())
    eventually(lambda: slack.posts)
    assert tally(slack, "C1")["runs"] == 1


def test_a_taken_port_ends_the_start_before_any_login_or_migration(
    github, slack, discord, spawn, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = spawn(PORT=str(taken.getsockname()[1]))
        assert serve.popen.wait(30) == 1
    assert "Cannot listen on" in serve.log
    assert (discord.logins, slack.calls.total(), (tmp_path / "data").exists()) == (0, 0, False)


def test_health_fails_while_a_message_is_never_attempted(repo, slack, laptime):
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    laptime.poll()
    progress = HealthChecks(laptime.app)
    progress._started_at = 0
    assert laptime.call(progress.is_delivering())
    laptime.clock.advance(60)
    assert not laptime.call(progress.is_delivering())
    laptime.call(laptime.state.messages.pause("slack:C1", "Archived", laptime.clock() + 60))
    assert laptime.call(progress.is_delivering())

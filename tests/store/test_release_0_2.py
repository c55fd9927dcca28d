"""Release 0.2's data opens whole, and what was in progress carries on. Never edit `released/`.

The dumps were written by release 0.2 against `world_0_2.World`, with these Slack channels:

C1  `on:commits`: a live message and the reply under it. Someone watches the same run.
C2  An incident in two repositories.
C3  `on:stuck`: an alert that has not cleared.
C4  Muted for two hours.
C5  Archived, with a catch-up and a digest pending.
C6  `on:slow`: a slowdown that has been announced.
C7  `on:failures`: one message pending, and one more run in the inbox.
"""

import itertools
import json
from collections import Counter

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from bot.model.durations import HOUR, MINUTE
from bot.notify.ingest import ingest
from bot.notify.watches.checks import check_repo, due_repos
from tests.fakes.github import failure
from tests.fakes.github_events import end_run
from tests.fakes.github_world import job
from tests.fakes.messages import ChatMessage
from tests.harness import IN_SLACK
from tests.live_runs import cancel, title
from tests.store.databases import RELEASES, install_release, postgres_rows, sqlite_rows
from tests.store.world_0_2 import RECORDED_AT, World


@pytest.fixture
def clock(clock):
    """Start the clock just after the data was written."""
    clock.set(RECORDED_AT + MINUTE)
    return clock


@pytest.fixture
def world(github):
    world = World(github)
    world.add_runs()
    world.fail_a_job_of_the_live_run()
    world.add_late_runs()
    return world


@pytest.fixture
def old_posts(slack):
    """Put the messages that release 0.2 posted into Slack."""
    slack.channels |= {f"C{number}": {"is_member": True} for number in range(4, 8)}
    posts = json.loads((RELEASES / "0.2" / "slack_posts.json").read_text(encoding="utf-8"))
    # The fake numbers new posts from 1, so it has to skip the ids that these have.
    slack._ids = itertools.count(100)
    slack.posts += [ChatMessage(raw={}, **post) for post in posts]
    return list(slack.posts)


def values_in(data):
    """Count the values at every depth, inside JSON too. Renaming a column or key changes none."""
    if isinstance(data, str) and data.startswith(("{", "[")):
        return values_in(json.loads(data))
    if isinstance(data, dict):
        return values_in(list(data.values()))
    if isinstance(data, list | tuple):
        counts = Counter()
        for item in data:
            counts.update(values_in(item))
        return counts
    return Counter([repr(data)])


def assert_opens_whole(laptime, before, read_rows):
    state = laptime.state
    laptime.call(state.database.open())
    assert all(before.values()), "Every table has to have a row"
    assert values_in(before) - values_in(read_rows()) == {}

    # A JSON key that is no longer read would silently give way to its field's default.
    keys = [row["key"] for row in before["messages"]]
    subjects = [message.subject for message in laptime.call(state.messages.find(keys)).values()]
    assert len({type(subject) for subject in subjects}) == 9
    (watch,) = laptime.call(state.watches.watches())
    loaded = {
        ("messages", "subject"): subjects,
        ("watches", "watch"): [replace(watch, id=0)],
        ("alerts", "message"): laptime.call(state.alerts.open_alerts()),
        ("inbox", "run"): laptime.call(state.results.inbox(2)).values(),
    }
    for (table, column), objects in loaded.items():
        stored = values_in([row[column] for row in before[table]])
        assert stored - values_in([to_builtins(item) for item in objects]) == {}, table


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_release_0_2_data_opens_whole_and_everything_in_progress_carries_on(
    request, database, world, github, slack, old_posts, start
):
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    install_release("0.2", github, postgres)

    def read_rows():
        return postgres_rows(postgres) if postgres else sqlite_rows("data/state.db")

    def work_after(seconds):
        laptime.clock.advance(seconds)
        for repo in world.widgets, world.gears, world.engine, *world.services:
            laptime.call(ingest(laptime.app, repo.id))
        for repo_id in laptime.call(due_repos(laptime.app, int(laptime.clock()))):
            laptime.call(check_repo(laptime.app, repo_id))
        laptime.tick()
        for _ in range(2):
            laptime.deliver()
            laptime.clock.advance(10)

    def new_posts(channel):
        return [post for post in slack.posts[len(old_posts) :] if post.channel == channel]

    def old_post(words):
        return next(post for post in old_posts if words in post.text)

    before = read_rows()
    laptime = start()
    assert_opens_whole(laptime, before, read_rows)

    # Only the inbox knows of this run.
    world.gears.runs.remove(world.in_inbox)
    laptime.call(ingest(laptime.app, world.gears.id))
    world.gears.runs.append(world.in_inbox)
    assert laptime.call(laptime.state.results.recorded_attempts(2, [world.in_inbox.id]))
    # Only the stored excerpt has the name of the failed test.
    github.interfere = lambda request: failure(404) if request.path.endswith("/logs") else None
    assert "test_refresh" in laptime.text(f"why {world.live.link}")

    end_run(world.live)
    cancel(world.stuck)
    for service in world.services:
        service.run()
    work_after(20 * MINUTE)

    assert "⏳" not in old_post("Drop the old parser").edits[-1].text
    assert "seems to be over" in old_post("incident").now.text
    assert "leared" in title(old_post("stuck").now)
    assert [new_posts(channel) for channel in ("C1", "C2", "C3", "C4")] == [[]] * 4
    (ended,) = new_posts("D1")
    assert "CI #1 failed" in title(ended)
    assert laptime.call(laptime.state.watches.watches()) == []
    digest, catch_up = sorted(new_posts("C5"), key=lambda post: "Catching up" in post.text)
    assert ("acme/engine" in digest.text, title(catch_up)) == (
        True,
        "Catching up: 32 runs finished",
    )
    lint, docs = new_posts("C7")
    assert ("Lint #1 failed" in lint.text, "Docs #1 failed" in docs.text) == (True, True)
    assert lint.pings == docs.pings == ["<@U7>"]

    world.engine.run(job("test", 900))
    world.gears.run()
    work_after(2 * HOUR)

    assert "mute has ended" in " ".join(map(title, new_posts("C4")))
    assert "fixed" in " ".join(map(title, new_posts("C4")))
    assert (new_posts("C6"), laptime.pending_count()) == ([], 0)
    # A new row must not be given an id that is in use.
    laptime.ask("subscribe acme/engine", IN_SLACK)
    assert len(laptime.call(laptime.state.subscriptions.subscriptions())) == 9


def test_released_history_and_settings_answer_without_github(world, github, slack, start):
    install_release("0.2", github)
    github.interfere = lambda request: failure(429, retry_after=900)
    before = sqlite_rows("data/history.db")
    laptime = start()

    run = laptime.data(f"run acme/widgets {world.rerun.id}")
    build = laptime.data(f"job acme/widgets {world.rerun.id} name:build")
    (digest,) = laptime.data("subscriptions")["digests"]
    failures = laptime.ask("subscriptions", replace(IN_SLACK, channel="slack:C7")).data

    after = sqlite_rows("data/history.db")
    assert all(len(after[table]) >= len(rows) > 0 for table, rows in before.items())
    assert (run["run"]["title"], run["executed_seconds"]) == ("Größe", 780)
    assert "'Install', 'conclusion': 'success', 'seconds': 100" in str(build)
    assert (digest["at"], digest["tz"], digest["every"]) == ("09:30", "Europe/Berlin", "day")
    assert failures["subscriptions"][0]["filters"]["branch"] == ("main", "!wip/*")
    assert laptime.call(laptime.state.channels.default_repo("slack:C1")) == (1, 101)

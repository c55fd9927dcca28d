"""What each release wrote has to open, whole, in every later one. Never edit `released/`."""

from pathlib import Path

import pytest

from bot.commands.buttons import decode
from bot.model.caller import TERMINAL_USER
from tests.fakes.github import failure
from tests.harness import IN_SLACK
from tests.store.databases import RELEASES, connected, install_release

SHARE = "1:runs:v57692118857772778.P1"


@pytest.fixture
def release(github):
    """Install release 0.1's data. `test_release_0_2.py` has the same checks for release 0.2."""
    install_release("0.1", github)


def test_released_history_answers_without_github(github, release, laptime):
    github.interfere = lambda request: failure(429, retry_after=900)

    run = laptime.data("run acme/widgets 20000000005")
    build = laptime.data("job acme/widgets 20000000005 name:build")

    assert (run["total_seconds"], run["executed_seconds"], run["change_seconds"]) == (
        1380,
        780,
        180,
    )
    assert (run["run"]["title"], run["previous"]["number"]) == ("Größe: fix the widget", 1)
    assert "'Install', 'conclusion': 'success', 'seconds': 100" in str(build)


def test_released_subscriptions_defaults_and_buttons_still_hold(github, release, laptime):
    github.interfere = lambda request: failure(429, retry_after=900)

    listed = laptime.ask("subscriptions", IN_SLACK).data
    share = laptime.call(laptime.dispatcher.answer(lambda: decode(SHARE), TERMINAL_USER))

    (subscription,), (digest,) = listed["subscriptions"], listed["digests"]
    assert (subscription["on"], subscription["filters"]["branch"]) == (
        ("failures",),
        ("main", "!wip/*"),
    )
    assert (digest["at"], digest["tz"], digest["every"]) == ("09:30", "Europe/Berlin", "weekday")
    assert laptime.call(laptime.state.channels.default_repo("slack:C1")) == (1, 100)
    assert (share.failed, len(share.report.data["runs"])) == (False, 1)


def test_released_unfinished_work_can_be_read(release, laptime):
    store = laptime.state.messages
    queues = [laptime.call(store.channel_queue(channel)) for channel in ("slack:C1", "slack:C2")]
    pending = [message.subject for queue in queues for message in queue.unblocked]

    assert list(laptime.call(store.paused_channels())) == ["slack:C2"]
    assert [subject.__struct_config__.tag for subject in pending] == ["run", "digest", "catch_up"]
    assert (pending[0].transition, pending[0].pings) == ("broke", ("user:U7",))
    assert [run.number for run in laptime.call(laptime.state.results.inbox(1)).values()] == [4]
    assert laptime.call(laptime.state.polls.cursor(1)).newest_run_id == 20000000010


@pytest.mark.parametrize(("name", "command"), [("history", "runs a/b"), ("state", "subscriptions")])
@pytest.mark.parametrize("version", sorted(path.name for path in RELEASES.iterdir()))
def test_data_from_a_newer_release_is_refused_and_left_alone(github, cli, version, name, command):
    install_release(version, github)
    with connected(name) as connection, connection:
        connection.execute("INSERT INTO _sqlite_migrations VALUES (99, 'laptime', 'later', '2099')")
    before = Path("data", f"{name}.db").read_bytes()

    code, _, err = cli(*command.split())

    assert (code, "written by a newer release" in err) == (1, True)
    assert Path("data", f"{name}.db").read_bytes() == before

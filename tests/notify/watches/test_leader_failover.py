"""Watches and alerts in the real `laptime serve`."""

import pytest

from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.live_runs import queued, running, title
from tests.server.conftest import postgres  # noqa: F401


def posts_titled(chat, words):
    return [post for post in chat.posts if words in title(post.now)]


@pytest.mark.usefixtures("postgres")
def test_a_new_leader_with_no_disk_goes_on_where_a_killed_one_left_off(
    repo, slack, discord, environment, spawn
):
    environment(LAPTIME_POLL_SECONDS=1)
    leader, chats = spawn(LAPTIME_DATA_DIR="one").ready(), (slack, discord)
    run, stuck = running(repo), queued(repo)
    for chat in chats:
        chat.command(f"watch {run.link}")
        chat.command("subscribe acme/widgets on:stuck")
    end_job(run, "lint", "failure")
    eventually(
        lambda: all(posts_titled(c, "lint failed") and posts_titled(c, "stuck") for c in chats), 30
    )
    eventually(lambda: not leader.metric("queue_depth"))

    leader.kill()
    end_run(run)
    stuck.finish(job("x"))
    spawn(LAPTIME_DATA_DIR="two").ready()

    eventually(
        lambda: all(posts_titled(c, "failed after") and posts_titled(c, "cleared") for c in chats),
        40,
    )
    for chat in chats:
        assert [len(posts_titled(chat, w)) for w in ("lint failed", "failed after", "cleared")] == [
            1
        ] * 3

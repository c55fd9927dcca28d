"""No private byte reaches a direct message or an edit, even after access is withdrawn."""

import json

import pytest

from tests.fakes.github_events import end_job, end_run
from tests.harness import IN_SLACK
from tests.live_runs import DAY, queued, running

SECRET = "hushhush"
RULE = '[[access]]\nrepos = ["acme/*"]\nchannels = ["slack:C1", "discord:101"]\n'


@pytest.fixture
def run(github):
    repo = github.repo(f"acme/{SECRET}", "private")
    return running(repo, SECRET, "other", workflow=SECRET, title=SECRET, actor="ada")


def leaks(posts):
    return SECRET in json.dumps([message.raw for post in posts for message in (post, *post.edits)])


@pytest.mark.parametrize("withdrawn", ["rule", "membership"])
def test_each_message_checks_the_rule_and_the_membership_again(
    run, chat, configure, start, new_posts, withdrawn
):
    configure(RULE)
    laptime = start()
    chat.command(f"watch {run.link}")
    end_job(run, SECRET, "failure")
    (first,) = new_posts(laptime, chat)
    assert leaks([first])
    assert not first.buttons

    if withdrawn == "rule":
        configure("")
        laptime = start()
    else:
        chat.outsiders.add((chat.channel, chat.user))
    end_run(run)

    assert not new_posts(laptime, chat)
    assert not laptime.pending_count()


def test_a_private_run_is_watched_and_listed_only_where_it_may_be_seen(run, chat, configure, start):
    configure(RULE)
    start()
    assert "no access rule" in chat.command(f"watch {run.link}", channel=chat.other_channel).text
    chat.outsiders.add((chat.channel, chat.user))
    assert "channel that you are in" in chat.command(f"watch {run.link}").text
    assert not chat.posts

    chat.outsiders.clear()
    chat.command(f"watch {run.link}")

    assert leaks([chat.command("watch")])
    assert not leaks([chat.command("watch", channel=chat.other_channel)])


def test_a_repository_that_turns_private_is_no_longer_reported(run, slack, laptime, new_posts):
    run.repo.visibility, run.repo.pulls[7] = "public", "0" * 40
    for what in run.link, f"{run.repo.name} pr:7":
        laptime.ask(f"watch {what}", IN_SLACK)
    run.repo.visibility = "private"
    end_run(run)

    assert not new_posts(laptime, slack)
    assert not new_posts(laptime, slack, 20 * DAY)


def test_an_actor_is_seen_from_the_channel_of_the_watch(run, slack, configure, start, new_posts):
    configure(RULE)
    laptime = start()
    laptime.ask(f"subscribe {run.repo.name} on:slow", IN_SLACK)
    slack.command("watch actor:ada")
    slack.command("watch actor:ada", channel="C2", user="U2")
    end_run(run)

    assert [post.channel for post in new_posts(laptime, slack)] == ["D1"]


def test_an_alert_names_only_what_the_channel_may_see_at_each_edit(
    github, repo, run, slack, configure, start, new_posts
):
    configure(RULE)
    laptime = start()
    for channel in "C1", "C2":
        slack.command("subscribe acme/* on:stuck", channel=channel)
    queued(run.repo, workflow=SECRET)
    (allowed,) = new_posts(laptime, slack)
    assert (allowed.channel, leaks([allowed])) == ("C1", True)
    queued(repo)
    (other,) = new_posts(laptime, slack)
    while_allowed = len(allowed.edits)

    configure("")
    laptime = start()
    queued(repo)
    assert not new_posts(laptime, slack)

    assert len(allowed.edits) > while_allowed
    assert "acme/widgets" in allowed.now.text
    assert not leaks([other, *allowed.edits[while_allowed:]])

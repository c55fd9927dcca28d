"""A message is posted once and then edited, on both real libraries."""

import pytest

from bot.model.errors import ChannelClosed, MessageGone
from bot.model.messages import Message, RunNotice
from bot.report.report import Action, Report
from bot.store.state.outbox import enqueue, request_edit
from tests.outbox import write_outbox


@pytest.fixture
def channel(chat):
    if chat.platform == "slack":
        chat.scopes.add("channels:history")
    chat.shows_history = True
    return f"{chat.platform}:{chat.channel}"


@pytest.fixture
def poster(chat, laptime):
    return laptime.app.chats[chat.platform]


def notice_for(run):
    return RunNotice(run.repo.id, run.id, 1, "passed", "CI")


def test_a_post_can_be_edited_replied_to_and_found(chat, laptime, poster, channel):
    first = Report("First", actions=(Action("All jobs", "jobs"),))
    posted = laptime.call(poster.post(channel, first, "one"))
    reply = laptime.call(poster.post(channel, Report("Reply"), "two", posted))
    laptime.call(poster.edit(channel, posted, Report("@everyone Second"), "one"))

    parent, child = chat.posts
    assert ("Second" in parent.now.text, parent.now.buttons) == (True, {})
    assert (child.id, child.parent) == (reply, posted)
    asked = ("one", None), ("two", posted), ("three", None)
    assert [laptime.call(poster.find_message(channel, *lookup)) for lookup in asked] == [
        posted,
        reply,
        None,
    ]

    parent.deleted = True
    with pytest.raises(MessageGone):
        laptime.call(poster.edit(channel, posted, first, "one"))


def test_a_person_can_be_written_to(chat, laptime, poster):
    direct = laptime.call(poster.direct_channel(f"{chat.platform}:{chat.user}"))
    laptime.call(poster.post(direct, Report("For you"), "one"))
    assert [post.channel for post in chat.posts] == [
        {"slack": "D1", "discord": "997"}[chat.platform]
    ]


def test_closed_direct_messages_are_named(discord, laptime):
    discord.channels.add("997")
    discord.closed_dms.add("997")
    with pytest.raises(ChannelClosed, match="Privacy Settings"):
        laptime.call(laptime.app.chats["discord"].post("discord:997", Report("For you"), "one"))


def test_a_reply_becomes_a_plain_post_without_history_permission(discord, laptime):
    poster = laptime.app.chats["discord"]
    posted = laptime.call(poster.post("discord:101", Report("First"), "one"))
    laptime.call(poster.post("discord:101", Report("Reply"), "two", posted))
    assert [post.parent for post in discord.posts] == [None, None]


def test_a_burst_of_changes_is_one_edit_and_a_repeat_is_none(repo, chat, laptime, channel):
    first, second = repo.run(), repo.run()
    child = Message("child", channel, notice_for(first), parent="parent")
    write_outbox(laptime, enqueue, [Message("parent", channel, notice_for(first)), child])
    laptime.deliver()
    for run in first, first, second:
        write_outbox(laptime, request_edit, "parent", notice_for(run))
    laptime.deliver(ignore_delays=True)
    write_outbox(laptime, request_edit, "parent", None)
    laptime.deliver(ignore_delays=True)

    parent, reply = chat.posts
    assert ["CI #2" in edit.text for edit in parent.edits] == [True]
    assert (reply.parent, laptime.pending_count()) == (parent.id, 0)


def test_a_deleted_message_stays_deleted(repo, chat, laptime, channel):
    write_outbox(laptime, enqueue, [Message("one", channel, notice_for(repo.run()))])
    laptime.deliver()
    chat.posts[0].deleted = True
    for _ in range(2):
        write_outbox(laptime, request_edit, "one", notice_for(repo.run()))
        laptime.deliver(ignore_delays=True)
    assert (len(chat.posts), laptime.pending_count()) == (1, 0)

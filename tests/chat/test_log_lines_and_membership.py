"""Tests of log lines in messages, channel membership and platform rate limits."""

import json

import pytest

from bot.chat.terminal.screen import show
from bot.model.errors import NotPosted, Unavailable
from bot.report.report import Report, row, section
from tests.fakes import discord_guild
from tests.fakes.slack import refusal

LINES = (
    "@everyone <!channel> <@U1> <@7> ``` [x](https://e.invalid)",
    "    key: C:\\_a\\*b* &amp;",
    "\tat \x1b[31mred\nnext",
)


def with_lines(*lines, rows=1):
    return Report("Why", sections=(section("", [row("test", lines=lines), row("after")] * rows),))


@pytest.fixture
def post(chat, laptime):
    poster, place = laptime.app.chats[chat.platform], f"{chat.platform}:{chat.channel}"

    def send(report):
        laptime.call(poster.post(place, report, str(len(chat.posts))))
        return chat.posts[-1]

    return send


@pytest.fixture
def is_member(laptime):
    def ask(chat, channel, user):
        names = (f"{chat.platform}:{name}" for name in (channel, user))
        return laptime.call(laptime.app.chats[chat.platform].is_member(*names))

    return ask


@pytest.mark.parametrize("rich", [True, False])
def test_lines_stay_text_between_their_row_and_the_next(chat, post, rich):
    chat.rejects_rich = not rich

    seen = post(with_lines(*LINES))

    shown = seen.text.replace("&amp;amp;", "&amp;").replace("│ ", "").splitlines()
    first = shown.index("test") + 1
    assert "(https://e.invalid)" in shown[first]
    assert shown[first + 1 : first + 4] == [LINES[1], "    at red next", "after"]
    assert seen.pings == []
    if rich:
        fence = "rich_text_preformatted" if chat.platform == "slack" else "```"
        assert json.dumps(seen.raw).count(fence) == {"slack": 1, "discord": 2}[chat.platform]


@pytest.mark.parametrize("rich", [True, False])
def test_too_many_lines_are_cut_and_the_first_row_keeps_some(chat, post, rich):
    chat.rejects_rich = not rich

    seen = post(with_lines(*(f"line {n} " + "😀_" * 300 for n in range(300)), rows=3))

    assert ("line 1 " in seen.text, "line 299" in seen.text) == (True, False)
    assert "… and 5 more" in seen.text


def test_a_terminal_shows_lines_without_their_controls(capsys):
    show(with_lines(*LINES))

    lines = ["test", *(f"    {line}" for line in (*LINES[:2], "    at red next")), "after"]
    assert capsys.readouterr().out.splitlines()[2:] == lines


def test_a_rejected_edit_falls_back_to_a_form_that_can_replace_rich_text(slack, laptime):
    poster = laptime.app.chats["slack"]
    posted = laptime.call(poster.post("slack:C1", Report("First"), "one"))
    slack.interfere = lambda _, sent: (
        refusal("invalid_blocks") if "preformatted" in str(sent) else None
    )

    laptime.call(poster.edit("slack:C1", posted, with_lines("a line"), "one"))

    assert "a line" in slack.posts[0].now.text


def test_membership_is_never_cached(chat, is_member):
    user = {"slack": "U9", "discord": "9"}[chat.platform]
    assert is_member(chat, chat.channel, user)

    chat.outsiders.add((chat.channel, user))

    assert not is_member(chat, chat.channel, user)
    assert is_member(chat, chat.other_channel, user)
    assert not is_member(chat, "404", user)


def test_a_direct_channel_has_one_member(chat, laptime, is_member):
    direct = laptime.app.chats[chat.platform].direct_channel(f"{chat.platform}:{chat.user}")
    channel = laptime.call(direct).partition(":")[2]

    assert [is_member(chat, channel, user) for user in (chat.user, "8")] == [True, False]


def test_membership_is_false_without_the_scope_and_raises_in_an_outage(slack, is_member):
    slack.scopes -= {"channels:read"}
    assert not is_member(slack, "C1", "U1")

    slack.down = True
    with pytest.raises(Unavailable):
        is_member(slack, "C1", "U1")


def test_thread_membership_requires_the_parent_channel_and_the_server(discord, is_member):
    discord.guild.kinds |= {"102": discord_guild.THREAD, "103": discord_guild.PRIVATE_THREAD}
    discord.outsiders |= {("101", "7"), ("103", "8")}
    discord.guild.left.add("9")

    seen = {
        user: [is_member(discord, channel, user) for channel in ("102", "103")] for user in "6789"
    }

    assert seen == {"6": [True, True], "7": [False] * 2, "8": [True, False], "9": [False] * 2}


def test_a_burst_past_slacks_rate_raises_with_a_retry_time(slack, laptime):
    slack.limits_rates, poster = True, laptime.app.chats["slack"]
    for number in range(10):
        laptime.call(poster.post("slack:C1", Report("One of many"), str(number)))

    with pytest.raises(NotPosted) as refused:
        laptime.call(poster.post("slack:C1", Report("One too many"), "10"))

    assert (slack.slowed, bool(refused.value.retry_after)) == (1, True)


def test_a_burst_in_discord_waits_for_the_rate_limit(discord, laptime):
    discord.limits_rates, discord._rate.seconds = True, 0.5
    for number in range(6):
        laptime.call(laptime.app.chats["discord"].post("discord:101", Report("Hi"), str(number)))

    assert discord.posts[5].at - discord.posts[0].at > 0.45

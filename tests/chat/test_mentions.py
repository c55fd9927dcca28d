"""Mentions of the bot and direct messages, through both chats' libraries."""

import pytest

from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.fakes.slack import refusal
from tests.harness import InProcess


@pytest.fixture
def notification(github, repo, chat, laptime):
    """Post a failure, and then let a newer run fail in another way."""
    chat.command("subscribe acme/widgets on:failures")
    run = repo.run(job("test", 75, "failure"))
    github.logs.set(run, "test", pytest_output("test_refresh"))
    laptime.notify()
    repo.run(job("lint", 20, "failure"))
    return chat.posts[-1]


def posts_after_stop(chat, *nodes):
    """Wait for one more answer and stop the nodes, so that every earlier message is handled."""
    last = chat.mention("help", channel=chat.other_channel, user="8")
    for node in nodes:
        node.close()
    return [post for post in chat.posts if post is not last]


def test_a_command_is_answered_for_everyone_under_the_question(repo, chat, laptime):
    chat.shows_history = True

    question = chat.write(f"{chat.bot_mention}: run {repo.run().link} public:yes")
    answer = chat.answer_to(question)

    assert (answer.parent, answer.private, answer.pings) == (question, False, [])
    assert "CI #1 passed" in answer.text
    assert ("Share" in answer.buttons, "Shared by" in answer.text) == (False, False)
    assert chat.click(answer, "All jobs").private


def test_a_direct_message_needs_no_mention(repo, chat, laptime):
    question = chat.write(f"run {repo.run().link}", channel=chat.direct_channel)

    assert "CI #1 passed" in chat.answer_to(question).text


def test_under_a_notification_its_run_is_the_default(notification, chat):
    assert "test_refresh" in chat.mention("is this my fault?", under=notification).text
    assert "CI #1" in chat.mention("jobs", under=notification).text
    assert "CI #2" in chat.mention("why number:2", under=notification).text
    assert "CI #1" in chat.mention("why", under=notification).text


def test_a_follow_up_is_about_the_run_of_the_answer(repo, chat, laptime):
    first, _ = repo.run(), repo.run()

    answer = chat.mention(f"run {first.link}")

    assert "CI #1" in chat.mention("jobs", under=answer).text


def test_other_text_gets_the_status_and_three_examples(repo, chat, laptime):
    repo.run(job("test", 75, "failure"), workflow="Wheels")
    before_setup = chat.mention("")
    chat.command("repo acme/widgets")

    answer = chat.mention("what is wrong?")

    assert ("Wheels" in before_setup.text, "Wheels" in answer.text) == (False, True)
    for reply in before_setup, answer:
        assert all(f"/ci {name} owner/repo" in reply.text for name in ("why", "run", "advise"))
    assert "Wheels" in chat.mention("is acme/widgets red?", channel=chat.other_channel).text


def test_a_first_question_can_name_a_repository(github, repo, chat, laptime):
    repo.run(job("test", 75, "failure"), workflow="Wheels")
    github.repo("acme/vault", "private").run(job("test", 75, "failure"), workflow="Payroll")

    assert "Wheels" in chat.mention("why did acme/widgets fail?").text
    assert "Payroll" not in chat.mention("why did acme/vault fail?").text


def test_a_question_after_the_slash_command_is_answered_in_private(repo, slack, laptime):
    repo.run(job("test", 75, "failure"), workflow="Wheels")
    slack.command("repo acme/widgets")

    reply = slack.command("what is wrong?")

    assert (reply.private, "Wheels" in reply.text, "/ci why" in reply.text) == (True, True, True)
    assert "Wheels" in slack.click(reply, "Share").text
    assert "Did you mean whatif?" in slack.command("whatfi").text


def test_a_change_is_refused_with_the_slash_command_to_use(repo, chat, laptime):
    slash = "/ci-channel" if chat.platform == "discord" else "/ci"

    assert f"Type {slash} subscribe instead" in chat.mention("subscribe acme/widgets").text
    assert laptime.data("subscriptions")["subscriptions"] == []


def test_bots_and_messages_for_others_get_no_answer(chat, laptime):
    chat.write(f"{chat.bot_mention} help", bot=True)
    chat.write("help", channel=chat.direct_channel, bot=True)
    chat.write(f"{chat.everyone} help")
    chat.write("help")

    assert posts_after_stop(chat, laptime) == []


def test_an_edited_message_is_answered_once_whichever_node_receives_it(slack, laptime):
    ts = slack.write(f"{slack.bot_mention} help")
    direct = slack.write("help", channel="D1")
    slack.write(f"{slack.bot_mention} help why", ts=ts)
    other_node = InProcess()
    try:
        eventually(lambda: len(slack.sockets) == 2)
        slack.write(f"{slack.bot_mention} help run", ts=ts)
        slack.write("help run", channel="D1", ts=direct)

        posts = posts_after_stop(slack, laptime, other_node)
    finally:
        other_node.close()

    assert sorted(post.channel for post in posts) == ["C1", "D1"]


def test_over_the_rate_limit_a_person_is_told_once(chat, environment, start, monkeypatch):
    environment(LAPTIME_COMMANDS_PER_MINUTE=1)
    laptime = start()
    counts = laptime.dispatcher._command_counts
    monkeypatch.setattr(laptime.dispatcher, "_counts_this_minute", lambda: counts)

    chat.command("help")
    assert "over the limit" in chat.mention("help").text
    chat.write(f"{chat.bot_mention} help")

    assert len(posts_after_stop(chat, laptime)) == 1


def test_an_answer_waits_if_slack_asks_to_slow_down(slack, laptime):
    refusals = [refusal("ratelimited", 429, **{"Retry-After": "0.01"})]
    slack.interfere = lambda method, _: (
        refusals.pop() if refusals and method == "chat.postMessage" else None
    )

    assert "Start here" in slack.mention("help").text
    assert refusals == []


def test_a_table_is_sent_as_a_file(repo, chat, laptime):
    answer = chat.mention(f"jobs {repo.run().link} csv:yes")

    files = dict(chat.shared_files) if chat.platform == "slack" else answer.files
    assert [b"build" in content for content in files.values()] == [True]


def test_discords_role_of_the_same_name_gets_a_hint(discord, laptime):
    answer = discord.answer_to(discord.write(f"{discord.role_mention} why"))

    assert "Choose the member" in answer.text


@pytest.mark.parametrize("chat", ["discord"], indirect=True)
def test_in_discord_a_thread_and_a_shared_answer_also_give_the_run(notification, repo, chat):
    shared = chat.command(f"run {repo.runs[1].link} public:yes")

    assert "CI #1" in chat.mention("why", channel=chat.start_thread(notification)).text
    assert "CI #2" in chat.mention("jobs", under=shared).text


@pytest.mark.parametrize("chat", ["discord"], indirect=True)
def test_a_discord_reply_that_pings_is_answered_only_if_it_asks(notification, chat, laptime):
    chat.write("I am looking into it", under=notification, ping=True)
    answer = chat.answer_to(chat.write("why", under=notification, ping=True))

    assert "test_refresh" in answer.text
    assert posts_after_stop(chat, laptime) == [notification, answer]


def test_help_leads_with_five_commands(chat, laptime):
    first = chat.command("help").text.partition("Start here")[2].partition("Why is it red")[0]

    assert all(name in first for name in ("status", "why", "watch", "advise", "subscribe"))
    assert len(first.strip("*\n").splitlines()) == 5

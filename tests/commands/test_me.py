"""`me`, `actor:me`, and the mentions that they make possible."""

import pytest

from bot.model.caller import Caller
from bot.model.errors import UsageError
from tests.fakes.github_world import job
from tests.harness import IN_SLACK


def test_a_failure_says_how_to_be_mentioned_and_then_mentions(repo, chat, laptime):
    def fail(workflow):
        repo.run(job("test", 60, "failure"), workflow=workflow)
        laptime.notify()
        return chat.posts[-1]

    chat.command("subscribe acme/widgets on:failures mention:actor")
    unknown = fail("One")
    assert chat.command("me @Author").private
    chat.command("me author", user="8")
    both = fail("Two")
    chat.command("me off", user="8")

    assert (unknown.pings, "type /ci me author" in unknown.text) == ([], True)
    assert (len(both.pings), "/ci me" in both.text) == (2, False)
    assert [chat.user in ping for ping in fail("Three").pings] == [True]


def test_actor_me_is_the_login_of_whoever_asked(repo, slack, laptime):
    repo.run(actor="alice", title="By Alice")
    repo.run(actor="bob", title="By Bob")
    assert "/ci me LOGIN" in slack.command("runs acme/widgets actor:me").text
    slack.command("me alice")
    slack.command("me bob", user="U2")

    reply = slack.command("runs acme/widgets actor:me")
    shared = slack.click(reply, "Share", user="U2")
    slack.command("subscribe acme/widgets actor:meg,!me")

    for text in reply.text, shared.text:
        assert ("#1" in text, "#2" in text) == (True, False)
    assert "alice's pushes" in slack.command("watch actor:me").text
    assert "meg other than alice" in slack.command("subscriptions").text


def test_the_settings_give_a_login_that_me_can_replace_but_not_remove(configure, start):
    configure('[people]\n"@acme/web" = ["slack:U1"]\nalice = ["slack:U1"]')
    laptime = start()

    assert laptime.ask("me bob", IN_SLACK).data == {"login": "bob"}
    assert "comes from [people]" in laptime.text("me off", IN_SLACK)
    assert laptime.ask("me", IN_SLACK).data == {"login": "alice"}
    assert laptime.ask("me", Caller("slack:C1", "slack:U2")).data == {"login": None}


@pytest.mark.parametrize("login", ["acme/payments", "<@U2>", "*", "me", "a" * 101])
def test_only_a_login_is_accepted(laptime, login):
    with pytest.raises(UsageError, match="takes your GitHub login"):
        laptime.ask(f"me {login}", IN_SLACK)

"""A link to a run, unfurled in Slack or asked about from a message's menu."""

import json

import pytest

from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually

SECRET = "The secret plan"
RULE = '[[access]]\nrepos = "acme/secret"\nchannels = ["slack:C1", "discord:101"]'


@pytest.fixture
def private(github):
    return github.repo("acme/secret", "private").run(job(SECRET), title=SECRET)


def unfurled(slack, *urls, **where):
    before = len(slack.unfurls)
    slack.paste(*urls, **where)
    (call,) = eventually(lambda: slack.unfurls[before:])
    return {url: seen.text for url, seen in call["seen"].items()}


def test_a_run_unfurls_to_its_title_result_time_and_reason(github, repo, slack, laptime):
    run = repo.run(job("test", 75, conclusion="failure"), title="Drop <!here> the parser")
    github.logs.set(run, "test", pytest_output("test_refresh", error="KeyError: <@U1>"))

    text = unfurled(slack, f"{run.link}?pr=3")[f"{run.link}?pr=3"]

    assert "CI #1 failed after 1m 15s" in text
    assert "Drop <!here> the parser" in text
    assert "test_refresh - KeyError: <@U1>" in text
    assert "mrkdwn" not in json.dumps(slack.unfurls[0]["unfurls"])


def test_other_links_and_runs_that_are_missing_are_left_alone(github, repo, slack, laptime):
    link = repo.run().link
    home = link.partition("/actions")[0]

    shown = unfurled(slack, home, f"{home}/pull/1", f"{link}9", "https://e.invalid/a/b", link, link)

    assert (list(shown), slack.replies, slack.posts) == ([link], {}, [])


@pytest.mark.parametrize("rule", [RULE, 'allow = ["acme/*"]'])
def test_a_private_run_unfurls_only_where_the_channel_may_see_it(
    repo, private, slack, configure, start, rule
):
    configure(rule)
    slack.channels["C2"]["is_ext_shared"] = True
    slack.channels["COMPOSER"] = slack.channels["C1"]
    public = repo.run().link
    start()

    assert SECRET in unfurled(slack, private.link)[private.link]
    for where in {"channel": "C2"}, {"draft": True}, {"draft": True, "channel": "C3"}:
        assert list(unfurled(slack, private.link, public, **where)) == [public]
    assert slack.unfurls[-1]["unfurl_id"] == "u-1"


def test_a_run_that_has_turned_private_no_longer_unfurls(github, repo, slack, laptime):
    link, other = repo.run().link, github.repo("acme/open").run().link
    unfurled(slack, link)
    repo.visibility = "private"

    assert list(unfurled(slack, link, other)) == [other]


def test_a_messages_menu_answers_about_its_first_run(repo, chat, laptime):
    first, second = repo.run(), repo.run()
    home = first.link.partition("/actions")[0]

    reply = chat.explain(f"In {home}/pull/4, is <{first.link}|this> red? ({second.link})")

    assert (reply.private, "CI #1 passed" in reply.text) == (True, True)
    assert not chat.click(reply, "Share").private


def test_the_menu_finds_a_link_in_another_apps_message(repo, chat, laptime):
    link = repo.run().link
    parts = {
        "slack": {"attachments": [{"title_link": link}]},
        "discord": {"embeds": [{"description": f"[Ran]({link})\nagain"}]},
    }

    assert "CI #1 passed" in chat.explain("Done", **parts[chat.platform]).text


def test_the_menu_keeps_to_the_access_rule_and_says_when_there_is_no_link(
    private, chat, configure, start
):
    configure(RULE)
    start()

    assert SECRET in chat.explain(private.link).text
    assert "no access rule" in chat.explain(private.link, channel=chat.other_channel).text
    assert "has no link to a run" in chat.explain("See https://e.invalid/a/b/actions/runs/1").text


def test_the_manifest_asks_for_links_on_the_servers_own_host(environment, cli):
    environment(GITHUB_SERVER_URL="https://git.example.com")

    manifest = cli("manifest", "--json", "--url", "https://ci.example.com").json["slack_manifest"]

    assert manifest["features"]["unfurl_domains"] == ["git.example.com"]
    assert [shortcut["type"] for shortcut in manifest["features"]["shortcuts"]] == ["message"]
    assert {"links:read", "links:write"} <= set(manifest["oauth_config"]["scopes"]["bot"])
    assert manifest["settings"]["event_subscriptions"] == {
        "bot_events": ["link_shared", "app_mention", "message.im"],
        "request_url": "https://ci.example.com/slack/events",
    }

"""Slack channels that people outside the workspace can read."""

import pytest

TITLE = "The secret plan"


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("is_org_shared", "shared with other workspaces"),
        ("is_ext_shared", "shared with another organisation"),
        ("is_pending_ext_shared", "shared with another organisation"),
    ],
)
def test_only_a_rule_that_names_a_shared_channel_covers_it(
    github, slack, configure, start, flag, reason
):
    github.repo("acme/secret", "private").run(title=TITLE)
    configure('[[access]]\nrepos = ["acme/*"]\nchannels = ["slack-team:T1", "slack:C3"]')
    slack.channels["C2"][flag] = slack.channels["C3"][flag] = True
    start()

    own, shared, named = (
        slack.command("run acme/secret", channel=channel).text for channel in ("C1", "C2", "C3")
    )

    assert [TITLE in text for text in (own, shared, named)] == [True, False, True]
    assert reason in shared
    missing = slack.command("run acme/absent", channel="C2").text
    assert missing == shared.replace("acme/secret", "acme/absent")


def test_a_subscription_stops_posting_once_its_channel_is_shared(github, slack, environment, start):
    repo = github.repo("acme/secret", "private")
    environment(LAPTIME_ALLOW="acme/*")
    start()
    slack.command("subscribe acme/secret on:all")
    slack.channels["C1"]["is_org_shared"] = True
    laptime = start()

    repo.run()
    laptime.catch_up()

    assert (slack.posts, bool(laptime.pending_count())) == ([], False)

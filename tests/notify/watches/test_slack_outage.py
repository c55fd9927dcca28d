"""A watch's message outlasts a temporary error from Slack."""

import pytest

from tests.fakes.github_events import end_run
from tests.live_runs import running


@pytest.mark.parametrize(
    "code", ["fetch_members_failed", "team_added_to_org", "org_login_required"]
)
def test_a_private_watch_waits_until_slack_can_list_the_members(
    github, slack, environment, start, new_posts, code
):
    environment(LAPTIME_ALLOW="acme/*")
    laptime = start()
    run = running(github.repo("acme/secret", "private"), "test")
    slack.command(f"watch {run.link}")
    end_run(run)
    slack.temporary_error = code
    assert new_posts(laptime, slack) == []

    slack.temporary_error = None

    assert ["passed" in post.text for post in new_posts(laptime, slack)] == [True]

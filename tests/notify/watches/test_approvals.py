"""`on:approvals` tells of a deployment that waits for a reviewer, and of how the wait ended."""

import json

import pytest

from bot.github.webhooks import parse_event
from bot.notify.webhook_events import checks_for_webhook
from tests.fakes import github_shapes as shapes
from tests.fakes.github import signed
from tests.fakes.github_deployments import review, waiting
from tests.fakes.github_events import job_webhook
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import HOUR, ago, cancel, title


@pytest.fixture
def subscribed(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:approvals mention:U5", IN_SLACK)
    return laptime


def test_a_wait_is_told_once_and_edited_when_it_is_approved(github, repo, chat, start, new_posts):
    run = waiting(repo, teams=["release"], at=ago(19 * HOUR))
    laptime = start()
    chat.command("subscribe acme/widgets on:approvals")
    (alert,) = new_posts(laptime, chat)
    assert "Deploy #1 needs approval for production" in title(alert).replace("\\", "")
    assert "maya or release" in alert.text

    laptime, used = start(), github.used.total()
    assert not new_posts(laptime, chat)
    assert (alert.edits, github.used.total()) == ([], used)

    review(run, "approved")
    assert not new_posts(laptime, chat)
    assert "was approved for production by maya" in title(alert.now)


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (lambda run: review(run, "rejected"), "was rejected for production by maya"),
        (cancel, "was cancelled"),
        (lambda run: run.finish(job("deploy")), "no longer waits for production"),
        (lambda run: run.repo.runs.clear(), "no longer waits for production"),
    ],
)
def test_the_alert_says_how_the_wait_ended(repo, slack, subscribed, new_posts, end, words):
    run = waiting(repo)
    (alert,) = new_posts(subscribed, slack)
    assert len(alert.pings) == 1

    end(run)

    assert not new_posts(subscribed, slack)
    assert words in title(alert.now)


def test_timers_and_filtered_runs_are_not_told(repo, slack, subscribed, new_posts):
    waiting(repo, users=(), timer=30)
    waiting(repo, branch="feature")
    waiting(repo, "staging", timer=30, status="in_progress")

    titles = list(map(title, new_posts(subscribed, slack)))

    assert titles == ["✋ widgets · Deploy #3 needs approval for staging"]


def test_an_old_wait_beyond_the_first_page_is_told(repo, slack, laptime, new_posts):
    waiting(repo, at=ago(200 * HOUR))
    repo.series([[job("build")]] * 101)
    laptime.ask("subscribe acme/widgets on:approvals", IN_SLACK)

    assert len(new_posts(laptime, slack)) == 1


def test_a_repository_that_turned_private_is_not_told(repo, slack, subscribed, new_posts):
    waiting(repo)
    repo.visibility = "private"

    assert not new_posts(subscribed, slack)


def test_a_mute_holds_back_only_the_waits_that_last(repo, slack, subscribed, new_posts):
    subscribed.ask("mute 2h", IN_SLACK)
    brief, _ = waiting(repo, "staging"), waiting(repo)
    assert not new_posts(subscribed, slack)
    review(brief, "approved")
    assert not new_posts(subscribed, slack)

    subscribed.ask("mute off", IN_SLACK)

    titles = [title(post) for post in new_posts(subscribed, slack) if "Deploy" in title(post)]
    assert titles == ["✋ widgets · Deploy #2 needs approval for production"]


def test_an_idle_repository_uses_no_quota(github, repo, slack, clock, subscribed, new_posts):
    repo.run()
    new_posts(subscribed, slack)
    used = github.used.total()
    github.log.clear()

    clock.advance(HOUR)
    new_posts(subscribed, slack)

    assert any("status=waiting" in request.path for request in github.log)
    assert github.used.total() == used


def test_webhooks_start_a_check_when_a_wait_begins_or_ends(repo, slack, subscribed, new_posts):
    def starts_check(body, headers):
        event = parse_event(headers["X-GitHub-Event"], body, ago(0), form=False)
        return bool(subscribed.call(checks_for_webhook(subscribed.app, event)).check)

    run, other = waiting(repo), repo.run(job("build", status="queued"), status="queued")
    requested = {"action": "requested", "repository": shapes.full_repo(repo.api, repo)}
    assert starts_check(*job_webhook(run, run.jobs[0], "secret"))
    assert starts_check(*signed(json.dumps(requested).encode(), "secret", "deployment_review"))
    new_posts(subscribed, slack)

    review(run, "approved")

    assert starts_check(*job_webhook(run, run.jobs[0], "secret"))
    assert not starts_check(*job_webhook(other, other.jobs[0], "secret"))

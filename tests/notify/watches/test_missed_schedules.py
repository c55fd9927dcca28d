"""`on:stuck` tells once of a schedule that has stopped, and edits the alert when it resumes."""

import pytest

from tests.fakes.github_deployments import waiting
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.harness import IN_SLACK
from tests.live_runs import DAY, HOUR, ago, title

FILE = ".github/workflows/nightly.yml"
SCHEDULED = {"workflow": "Nightly", "event": "schedule"}


@pytest.fixture
def nightly(github, repo, clock):
    """Set the clock to noon, and return a function that adds a nightly's runs up to some day."""
    midnight = int(clock()) // DAY * DAY + DAY
    clock.set(midnight + 12 * HOUR)
    github.files.put(repo, {FILE: "on: {schedule: [{cron: '0 3 * * *'}]}"})

    def last_ran(days_ago):
        until = midnight + 3 * HOUR + (1 - days_ago) * DAY
        return repo.series([[job("test")]] * 5, every=DAY, until=until, **SCHEDULED)

    return last_ran


@pytest.fixture
def scan(laptime, slack, clock, new_posts):
    """Subscribe, and return a function that lets time pass and lists the new posts."""
    laptime.ask("subscribe acme/widgets on:stuck mention:U5,actor", IN_SLACK)

    def after(seconds=HOUR):
        clock.advance(seconds)
        return new_posts(laptime, slack)

    return after


def test_a_stop_before_the_subscription_is_told_once_and_edited_when_runs_resume(
    repo, nightly, chat, start, clock, new_posts
):
    nightly(9)
    laptime = start()
    chat.command("subscribe acme/* on:stuck")
    (alert,) = new_posts(laptime, chat)
    assert "widgets · Nightly missed its schedule" in title(alert)
    assert "03:00 UTC" in alert.text

    laptime = start()
    clock.advance(DAY)
    repo.run(workflow="Nightly", event="workflow_dispatch")
    assert not new_posts(laptime, chat)
    assert not alert.edits

    repo.run(**SCHEDULED)
    assert not new_posts(laptime, chat)
    assert "Nightly runs on schedule again" in title(alert.now)


def test_a_late_run_is_no_alarm_and_an_idle_repository_uses_no_quota(github, nightly, scan):
    nightly(1)
    assert not scan(0)
    used, requests = github.used.total(), len(github.log)

    assert not scan(5 * HOUR)
    assert any(FILE in request.path for request in github.log[requests:])
    assert github.used.total() == used

    (alert,) = scan(5 * HOUR)
    assert len(alert.pings) == 1
    used = github.used.total()
    assert not scan()
    assert github.used.total() == used


def test_a_workflow_disabled_for_inactivity_is_told_without_its_file(github, repo, nightly, scan):
    nightly(0)
    github.files.forbidden = True
    assert not scan()

    repo.workflow_states["Nightly"] = "disabled_inactivity"

    assert list(map(title, scan())) == ["⏰ widgets · GitHub disabled Nightly for inactivity"]


@pytest.mark.parametrize("change", ["disabled_manually", "deleted", "on: push", None])
def test_a_schedule_that_a_person_ended_closes_its_alert(github, repo, nightly, scan, change):
    nightly(9)
    (alert,) = scan()

    if change in ("disabled_manually", "deleted"):
        repo.workflow_states["Nightly"] = change
    else:
        github.files.put(repo, {FILE: change})

    assert not scan()
    assert "Nightly is no longer scheduled" in title(alert.now)


def test_a_schedule_that_is_enabled_or_restored_gets_time_to_run(
    github, repo, clock, nightly, scan
):
    nightly(9)
    repo.workflow_states["Nightly"] = "disabled_manually"
    assert not scan()
    repo.workflow_states["Nightly"], repo.workflow_updates["Nightly"] = "active", clock()
    assert not scan()

    github.files.put(repo, {FILE: "on: push"})
    assert not scan(5 * DAY)
    github.files.put(repo, {FILE: "on: {schedule: [{cron: '0 3 * * *'}]}"})
    assert not scan()
    assert len(scan(2 * DAY)) == 1


def test_a_lagging_search_index_is_no_alarm(repo, clock, nightly, scan):
    nightly(0)
    repo.indexed_until = clock() - 3 * DAY

    assert not scan()


def test_a_frequent_schedule_does_not_hide_a_stopped_one(repo, nightly, scan):
    nightly(9)
    repo.series([[job("ping")]] * 101, every=HOUR, workflow="Ping", event="schedule")

    assert list(map(title, scan())) == ["⏰ widgets · Nightly missed its schedule"]


def test_a_muted_alert_is_posted_when_the_mute_ends(laptime, nightly, scan):
    nightly(9)
    laptime.ask("mute 1d repo:acme/widgets workflow:Nightly", IN_SLACK)
    assert not scan()

    laptime.ask("mute off", IN_SLACK)

    assert "⏰ widgets · Nightly missed its schedule" in map(title, scan())


@pytest.mark.parametrize(
    ("options", "visibility"),
    [("workflow:!Nightly", "public"), ("event:push", "public"), ("", "private")],
)
def test_filters_and_the_access_rule_apply(
    repo, nightly, slack, laptime, new_posts, options, visibility
):
    nightly(9)
    laptime.ask(f"subscribe acme/widgets on:stuck {options}", IN_SLACK)
    repo.visibility = visibility

    assert not new_posts(laptime, slack)


def test_many_repositories_are_scanned_a_few_at_a_time(github, slack, laptime, clock, new_posts):
    for number in range(12):
        repo = github.repo(f"acme/service-{number}")
        repo.run(**SCHEDULED)
        repo.workflow_states["Nightly"] = "disabled_inactivity"
    laptime.ask("subscribe acme/* on:stuck", IN_SLACK)
    clock.advance(HOUR)

    assert [len(new_posts(laptime, slack)) for _ in range(2)] == [10, 2]


def test_a_server_tells_of_a_stop_and_a_wait_by_polling_alone(github, repo, slack, spawn):
    github.files.put(repo, {FILE: "on: {schedule: [{cron: '0 3 * * *'}]}"})
    repo.run(at=ago(9 * DAY), **SCHEDULED)
    waiting(repo)
    spawn(LAPTIME_POLL_SECONDS="1").ready()

    slack.command("subscribe acme/widgets on:stuck,approvals")

    def icons():
        return sorted(post.now.text[0] for post in slack.posts)

    eventually(lambda: icons() == ["⏰", "✋"], 30)
    repo.run(**SCHEDULED)
    eventually(lambda: icons() == ["✅", "✋"], 30)

"""Tests of when scheduled digests are posted and what they contain."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.model.durations import DAY, HOUR
from bot.model.schedule import Schedule
from bot.report.fitting import plain_text, sanitize, with_all_rows
from tests.fakes.github import TOKEN, failure
from tests.fakes.github_world import job

FAIL = job("test", 100, "failure")


def moment(text, zone="UTC"):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp())


def schedule(laptime, since, repos=("acme/widgets",), **when):
    laptime.call(
        laptime.state.subscriptions.add_schedule(Schedule("slack:C1", repos, since=since, **when))
    )


def tick(laptime, *times):
    for now in times:
        laptime.tick(now)
    laptime.deliver()


@pytest.mark.parametrize(
    ("zone", "day", "at"),
    [
        ("America/New_York", "2026-03-08", "02:30"),
        ("America/New_York", "2026-11-01", "01:30"),
        ("Europe/Berlin", "2026-03-29", "02:30"),
        ("Europe/Berlin", "2026-10-25", "02:30"),
        ("Australia/Lord_Howe", "2026-04-05", "01:45"),
    ],
)
def test_a_daylight_saving_day_has_exactly_one_digest(repo, slack, laptime, zone, day, at):
    midnight = moment(day, zone)
    repo.series([[job("test")]] * 96, until=midnight + 2 * DAY)
    schedule(laptime, midnight, at=at, tz=zone)

    tick(laptime, *range(midnight, midnight + 22 * HOUR, 300))
    assert len(slack.posts) == 1

    tick(laptime, *range(midnight + 22 * HOUR, midnight + 46 * HOUR, 900))
    assert len(slack.posts) == 2


def test_an_outage_across_its_time_brings_one_late_digest_of_all_it_missed(repo, slack, laptime):
    monday = moment("2026-06-01T09:00")
    repo.series([[job("test")]] * 8, every=DAY, until=monday + 6 * DAY - HOUR)
    schedule(laptime, monday - HOUR)

    tick(laptime, monday + 60, monday + 3 * DAY + 5 * HOUR, monday + 3 * DAY + 6 * HOUR)

    assert [post.text.splitlines()[0] for post in slack.posts] == [
        "CI digest: 1 run, 100% of attempts passed",
        "CI digest: 3 runs, 100% of attempts passed",
    ]


def test_mondays_digest_takes_in_the_weekend_and_an_empty_one_is_not_posted(repo, slack, laptime):
    friday = moment("2026-06-05T09:00")
    repo.run(at=friday + DAY)
    schedule(laptime, friday - HOUR, every="weekday")

    tick(laptime, *range(friday, friday + 3 * DAY, HOUR))
    assert slack.posts == []

    tick(laptime, friday + 3 * DAY)
    assert slack.posts[0].text.splitlines()[:2] == [
        "CI digest: 1 run, 100% of attempts passed",
        "acme/widgets · since Fri 5 Jun 09:00",
    ]


def test_an_attempt_counts_once_in_the_period_in_which_it_finished(repo, laptime):
    now = int(time.time())
    repo.run(job("a", 600), FAIL, at=now - 20 * DAY).rerun(job("test", 120))
    repo.run(job("a", 7200), at=now - DAY - HOUR)
    repo.run(job("a", 1000), at=now - DAY - HOUR)
    repo.run(job("a", status="in_progress"), status="in_progress")

    day, month = (laptime.data(f"digest acme/widgets days:{days}") for days in (1, 30))

    assert (
        day["runs"],
        day["failures"],
        day["executed_seconds"],
        day["previous_executed_seconds"],
    ) == (2, 0, 7320, 1000)
    assert (month["runs"], month["failures"], month["executed_seconds"]) == (4, 1, 9020)
    assert day["workflows"][0]["median_elapsed_seconds"] == 7200


def test_several_repositories_make_one_ranked_digest(github, repo, laptime):
    now = int(time.time())
    repo.run(job("test"), job("lint"), at=now - 4 * DAY)
    repo.run(FAIL, job("lint"), at=now - 3 * DAY - 100)
    repo.run(FAIL, job("lint", 5, "failure"))
    github.repo("acme/big").series(
        [[job("compile", 1000 * n, start=300)] for n in (1, 2, 3)], every=2 * HOUR
    )

    lines = plain_text(sanitize(with_all_rows(laptime.ask("digest acme/*")))).splitlines()

    def under(title, rows):
        return lines[lines.index(title) + 1 :][:rows]

    assert lines[0] == "CI digest: 4 runs, 75% of attempts passed"
    assert under("Broken now", 3) == [
        "widgets / CI on main #3 · red for 3d",
        "test: since run #2 (Fix the widget) by author · commits since the last pass",
        "lint: since run #3 (Fix the widget) by author · commits since the last pass",
    ]
    assert under("Most runner time", 1) == [
        "1h 40m  big / CI · 3 runs · typically 38m, 95% within 55m"
    ]
    assert under("Slowest jobs, typically", 1) == ["33m  compile · big / CI"]
    assert under("Longest waits for a runner or an approval", 1)[0].startswith("5m  ubuntu-latest")


def test_a_digest_says_when_the_quota_left_gaps(github, repo, slack, laptime):
    now = int(time.time())
    repo.series([[job("test")]] * 40, every=600, until=now - HOUR)
    github.limit, github.used[TOKEN] = 100, 70
    schedule(laptime, now - HOUR, at=time.strftime("%H:%M", time.gmtime(now)))

    tick(laptime, now)

    assert "CI digest: 40 runs" in slack.posts[0].text
    assert "GitHub's quota ran low, so the figures have gaps." in slack.posts[0].text


@pytest.mark.parametrize(
    ("culprit", "conclusion", "is_broken"),
    [
        (job("test", 1800, "cancelled"), "cancelled", True),
        (job("test", 100, "cancelled"), "cancelled", False),
        (job("test", 0, "skipped"), "startup_failure", True),
    ],
    ids=["timeout", "cancelled", "startup"],
)
def test_what_broke_a_workflow_in_a_notification_is_broken_in_the_digest(
    repo, laptime, culprit, conclusion, is_broken
):
    repo.run(at=int(time.time()) - 3 * HOUR)
    repo.run(culprit, conclusion=conclusion)

    assert bool(laptime.data("digest acme/widgets")["broken"]) == is_broken


def test_a_repository_that_cannot_be_read_is_named_and_the_rest_is_posted(
    github, repo, slack, laptime
):
    monday = moment("2026-06-01T09:00")
    for repository in repo, github.repo("acme/locked"):
        repository.run(at=monday - HOUR)
    github.interfere = lambda request: failure(403) if "locked/actions" in request.path else None
    schedule(laptime, monday - HOUR, ("acme/*", "other/gone"))

    tick(laptime, monday)

    assert "show it here: other/gone, acme/locked." in slack.posts[0].text


def test_digests_for_a_closed_channel_become_one(repo, slack, laptime):
    monday = moment("2026-06-01T09:00")
    repo.series([[job("test")]] * 3, every=DAY, until=monday + 3 * DAY - HOUR)
    schedule(laptime, monday - HOUR)
    slack.channels["C1"]["is_archived"] = True
    for day in range(3):
        tick(laptime, monday + day * DAY)

    slack.channels["C1"]["is_archived"] = False
    laptime.deliver(ignore_delays=True)

    assert [post.text[:17] for post in slack.posts] == ["CI digest: 3 runs"]


@pytest.mark.parametrize(("event", "posts"), [("schedule", 1), ("push", 0)])
def test_a_day_without_runs_has_a_digest_only_if_a_schedule_was_missed(
    github, repo, slack, laptime, event, posts
):
    now = int(time.time())
    repo.series([[job("a")]] * 10, every=DAY, until=now - 9 * DAY, workflow="Nightly", event=event)
    trigger = "{schedule: [{cron: '0 3 * * *'}]}" if event == "schedule" else "push"
    github.files.put(repo, {".github/workflows/nightly.yml": f"on: {trigger}"})
    schedule(laptime, now - DAY // 2, at=time.strftime("%H:%M", time.gmtime(now - 120)), tz="UTC")

    tick(laptime, now)

    assert ["Missed schedules" in post.text for post in slack.posts] == [True] * posts

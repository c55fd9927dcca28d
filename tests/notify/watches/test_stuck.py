"""`on:stuck` alerts on stalled queues and hung jobs, and edits the alert when they clear."""

import sqlite3
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from bot.notify.watches.checks import due_repos
from tests.fakes.github_events import end_job
from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import DAY, GPU, HOUR, MINUTE, ago, cancel, queued, running, title


def start_job(run):
    run.jobs[0] |= {"status": "in_progress", "started_at": iso(ago(-1)), "runner_id": 1}
    run.jobs[0]["runner_name"], run.attempts[-1]["status"] = "gpu-1", "in_progress"


@pytest.fixture
def subscribed(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:stuck", IN_SLACK)
    return laptime


def test_many_jobs_behind_one_pool_are_one_alert_which_is_edited_when_it_clears(
    github, repo, chat, start, new_posts
):
    laptime = start()
    chat.command("subscribe acme/* on:stuck")
    runs = queued(repo, 3, 3 * HOUR), queued(github.repo("acme/gears"), 2)
    queued(repo, 1, MINUTE)
    (alert,) = new_posts(laptime, chat)
    assert "6 jobs stuck waiting for gpu, self-hosted, the oldest for 3h" in alert.now.text.replace(
        "\\", ""
    )

    laptime, edits = start(), len(alert.edits)
    assert not new_posts(laptime, chat)
    assert len(alert.edits) == edits
    start_job(runs[0])
    assert not new_posts(laptime, chat)
    assert "cleared after 3h" in title(alert.now)


def test_cancelling_the_oldest_job_does_not_clear_a_pool_that_is_still_dead(
    repo, slack, subscribed, new_posts
):
    oldest, _ = queued(repo), queued(repo, age=MINUTE)
    (alert,) = new_posts(subscribed, slack)

    oldest.finish(conclusion="cancelled")

    assert not new_posts(subscribed, slack)
    assert "1 job stuck" in title(alert.now)


def test_the_hung_jobs_of_a_run_are_one_alert_that_says_how_they_ended(
    repo, slack, laptime, new_posts
):
    laptime.ask("subscribe acme/widgets on:stuck mention:U5", IN_SLACK)
    repo.series([[job("lint", 300), job("test", 300), job("soak", HOUR)]] * 5, until=ago(DAY))
    run = running(repo, "lint", "test", "soak", age=HOUR)
    (alert,) = new_posts(laptime, slack)
    assert title(alert) == "🚧 2 jobs of CI #6 look stuck, running for 1h"
    assert "usually takes 5m" in alert.text
    assert len(alert.pings) == 1

    end_job(run, "lint")
    assert not new_posts(laptime, slack)
    assert title(alert.now).startswith("🚧 test of CI #6 looks stuck")
    cancel(run)
    assert not new_posts(laptime, slack)
    assert "Cleared" in title(alert.now)
    assert "test · cancelled" in alert.now.text


def test_a_run_queued_with_no_job_is_stuck_until_it_gets_one(repo, slack, subscribed, new_posts):
    run = queued(repo, 0, 3 * HOUR, empty=True)
    (alert,) = new_posts(subscribed, slack)
    assert title(alert) == "🚧 1 run stuck waiting for GitHub, for 3h"

    run.finish(job("build"))

    assert not new_posts(subscribed, slack)
    assert "cleared" in title(alert.now)


def test_a_wait_that_is_short_blocked_moving_or_filtered_out_is_not_stuck(
    repo, slack, subscribed, new_posts
):
    queued(repo, age=25 * MINUTE, labels=("short",))
    queued(repo, labels=("other-branch",), branch="fix")
    queued(repo, labels=("concurrency",), status="pending")
    repo.run(job("deploy", status="waiting"), at=ago(DAY), status="waiting")
    queued(repo)
    repo.run(job("train", labels=GPU), workflow="Other", branch="fix")

    assert not new_posts(subscribed, slack)


def test_a_placeholder_that_github_has_dropped_is_not_waiting(repo, slack, subscribed, new_posts):
    run = queued(repo, 2)
    start_job(run)
    run.jobs[0]["labels"] = ["another"]
    subscribed.ask(f"jobs {run.link}")
    with closing(sqlite3.connect("data/history.db")) as db, db:
        db.execute("UPDATE jobs SET seen_at = seen_at - 60")

    del run.jobs[1]

    assert not new_posts(subscribed, slack)


def test_a_muted_channel_gets_no_alert(repo, slack, subscribed, new_posts):
    subscribed.ask("mute 2h", IN_SLACK)
    queued(repo)

    assert not new_posts(subscribed, slack)
    assert subscribed.call(subscribed.state.alerts.open_alerts())


def test_a_deleted_alert_stays_deleted(repo, slack, subscribed, new_posts):
    queued(repo)
    (alert,) = new_posts(subscribed, slack)
    alert.deleted = True

    for _ in range(2):
        queued(repo)
        assert not new_posts(subscribed, slack)


def test_an_alert_stops_being_kept_when_the_channel_unsubscribes(
    repo, slack, subscribed, new_posts
):
    queued(repo)
    (alert,) = new_posts(subscribed, slack)

    subscribed.ask("unsubscribe all", IN_SLACK)

    assert not new_posts(subscribed, slack)
    assert "cleared" not in alert.now.text
    assert not subscribed.call(subscribed.state.alerts.open_alerts())


def test_no_jobs_are_read_of_idle_repositories_or_young_runs(github, repo, subscribed, run_checks):
    repo.run()
    subscribed.clock.advance(MINUTE)
    run_checks(subscribed)
    assert not subscribed.call(due_repos(subscribed.app, int(subscribed.clock()) + 2 * MINUTE))

    running(repo, age=10 * MINUTE)
    run_checks(subscribed)

    assert subscribed.call(due_repos(subscribed.app, int(subscribed.clock()) + 2 * MINUTE))
    assert not [asked for asked in github.log if "/jobs" in asked.path]


def test_a_stall_that_outlasts_a_mute_is_reported_at_its_end(repo, slack, subscribed, new_posts):
    subscribed.ask("mute 2h", IN_SLACK)
    queued(repo)
    assert not new_posts(subscribed, slack)

    subscribed.ask("mute off", IN_SLACK)

    assert sum("stuck waiting" in title(post) for post in new_posts(subscribed, slack)) == 1


def test_a_muted_workflow_hides_no_others_wait(repo, slack, subscribed, new_posts):
    queued(repo, age=2 * HOUR, workflow="Nightly")
    subscribed.ask("mute 3d repo:acme/widgets workflow:Nightly", IN_SLACK)
    assert not new_posts(subscribed, slack)

    queued(repo, 5, workflow="CI")

    assert len(new_posts(subscribed, slack)) == 1


def test_a_queue_that_was_given_up_has_not_recovered(repo, slack, subscribed, new_posts):
    run = queued(repo, 1)
    (alert,) = new_posts(subscribed, slack)

    run.jobs[0] |= {"status": "completed", "conclusion": "cancelled", "completed_at": iso(ago(0))}
    run.attempts[-1] |= {"status": "completed", "conclusion": "cancelled"}

    assert not new_posts(subscribed, slack)
    assert "gave up waiting" in title(alert.now)


def test_a_stalled_pool_does_not_mention_whoever_is_first_in_its_queue(
    repo, slack, configure, start, new_posts
):
    configure('[people]\nauthor = ["slack:U9"]')
    laptime = start()
    laptime.ask("subscribe acme/widgets on:stuck mention:actor,S6", IN_SLACK)
    queued(repo)

    assert [post.pings for post in new_posts(laptime, slack)] == [["<!subteam^S6>"]]


@pytest.mark.parametrize(
    ("name", "labels", "stalled"),
    [
        ("acme/hushhush", GPU, False),
        ("acme/hushhush", (*GPU, "linux"), False),
        ("acme/hushhush", ("self-hosted",), True),
        ("other/hushhush", GPU, True),
    ],
)
def test_a_pool_that_is_busy_with_another_repository_is_not_stalled(
    github, repo, slack, configure, start, new_posts, name, labels, stalled
):
    neighbour = github.repo(name, "private")
    configure(f'[[access]]\nrepos = ["{name}"]\nchannels = ["slack:C2"]\n')
    laptime = start()
    laptime.ask("subscribe acme/widgets on:stuck", IN_SLACK)
    laptime.ask(f"subscribe {name}", replace(IN_SLACK, channel="slack:C2"))
    training = job("train", status="in_progress", labels=labels)
    neighbour.run(training, at=ago(2 * HOUR), status="in_progress")
    queued(repo)

    alerts = new_posts(laptime, slack)

    assert len(alerts) == stalled
    assert not any("hushhush" in alert.text for alert in alerts)


@pytest.mark.parametrize(("limit", "stalled"), [(1, False), (2, True)])
def test_a_job_waiting_under_max_parallel_is_not_stuck(
    github, repo, slack, subscribed, new_posts, limit, stalled
):
    jobs = f"jobs:\n  t: {{runs-on: x, strategy: {{max-parallel: {limit}, matrix: {{n: [0, 1]}}}}}}"
    github.files.put(repo, {".github/workflows/ci.yml": f"on: push\n{jobs}"})
    legs = job("t (0)", status="in_progress"), job("t (1)", status="queued")
    repo.run(*legs, at=ago(HOUR), status="in_progress")

    assert len(new_posts(subscribed, slack)) == stalled


def test_a_deployment_that_is_queued_for_a_dead_pool_is_stuck(
    github, repo, slack, subscribed, new_posts
):
    jobs = "jobs:\n  ship: {runs-on: x, environment: live}"
    github.files.put(repo, {".github/workflows/ci.yml": f"on: push\n{jobs}"})
    repo.run(job("ship", status="queued", labels=GPU), at=ago(HOUR), status="queued")

    assert len(new_posts(subscribed, slack)) == 1


@pytest.mark.parametrize("blocked_status", ["waiting", "pending"])
def test_a_released_job_is_stuck_once_it_has_queued_too_long_since_its_release(
    repo, slack, subscribed, new_posts, monkeypatch, blocked_status
):
    run = repo.run(
        job("ship", status=blocked_status, labels=GPU), at=ago(5 * HOUR), status=blocked_status
    )
    subscribed.ask(f"jobs {run.link}")
    assert not new_posts(subscribed, slack)

    run.jobs[0]["status"] = run.attempts[-1]["status"] = "queued"
    assert not new_posts(subscribed, slack)

    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + HOUR)
    (alert,) = new_posts(subscribed, slack)
    assert "1 job stuck waiting for gpu, self-hosted, for 1h" in alert.text


@pytest.mark.parametrize("shape", [{"jobs": 1}, {"jobs": 0, "empty": True}], ids=["job", "no job"])
@pytest.mark.parametrize(("age", "abandoned"), [(20 * DAY, True), (20 * HOUR, False)])
def test_an_abandoned_run_does_not_take_the_alert_of_a_new_one(
    repo, slack, subscribed, new_posts, shape, age, abandoned
):
    queued(repo, age=age, **shape)
    assert len(new_posts(subscribed, slack)) == (0 if abandoned else 1)

    queued(repo, **shape)

    titles = [title(post) for post in new_posts(subscribed, slack)]
    assert [text.endswith(", for 1h") for text in titles] == ([True] if abandoned else [])


@pytest.mark.parametrize("new_runs", [0, 1])
def test_an_open_alert_ends_when_its_run_is_abandoned(
    repo, slack, subscribed, new_posts, monkeypatch, new_runs
):
    queued(repo, age=20 * DAY)
    with monkeypatch.context() as patch:
        for module in "bot.features.runners.stalls", "bot.notify.stuck":
            patch.setattr(f"{module}.ABANDONED_AFTER_SECONDS", 30 * DAY)
        (alert,) = new_posts(subscribed, slack)
    for _ in range(new_runs):
        queued(repo)

    assert len(new_posts(subscribed, slack)) == new_runs
    assert "No longer watching" in title(alert.now)

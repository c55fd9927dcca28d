"""A wait for an approval or a concurrency limit is no wait for a runner, in any answer."""

import pytest

from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import HOUR, ago


@pytest.fixture(params=["environment: live", "concurrency: live", "timeout-minutes: 5"])
def blocked(request, github, repo):
    """Write the workflow file, and return whether it can block the job `ship`."""
    jobs = f"jobs:\n  test: {{runs-on: x}}\n  ship: {{runs-on: x, needs: test, {request.param}}}"
    github.files.put(repo, {".github/workflows/ci.yml": f"on: push\n{jobs}"})
    return "timeout" not in request.param


def late_ship(repo, hours_ago):
    jobs = job("test", 60), job("ship", 60, created=60, start=60 + 5 * HOUR)
    return repo.run(*jobs, at=ago(hours_ago * HOUR))


def test_every_answer_agrees_on_what_a_job_waited_for(blocked, repo, laptime):
    base, run = late_ship(repo, 12), late_ship(repo, 6)
    wait = None if blocked else 5 * HOUR

    for command, key in ("jobs", "jobs"), ("slowest", "slowest"), ("timeline", "jobs"):
        rows = laptime.data(f"{command} {run.link}")[key]
        assert {row["name"]: row["queued_seconds"] for row in rows} == {"test": 0, "ship": wait}
    for command in f"run {run.link}", f"job {run.link} name:ship":
        text = laptime.text(command)
        assert ("for runners" in text or "for a runner" in text) != blocked
    for command in f"compare {run.link}", f"compare {run.link} base:{base.link}":
        assert ("waiting for runners" in laptime.text(command)) != blocked
    assert ("for an approval" in laptime.text(f"timeline {run.link}")) == blocked


def test_the_digest_and_queues_agree_on_what_a_job_waited_for(blocked, repo, laptime):
    late_ship(repo, 6)

    assert ("Longest waits for a runner" in laptime.text("digest acme/widgets days:7")) != blocked
    assert ("hardly wait" in laptime.text("queues acme/widgets")) == blocked


def test_a_notification_agrees_on_what_a_job_waited_for(blocked, repo, slack, laptime, new_posts):
    laptime.ask("subscribe acme/widgets on:all", IN_SLACK)
    assert not new_posts(laptime, slack)
    repo.run(job("test", 60), job("ship", 60, created=60, start=60 + 5 * HOUR))

    (post,) = new_posts(laptime, slack)

    assert ("for runners" in post.text) != blocked


def test_the_chart_draws_a_blocked_job_apart(blocked, repo, laptime):
    chart = laptime.ask(f"timeline {late_ship(repo, 6).link}").chart

    assert [bar.blocked for bar in chart.bars] == [False, blocked]


def test_a_blocked_job_that_was_cancelled_did_not_wait_for_a_runner(blocked, repo, laptime):
    run = late_ship(repo, 6)
    ship = run.jobs[1]
    ship |= {"conclusion": "cancelled", "started_at": ship["created_at"], "steps": []}
    ship |= {"runner_id": None, "runner_name": None}

    assert ("waiting for a runner" in laptime.text(f"jobs {run.link}")) != blocked


@pytest.mark.parametrize(
    ("definition", "name", "unknown"),
    [
        (None, "ship", True),
        ("ship: {uses: acme/ci/.github/workflows/d.yml@main}", "ship / live", True),
        ("renamed: {runs-on: x}", "ship", True),
        ("ship: {runs-on: x}", "ship", False),
    ],
)
def test_a_wait_may_be_for_an_approval_if_the_jobs_definition_is_unknown(
    github, repo, laptime, definition, name, unknown
):
    if definition:
        github.files.put(repo, {".github/workflows/ci.yml": f"on: push\njobs:\n  {definition}"})
    repo.run(job(name, 60), at=ago(12 * HOUR))
    run = repo.run(job(name, 60, start=5 * HOUR), at=ago(6 * HOUR))

    commands = [f"run {run.link}", f"job {run.link} name:ship", f"compare {run.link}"]
    for command in (*commands, "digest acme/widgets days:7", "queues acme/widgets"):
        assert ("or an approval" in laptime.text(command)) == unknown, command
    assert laptime.ask(f"timeline {run.link}").chart.bars[0].maybe_blocked == unknown

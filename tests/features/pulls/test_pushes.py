"""The arithmetic of the time from push to green, on plain runs."""

import itertools
import random
from collections import Counter

import pytest

from bot.features.pulls.pushes import PushFigures, find_pushes
from bot.model.job import Job
from bot.model.run import Run

IDS = itertools.count(1)


def make_job(created, started, ended, attempt=1, result="success", **more):
    times = created, started, ended, ended
    return Job(next(IDS), f"job {next(IDS)}", attempt, "completed", result, *times, True, **more)


def make_run(*jobs, workflow=1, sha="a", event="pull_request", branch="topic", **more):
    last = [job for job in jobs if job.attempt == jobs[-1].attempt]
    facts = {
        "conclusion": min(job.conclusion for job in last),
        "attempt": last[0].attempt,
        "created_at": min(job.created_at for job in jobs),
        "started_at": min(job.created_at for job in last),
        "updated_at": max(job.completed_at for job in last),
    }
    identity = {"workflow_id": workflow, "sha": sha, "event": event, "branch": branch}
    return Run(next(IDS), jobs=jobs, has_jobs=True, **identity, **facts | more)


def times_to_green(*runs):
    return [push.seconds_to_green for push in find_pushes(runs, 0, 10**6)]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, 400),
        ({"conclusion": "skipped"}, 100),
        ({"conclusion": "failure"}, None),
        ({"conclusion": "cancelled"}, None),
        ({"status": "in_progress", "conclusion": None}, None),
        ({"event": "push"}, 400),
        ({"event": "push", "branch": "main"}, 100),
        ({"event": "issue_comment"}, 100),
    ],
)
def test_a_push_is_green_when_each_of_its_workflows_has_passed(other, expected):
    second = make_run(make_job(105, 110, 500), workflow=2, **other)

    assert times_to_green(make_run(make_job(100, 110, 200)), second) == [expected]


def test_a_commit_outside_a_pull_request_or_the_period_is_no_push():
    assert times_to_green(make_run(make_job(1, 2, 3), event="push")) == []
    assert find_pushes([make_run(make_job(99, 100, 200))], 100, 300) == []


def test_a_skipped_run_does_not_hide_a_failure():
    failed = make_run(make_job(100, 110, 200, result="failure"))

    assert times_to_green(failed, make_run(make_job(300, 300, 301), conclusion="skipped")) == [None]


def test_a_wait_for_an_approval_is_not_a_wait_for_a_runner_or_a_rerun():
    fork = make_run(make_job(500, 510, 600, attempt=2), created_at=100)
    gated = make_run(make_job(100, 400, 500, blocked=True), sha="b")

    figures = PushFigures(find_pushes([fork, gated], 0, 1000))

    assert figures.first_try_rate == 1
    assert figures.time_use == {
        "running": 190, "waiting_for_runner": 10, "waiting_for_rerun": 0, "other": 700,
    }  # fmt: skip


def random_push(rng, sha):
    """Make a green push, and find the use of each of its seconds by listing them."""
    runs, seconds = [], {"running": set(), "waiting_for_runner": set(), "waiting_for_rerun": set()}
    for workflow in range(rng.randint(1, 3)):
        jobs, clock, attempts = [], 100 + rng.randint(0, 5), rng.choice((1, 1, 1, 2, 3))
        for attempt in range(1, attempts + 1):
            began, result = clock, "success" if attempt == attempts else "failure"
            for _ in range(rng.randint(1, 3)):
                started = began + rng.randint(0, 40)
                ended = started + rng.randint(1, 60)
                jobs.append(make_job(began, started, ended, attempt, result))
                seconds["waiting_for_runner"].update(range(began, started))
                seconds["running"].update(range(started, ended))
                clock = max(clock, ended)
            if attempt < attempts:
                seconds["waiting_for_rerun"].update(
                    range(clock, clock := clock + rng.randint(0, 90))
                )
        runs.append(make_run(*jobs, workflow=workflow, sha=sha))
    whole = range(min(run.created_at for run in runs), max(run.updated_at for run in runs))
    uses = (next((use for use in seconds if at in seconds[use]), "other") for at in whole)
    return runs, Counter(uses)


@pytest.mark.parametrize("seed", range(30))
def test_the_figures_agree_with_counting_second_by_second(seed):
    rng = random.Random(seed)
    made = [random_push(rng, str(number)) for number in range(rng.randint(1, 21))]
    runs = [run for push_runs, _ in made for run in push_runs]
    runs.append(make_run(make_job(100, 110, 9000, result="failure"), sha="red"))
    rng.shuffle(runs)
    times = sorted(uses.total() for _, uses in made)

    figures = PushFigures(find_pushes(runs, 0, 1000))

    assert (len(figures.pushes), len(figures.green)) == (len(made) + 1, len(made))
    assert Counter(figures.time_use) == sum((uses for _, uses in made), Counter())
    assert times[(len(times) - 1) // 2] <= figures.median_seconds <= times[len(times) // 2]
    covering = (t for t in times if 10 * sum(other <= t for other in times) >= 9 * len(times))
    assert figures.p90_seconds == min(covering)
    first_tries = sum(all(run.attempt == 1 for run in push_runs) for push_runs, _ in made)
    assert figures.first_try_rate == first_tries / len(made)

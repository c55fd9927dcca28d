"""Test how commands show a run's remaining time."""

import itertools

import pytest

from bot.features.progress.time_left import TimeLeft
from bot.features.progress.view_time_left import time_left_text
from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_world import job
from tests.live_runs import DAY, HOUR, ago, running

FILE = """
on: push
jobs:
  lint: {runs-on: ubuntu-latest, steps: [run: lint]}
  build: {runs-on: ubuntu-latest, steps: [run: build]}
  test: {name: Test, needs: [lint, build], runs-on: ubuntu-latest, steps: [run: test]}
"""


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((540, 370, 890), "about 9m left (6–15m)"),
        ((3300, 2400, 4500), "about 55m left (40m–1h 15m)"),
        ((80, 30, 170), "about 1m left (up to 3m)"),
        ((20, 5, 50), "under a minute left"),
    ],
)
def test_the_estimate_is_worded_in_minutes_with_its_range(figures, words):
    assert time_left_text(TimeLeft(*figures, overdue=False)) == words


def test_a_cold_cache_gives_an_estimate_and_a_late_run_no_countdown(repo, cli):
    repo.series([[job("test", 600)]] * 6, until=ago(DAY))

    found = cli("run", running(repo, "test", age=200).link, "--json").json

    low, high = found["remaining_range"]
    assert low <= found["remaining_seconds"] == pytest.approx(400, abs=30)
    assert high >= found["remaining_seconds"]
    assert "longer than usual" in cli("run", running(repo, "test", age=HOUR).link).out


def test_an_earlier_question_about_the_run_does_not_cost_it_its_estimate(repo, laptime):
    repo.series([[job("test", 600)]] * 6, until=ago(DAY))
    run = running(repo, "test")
    laptime.ask(f"jobs {run.link}")

    assert laptime.data(f"run {run.link}")["remaining_seconds"]


def test_too_little_history_gives_no_estimate(repo, cli):
    repo.series([[job("test", 600)]] * 4, until=ago(DAY))

    found = cli("run", running(repo, "test").link, "--json").json

    assert (found["remaining_seconds"], found["remaining_range"]) == (None, None)


def test_the_workflow_file_knows_a_need_that_history_does_not(github, repo, laptime):
    side_by_side = [job("lint", 60), job("build", 600), job("Test", 300, start=60, created=60)]
    repo.series([side_by_side] * 6, until=ago(DAY))
    github.files.put(repo, {".github/workflows/ci.yml": FILE})

    found = laptime.data(f"run {running(repo, 'lint', 'build', age=30).link}")

    assert found["remaining_seconds"] == pytest.approx(570 + 300, abs=40)


def test_a_terminal_shows_progress_and_then_the_summary(github, repo, environment, cli):
    environment(LAPTIME_POLL_SECONDS=1)
    run, polls = running(repo), itertools.count()

    def move_along(request):
        if request.path.endswith(f"/runs/{run.id}"):
            match next(polls):
                case 2:
                    end_job(run, "lint", "failure")
                    running(repo)
                case 4:  # Jobs and run are fetched together, so a change may show one poll late.
                    end_run(run)

    github.interfere = move_along
    ran = cli("watch", "acme/widgets", "--json")

    assert (ran.json["run"]["id"], ran.json["run"]["conclusion"]) == (run.id, "failure")
    assert "0 of 2 jobs" in ran.err
    assert "❌ lint" in ran.err


def test_a_terminal_has_no_watches_to_end(cli):
    assert cli("watch", "off").code == 2

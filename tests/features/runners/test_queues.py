"""Test the `queues` command against the fake GitHub."""

import heapq
import random
import time
from datetime import UTC, datetime

import pytest

from bot.model.errors import NotFound
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

GPU = ("self-hosted", "gpu")


def waits_with(runners, arrivals):
    free, waits = [0] * runners, []
    for at, seconds in arrivals:
        waits.append(max(0, free[0] - at))
        heapq.heapreplace(free, at + waits[-1] + seconds)
    return waits


def p90(waits):
    return sorted(waits)[round(0.9 * len(waits)) - 1]


@pytest.fixture
def overloaded_pool(repo):
    """Add three days of jobs for a two-runner pool. The middle day is by far the busiest."""
    rng, first = random.Random(3), (int(time.time()) // 86400 - 4) * 86400
    arrivals = []
    for day, jobs in enumerate((10, 40, 10)):
        began = first + day * 86400 + 9 * 3600
        own = sorted((rng.randrange(3 * 3600), rng.randint(600, 1200)) for _ in range(jobs))
        timed = enumerate(zip(own, waits_with(2, own), strict=True))
        specs = [job(f"t{n}", s, created=at, start=at + w, labels=GPU) for n, ((at, s), w) in timed]
        repo.run(*specs, job("lint", start=3), at=began)
        arrivals += [(began + at, seconds) for at, seconds in own]
    return arrivals


def test_queues_measures_a_pools_waits_and_forecasts_those_with_more_runners(
    overloaded_pool, laptime
):
    gpu, hosted = laptime.data("queues acme/widgets")["pools"]

    forecast = {
        forecast["runners"]: forecast["p90_wait_seconds"] for forecast in gpu["with_runners"]
    }
    assert (set(gpu["labels"]), gpu["jobs"], gpu["peak_running"]) == (set(GPU), 60, 2)
    assert gpu["p90_wait_seconds"] == p90(waits_with(2, overloaded_pool)) > 600
    assert [forecast[n] for n in (3, 4)] == [p90(waits_with(n, overloaded_pool)) for n in (3, 4)]
    assert (
        gpu["worst_weekday"] == f"{datetime.fromtimestamp(overloaded_pool[30][0], UTC):%A}".lower()
    )
    assert (hosted["labels"], hosted["p90_wait_seconds"]) == (("ubuntu-latest",), 3)


def test_the_zone_moves_the_worst_day(overloaded_pool, laptime):
    (pool,) = laptime.data("queues acme/widgets label:GPU tz:Pacific/Kiritimati")["pools"]

    next_day = datetime.fromtimestamp(overloaded_pool[30][0] + 86400, UTC)
    assert pool["worst_weekday"] == f"{next_day:%A}".lower()


def test_in_chat_it_says_what_more_runners_would_do_with_a_chart(overloaded_pool, discord, laptime):
    reply = discord.command("queues acme/widgets")

    assert "With 3 runners, nine in ten would start within" in reply.text
    assert reply.files["chart.png"].startswith(b"\x89PNG")


def test_in_a_terminal_it_gives_a_text_chart_or_csv(overloaded_pool, cli):
    day = datetime.fromtimestamp(overloaded_pool[30][0], UTC)

    assert f"{day:%a} {day.day} {day:%b}  " in cli("queues", "acme/widgets").out
    header, gpu, _ = cli("queues", "acme/widgets", "csv:yes").out.splitlines()
    assert (header.startswith("labels,jobs,"), '",60,' in gpu) == (True, True)


def test_a_job_counts_in_the_period_in_which_it_arrived(repo, laptime):
    repo.run(job("a"), job("b", created=7200, start=7200), at=int(time.time()) - 86400 - 3600)

    assert laptime.data("queues acme/widgets days:1")["pools"][0]["jobs"] == 1


def test_a_plans_limit_is_named_as_the_cause(repo, laptime):
    repo.run(*(job(f"t{n}", 600, start=n // 20 * 600) for n in range(50)))

    assert "the plan's limit of 20 jobs at once" in laptime.text("queues acme/widgets")


def test_an_unknown_label_names_the_nearest(overloaded_pool, laptime):
    with pytest.raises(NotFound, match="Did you mean gpu"):
        laptime.ask("queues acme/widgets label:gpus")


@pytest.mark.parametrize(
    ("key", "wait"),
    [("environment: live", 3), ("concurrency: live", 3), ("timeout-minutes: 5", 7200)],
)
def test_a_wait_that_the_file_explains_is_not_for_a_runner(github, repo, laptime, key, wait):
    jobs = f"jobs:\n  test: {{runs-on: x}}\n  ship: {{runs-on: x, {key}}}"
    github.files.put(repo, {".github/workflows/ci.yml": f"on: push\n{jobs}"})
    repo.run(job("test", start=3), job("ship", start=7200), at=int(time.time()) - 86400)

    (pool,) = laptime.data("queues acme/widgets")["pools"]

    assert (pool["jobs"], pool["p90_wait_seconds"]) == (2, wait)


def test_a_wait_for_max_parallel_is_not_a_wait_for_a_runner(github, repo, laptime):
    jobs = "jobs:\n  t: {runs-on: x, strategy: {max-parallel: 1, matrix: {n: [0, 1, 2]}}}"
    github.files.put(repo, {".github/workflows/ci.yml": f"on: push\n{jobs}"})
    matrix_jobs = (job(f"t ({n})", 600, start=3 + 603 * n) for n in range(3))
    run = repo.run(*matrix_jobs, at=int(time.time()) - 86400)

    assert laptime.data("queues acme/widgets")["pools"][0]["p90_wait_seconds"] == 3
    for command in f"timeline {run.link}", f"whatif {run.link} name:t faster:50%":
        assert "max-parallel lets 1 of “t” run at a time" in laptime.text(command)


@pytest.mark.parametrize(("owner", "busy"), [("acme", True), ("other", False)])
def test_runners_that_were_busy_with_a_hidden_repository_are_not_called_offline(
    github, repo, slack, laptime, owner, busy
):
    yesterday = int(time.time()) - 86400
    neighbour = github.repo(f"{owner}/hushhush", "private")
    neighbour.run(job("hushhush", 7200, labels=GPU), at=yesterday)
    laptime.ask(f"runs {owner}/hushhush")
    repo.run(job("train", start=7200, labels=GPU), at=yesterday)

    text = laptime.text("queues acme/widgets", IN_SLACK)
    data = laptime.ask("queues acme/widgets", IN_SLACK).data

    assert ("were busy with other repositories" in text, "offline" in text) == (busy, not busy)
    assert [(pool["jobs"], pool["busy_elsewhere"]) for pool in data["pools"]] == [(1, busy)]
    assert "hushhush" not in f"{text} {data}"

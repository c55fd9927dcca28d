"""Test the `whatif` command against the fake GitHub."""

import time

import pytest

from bot.model.errors import LaptimeError
from tests.fakes.github_world import job


def test_a_change_gives_the_time_minutes_and_price(ci, laptime):
    run = ci()
    cases = [
        ('name:"test (1)" time:10m', 310 + 600, 601 + 600 + 480, 29),
        ('name:"test (1)" time:1m30s', 310 + 480, 601 + 90 + 480, 21),
        ("test faster:50%", 310 + 600, 601 + 600 + 240, 25),
        ('name:"test (1)" split:4', 310 + 480, 601 + 4 * (120 + 270) + 480, 47),
        ("name:build drop:yes", 10 + 1200, 301 + 1680, 34),
        ("name:test needs:none", 10 + 1200, 2281, 39),
        ('name:docs needs:"test (1), build"', 1510 + 301, 2281, 39),
        ("name:docs time:1s", 1510, 1981, 34),
    ]

    for change, elapsed, executed, minutes in cases:
        data = laptime.data(f"whatif {run.link} {change}")

        assert (data["graph"], data["elapsed_seconds"], data["executed_seconds"]) == (
            "file",
            1510,
            2281,
        )
        assert (data["new_elapsed_seconds"], data["new_executed_seconds"]) == (elapsed, executed)
        assert (data["usd"], data["new_usd"]) == pytest.approx((39 * 0.006, minutes * 0.006))


def test_a_repository_gives_the_median_and_the_range_of_its_recent_runs(repo, ci, laptime):
    now = int(time.time())
    for n, seconds in enumerate((1000, 1400, 1200)):
        ci(seconds, at=now - 9000 - n * 3600)
    repo.run(job("build", 5, "failure"))

    data = laptime.data("whatif acme/widgets name:test faster:50")

    assert (data["runs"], data["elapsed_seconds"], data["new_elapsed_seconds"]) == (3, 1510, 910)
    assert data["new_elapsed_range"] == [810, 1010]


def test_whatif_warns_when_runner_waits_would_cancel_the_saving(repo, laptime):
    own = {"labels": ("self-hosted", "gpu")}
    run = repo.run(job("a", 600, **own), job("b", 600, start=600, **own))

    assert "Waits would likely eat the gain" in laptime.text(f"whatif {run.link} name:a split:4")


def test_in_chat_it_shows_both_timelines(ci, discord, laptime):
    reply = discord.command(f"whatif {ci().link} name:test split:2")

    assert "would take 16m 10s instead of 25m 10s" in reply.text
    assert reply.files["chart.png"].startswith(b"\x89PNG")


def test_bad_input_gets_a_clear_error(ci, laptime):
    run = ci()
    cases = [
        ("name:test", "Name a job and a change"),
        ("split:2", "Name a job and a change"),
        ("name:biuld split:2", "Did you mean build"),
        ("name:test time:soon", "takes a time such as"),
        ("name:test faster:lots", "takes a percentage"),
        ("name:test faster:150%", "from 0% to 100%"),
        ("name:test split:999", "1 to 256 parts"),
        ("name:test drop:yes split:2", "cannot change too"),
        ("name:build needs:test", "would wait for itself"),
        ("name:build needs:nothing", "No job that ran"),
    ]

    for words, complaint in cases:
        with pytest.raises(LaptimeError, match=complaint):
            laptime.ask(f"whatif {run.link} {words}")


def test_a_jobs_link_names_the_job(ci, laptime):
    run = ci()
    build = next(row["id"] for row in run.jobs if row["name"] == "build")

    assert laptime.data(f"whatif {run.link}/job/{build} drop:yes")["new_elapsed_seconds"] == 1210


def test_whatif_warns_when_a_split_exceeds_a_plans_limit(repo, laptime):
    run = repo.run(job("a", 6000))

    assert "limit of 20" in laptime.text(f"whatif {run.link} name:a split:30")
    assert not laptime.data(f"whatif {run.link} name:a split:20")["runner_limits"]

"""Test shifts in a whole workflow's duration and their link to changes of its file."""

import random
import time

import pytest

from bot.features.trends.before_after import RunSample
from bot.features.trends.load_file_changes import load_shifts_after_file_changes
from bot.features.trends.shifts import find_job_shifts
from bot.features.trends.view_trend import trend_report
from bot.features.trends.workflow_shifts import find_workflow_shifts
from tests.fakes.github_world import job, noisy
from tests.harness import IN_SLACK
from tests.workflows import make_job, make_run

TOP = ".github/workflows/ci.yml"
EVERY = 6 * 3600


def three_jobs(install):
    steps = {"Install": install, "Test": 290}
    return [job(name, install + 290, steps=steps) for name in "abc"]


@pytest.fixture
def runs_with_speedup(github, repo):
    """Add 30 runs. Run #23 introduces a cache, which takes 9m off each of three jobs."""
    runs = repo.series(map(three_jobs, noisy((580, 22), (40, 8))), every=EVERY)
    github.files.put(repo, {TOP: "jobs:\n  a: {}"})
    shas = (run.facts["head_sha"] for run in runs[22:])
    github.files.put(repo, {TOP: "jobs:\n  a: {cache: pip}"}, *shas)
    return runs


def test_trend_leads_with_the_current_duration_and_reports_a_cause_once(runs_with_speedup, laptime):
    report = laptime.ask("trend acme/widgets")

    (shift,) = report.data["workflow_shifts"]
    assert report.title == "CI now takes 5m 30s: 1 speed-up"
    assert (len(report.data["shifts"]), sorted(shift["jobs"])) == (3, list("abc"))
    assert (shift["file"], shift["commit"]) == (TOP, runs_with_speedup[22].facts["head_sha"])
    # Four runs a day, each of three jobs that fell from 15 billable minutes to 6.
    assert shift["saved_usd_a_month"] == pytest.approx(120 * 3 * 9 * 0.006, rel=0.02)
    text = laptime.text("trend acme/widgets")
    assert (text.count("since run #23"), text.count("Install"), "saves about $19." in text) == (
        1,
        1,
        True,
    )


def test_a_weekly_digest_reports_a_realized_saving(runs_with_speedup, laptime):
    (shift,) = laptime.data("digest acme/widgets days:7")["workflow_shifts"]

    reported = laptime.text("digest acme/widgets days:7").partition(
        "After a change to the workflow"
    )[2]
    assert shift["commit"] == runs_with_speedup[22].facts["head_sha"]
    assert (shift["commit"][:7] in reported, "saves about $19." in reported) == (True, True)


def test_a_shift_with_the_same_file_is_not_attributed_to_it(
    github, repo, runs_with_speedup, laptime
):
    shas = (run.facts["head_sha"] for run in runs_with_speedup[22:])
    github.files.put(repo, {TOP: "# A comment\njobs:\n  a: {}"}, *shas)

    assert laptime.data("trend acme/widgets")["workflow_shifts"][0]["commit"] is None


def test_a_shift_in_elapsed_time_alone_is_found(repo, laptime):
    repo.series([job("a", 600), job("b", 600, start=start)] for start in [600] * 20 + [0] * 10)

    data = laptime.data("trend acme/widgets")

    assert (data["shifts"], data["elapsed_seconds"]) == ([], 600)
    assert [shift["shifted"] for shift in data["workflow_shifts"]] == [("elapsed_seconds",)]


def test_trend_mentions_a_fall_too_new_to_be_a_shift(repo, laptime):
    repo.series([job("a", seconds)] for seconds in noisy((2400, 20), (660, 3)))

    assert "The last 3 runs took about 11m" in laptime.text("trend acme/widgets")


def test_a_saving_is_reported_in_the_period_in_which_it_became_clear(runs_with_speedup, laptime):
    laptime.ask("sync acme/widgets")
    history, now = laptime.app.history(IN_SLACK), int(time.time())
    repo, workflow = (
        laptime.call(history.repo("acme/widgets")),
        runs_with_speedup[0].facts["workflow_id"],
    )
    cases = [(12, 1), (5, 1), (2, 0)]

    for runs_ago, reported in cases:
        found = load_shifts_after_file_changes(
            history, repo, workflow, (now - runs_ago * EVERY, now), {}
        )

        assert len(laptime.call(found)) == reported


def test_any_mix_of_levels_and_failures_can_be_reported():
    rng, shifts = random.Random(5), 0
    for _ in range(40):
        levels, failing, runs = dict.fromkeys("ab", 600), rng.choice([0, 0.3, 1]), []
        for n in range(rng.randint(1, 45)):
            levels = {
                k: rng.randint(60, 2000) if rng.random() < 0.07 else v for k, v in levels.items()
            }
            rows = [make_job(name, 0, seconds) for name, seconds in levels.items()]
            if rng.random() < failing:
                rows.append(make_job("c", 0, 9, "failure"))
            runs.append(make_run(*rows, at=n * 3600, number=n + 1))

        found = find_workflow_shifts(runs, RunSample.of(runs, {}), find_job_shifts(runs))

        assert trend_report(runs, found).title
        assert sum(len(shift.jobs) for shift in found) == len(find_job_shifts(runs))
        shifts += len(found)
    assert shifts > 20


def test_pushes_that_stop_while_a_long_nightly_goes_on_are_not_a_slowdown(repo, laptime):
    for day in range(20, 0, -1):
        at = int(time.time()) - day * 86400
        repo.run(job("test", 300), job("full", 3000 + day % 3), at=at, event="schedule")
        for push in range(1, 4) if day > 8 else ():
            repo.run(job("test", 300 + push), at=at + 4000 * push)

    since = laptime.data("compare acme/widgets since:#49")

    assert (since["verdict"], since["before"]["runs"], since["after"]["runs"]) == ("usual", 12, 8)
    assert not laptime.data("trend acme/widgets")["workflow_shifts"]
    assert "Only push runs count" in laptime.text("trend acme/widgets")

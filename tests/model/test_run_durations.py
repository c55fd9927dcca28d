"""Test a run's durations in the presence of quirks in GitHub's data."""

import random
import time

import pytest

from bot.model.durations import DAY, format_duration, format_rough, format_signed
from tests.fakes.github import failure
from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job

LAST_WEEK = int(time.time()) - 7 * DAY
NO_RUNNER = {"runner_id": 0, "runner_name": "", "steps": []}


def figures(laptime, run):
    data = laptime.data(f"run {run.link}")
    return data["total_seconds"], data["executed_seconds"], data["elapsed_seconds"]


def test_a_partial_rerun_a_day_later_is_neither_23m_of_work_nor_a_24h_run(repo, laptime):
    run = repo.run(job("a", 600), job("b", 60, "failure"), at=LAST_WEEK)
    run.rerun(job("b", 120, start=5), at=LAST_WEEK + DAY)

    rows = laptime.data(f"jobs {run.link} sort:name")["jobs"]
    text = laptime.text(f"run {run.link}")

    assert figures(laptime, run) == (23 * 60, 13 * 60, 125)
    assert [(r["carried_over"], r["queued_seconds"]) for r in rows] == [
        (False, 0),
        (True, None),
        (False, 0),
        (False, 5),
    ]
    assert "Passed on attempt 2, 1d after the first began" in text
    assert "Total run time 23m 0s (the sum of" in text
    assert "attempts) as GitHub lists it; 13m 0s really ran, the rest is copied" in text


def test_a_link_to_an_attempt_gives_the_run_as_it_stood_then(repo, laptime):
    run = repo.run(job("a", 600), job("b", 60, "failure"), at=LAST_WEEK).rerun(job("b", 120))

    data = laptime.data(f"run {run.link}/attempts/1")

    assert (data["run"]["conclusion"], data["total_seconds"], data["elapsed_seconds"]) == (
        "failure",
        660,
        600,
    )


def test_jobs_that_a_rerun_fails_to_list_again_still_count_as_final(repo, laptime):
    run = repo.run(job("a", 600), job("b", 60, "failure"), at=LAST_WEEK).rerun(job("b", 120))
    run.jobs = [row for row in run.jobs if (row["name"], row["run_attempt"]) != ("a", 2)]

    slowest = laptime.data(f"run {run.link}")["slowest"]

    assert [(job["name"], job["seconds"]) for job in slowest] == [("a", 600), ("b", 120)]


@pytest.mark.parametrize(
    ("odd", "total", "executed", "seconds", "queued"),
    [
        (job("x", -1_906_073, "cancelled"), 0, 0, 0, 0),
        (job("x", -1, "skipped"), 0, 0, 0, 0),
        (job("x", 30, created=24), 30, 30, 30, 0),
        (job("x", status="queued"), 0, 0, None, None),
        (job("x", status="waiting"), 0, 0, None, None),
        (job("x", 900, "cancelled", raw=NO_RUNNER), 900, 0, 900, 0),
        (job("x", raw={"started_at": None}), 0, 0, None, None),
        (job("x", 30, raw={"steps": []}), 30, 30, 30, 0),
        (job("x", 0, labels=(), raw=NO_RUNNER), 0, 0, 0, 0),
    ],
    ids=[
        "ends long before it starts", "skipped", "starts before it is created", "queued", "waiting",
        "cancelled before it got a runner", "no start", "steps expired", "a check run",
    ],
)  # fmt: skip
def test_an_unusual_job_gets_the_right_durations(
    repo, laptime, odd, total, executed, seconds, queued
):
    run = repo.run(job("a", 1000), odd, at=LAST_WEEK)

    row = laptime.data(f"jobs {run.link} sort:name")["jobs"][1]

    assert figures(laptime, run) == (1000 + total, 1000 + executed, 1000)
    assert (row["seconds"], row["queued_seconds"], row["carried_over"]) == (seconds, queued, False)


def test_a_job_that_never_got_a_runner_is_shown_as_waiting_and_is_not_slowest(repo, laptime):
    run = repo.run(job("a", 60), job("x", 900, "cancelled", raw=NO_RUNNER))

    assert [job["name"] for job in laptime.data(f"run {run.link}")["slowest"]] == ["a"]
    assert "15m 0s  x · cancelled · waiting for a runner" in laptime.text(f"jobs {run.link}")


def test_jobs_with_the_same_name_within_an_attempt_are_separate_jobs(repo, laptime):
    assert figures(laptime, repo.run(job("a", 30), job("a", 30))) == (60, 60, 30)


def test_the_time_is_the_apis_even_where_the_steps_add_up_to_less(repo, laptime):
    assert figures(laptime, repo.run(job("a", 1142, steps={"Run": 930})))[0] == 1142


def test_a_job_at_its_time_limit_reads_as_a_likely_timeout(repo, laptime):
    text = laptime.text(f"run {repo.run(job('a', 1800, 'cancelled')).link}")

    assert text.startswith("⏱️ CI #1 likely timed out after 30m 0s")


def test_updated_at_a_year_later_does_not_stretch_the_run(repo, laptime):
    run = repo.run(job("a", 90), at=LAST_WEEK - 400 * DAY, updated_at=iso(LAST_WEEK))

    assert figures(laptime, run) == (90, 90, 90)


def test_all_250_jobs_are_listed_and_the_failure_in_the_last_is_shown(repo, laptime):
    run = repo.run(*(job(f"job {n}") for n in range(249)), job("the last", 1, "failure"))

    assert len(laptime.data(f"jobs {run.link}")["jobs"]) == 250
    assert "the last · at “Run” · log" in laptime.text(f"run {run.link}")


def test_a_page_too_large_for_github_is_asked_for_again_smaller(github, repo, laptime):
    run = repo.run(*(job(f"job {n}", 1) for n in range(88)))
    github.interfere = lambda asked: failure(502) if asked.query.get("per_page") == "100" else None

    assert laptime.data(f"jobs {run.link}")["total_seconds"] == 88


def test_a_completed_run_with_an_unfinished_job_is_not_cached_as_final(repo, laptime):
    run = repo.run(job("a", 60), job("b", status="in_progress"), at=LAST_WEEK)
    assert "1 job running" in laptime.text(f"run {run.link}")

    run.jobs[1] |= job("b", 300).facts(LAST_WEEK)

    assert figures(laptime, run) == (360, 360, 300)


def test_a_running_job_counts_until_now(repo, laptime):
    began = int(time.time()) - 500
    run = repo.run(job("a", status="in_progress"), at=began, status="in_progress")

    assert all(500 <= seconds <= time.time() - began for seconds in figures(laptime, run))


def test_an_unknown_conclusion_is_named_and_is_not_a_failure(repo, laptime):
    report = laptime.ask(f"run {repo.run(job('a', 5, 'vaporised'), conclusion='vaporised').link}")

    assert (report.title, report.tone) == ("▫️ CI #1 ended as vaporised after 5s", "plain")


@pytest.mark.parametrize("conclusion", ["startup_failure", "action_required", "success"])
def test_a_run_with_no_jobs_answers_every_command(repo, laptime, conclusion):
    run = repo.run(empty=True, conclusion=conclusion)

    assert figures(laptime, run) == (0, 0, None)
    assert "No jobs ran." in laptime.text(f"run {run.link}")
    for command in "jobs", "slowest", "compare", "timeline", "matrix", "cost":
        assert "CI #1" in laptime.text(f"{command} {run.link}")


def test_executed_time_is_the_sum_of_what_was_run_in_any_series_of_reruns(repo, laptime):
    rng = random.Random(7)
    for _ in range(25):
        jobs = {name: job(name, rng.randrange(900)) for name in "abcde"}
        run, executed = (
            repo.run(*jobs.values(), at=LAST_WEEK),
            sum(j.seconds for j in jobs.values()),
        )
        total, again = executed, list(jobs.values())
        for attempt in range(1, rng.randint(1, 5)):
            again = [
                job(name, rng.randrange(900)) for name in rng.sample("abcde", rng.randint(1, 5))
            ]
            run.rerun(*again, at=LAST_WEEK + attempt * 1000)
            jobs |= {spec.name: spec for spec in again}
            executed += sum(spec.seconds for spec in again)
            total += sum(job.seconds for job in jobs.values())
            if rng.random() < 0.5:
                figures(laptime, run)

        assert figures(laptime, run) == (total, executed, max(spec.seconds for spec in again))


def test_times_read_as_github_writes_them():
    assert list(map(format_duration, (0, 46, 420, 4509, 90000))) == [
        "0s",
        "46s",
        "7m 0s",
        "1h 15m 9s",
        "25h 0m 0s",
    ]
    assert list(map(format_signed, (1264, -3, 0))) == ["+21m 4s", "−3s", "±0s"]
    assert list(map(format_rough, (59, 15000, 3 * DAY))) == ["59s", "4h 10m", "3d"]


@pytest.mark.parametrize(
    "culprit",
    [
        job("deploy", 0, "failure", raw={"runner_name": None, "steps": []}),
        job("deploy", 300, "cancelled"),
    ],
    ids=["no runner", "cancelled"],
)
def test_a_failed_run_always_leads_with_the_job_at_fault(repo, laptime, culprit):
    run = repo.run(job("build"), culprit, conclusion="failure")

    lead = laptime.ask(f"run {run.link}").sections[0]

    assert lead.rows[0].spans[2].text == "deploy"

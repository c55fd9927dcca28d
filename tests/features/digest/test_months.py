"""Test calendar-month periods and the digest that covers them."""

import csv
import io
import random
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from bot.model.errors import UsageError
from bot.model.schedule import Schedule
from bot.model.timespan import Timespan
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

ZONES = ("UTC", "Pacific/Kiritimati", "America/Havana", "Australia/Lord_Howe", "America/Asuncion")
FAIL = job("test", 60, "failure")


def timestamp(*parts, tz="UTC"):
    return int(datetime(*parts, tzinfo=ZoneInfo(tz)).timestamp())


def last_month(tz="UTC"):
    this = datetime.now(ZoneInfo(tz)).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return int((this - timedelta(1)).replace(day=1).timestamp()), int(this.timestamp())


def test_months_meet_at_local_midnight_in_any_zone():
    rng, now = random.Random(1), timestamp(2030, 1, 1)
    for _ in range(200):
        tz, year, month = rng.choice(ZONES), rng.randint(2020, 2028), rng.randint(1, 12)
        span = Timespan.month(f"{year}-{month}", now, tz)
        edges = [span.date_of(t) for t in (span.since - 1, span.since, span.until - 1, span.until)]

        assert [date.month == month for date in edges] == [False, True, True, False]
        assert (span.previous.until, span.date_of(span.previous.since).day) == (span.since, 1)


@pytest.mark.parametrize(
    "text", ["2026-11", "LAST", "last  month", "2026/11", "Nov", "november 2026"]
)
def test_a_month_is_read_as_people_write_it(text):
    span = Timespan.month(text, timestamp(2026, 12, 26))

    assert (span.since, span.until, span.label) == (
        timestamp(2026, 11, 1),
        timestamp(2026, 12, 1),
        "November 2026",
    )


def test_a_month_in_progress_is_compared_with_the_same_days_of_the_previous_month():
    span = Timespan.month("this", timestamp(2026, 12, 10) - 1)

    assert (span.label, span.previous.label) == (
        "December 2026 so far",
        "the same days of November",
    )
    assert (span.previous.since, span.previous.until) == (
        timestamp(2026, 11, 1),
        timestamp(2026, 11, 10),
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("month:2026-13", "takes a month such as"),
        ("month:0001-01", "takes a month such as"),
        ("month:9999-12", "has not begun"),
        ("month:last days:3", "either days: or month:"),
        ("month:last tz:Mars", "takes a zone"),
    ],
)
def test_a_bad_period_is_named(repo, laptime, options, words):
    with pytest.raises(UsageError, match=words):
        laptime.ask(f"cost acme/widgets {options}")


@pytest.mark.parametrize("tz", ["UTC", "Pacific/Kiritimati"])
def test_a_run_counts_in_the_month_in_which_it_ended(repo, laptime, tz):
    since, until = last_month(tz)
    for ended, minutes in (since - 1, 1), (since, 2), (until - 1, 4), (until, 8):
        repo.run(job("test", minutes * 60, "failure"), at=ended - minutes * 60).rerun(
            job("test", 0)
        )
    options = f"acme/widgets month:last tz:{tz}"

    assert laptime.data(f"cost {options}")["billable_minutes"] == 6
    assert laptime.data(f"digest {options}")["executed_seconds"] == 360
    assert laptime.data(f"flaky {options}")["jobs"][0]["lost_seconds"] == 360


def test_each_split_of_the_cost_adds_up_and_separates_workflows_with_the_same_name(
    github, repo, laptime
):
    rng, (since, _) = random.Random(2), last_month()
    repos = [repo, github.repo("acme/api", "private")]
    for n in range(12):
        jobs = [
            job(
                name,
                rng.randint(1, 900),
                labels=(rng.choice(["macos-15", "ubuntu-latest", "gpu"]),),
            )
            for name in ("test", "=cmd()")
        ]
        rng.choice(repos).run(*jobs, workflow=rng.choice(["CI", "@Docs"]), at=since + n * 9000)

    report = laptime.ask("cost acme/* month:last csv:yes")

    data, table = report.data, list(csv.DictReader(io.StringIO(report.attachment.text)))
    for rows in data["repos"], data["workflows"], table:
        for key in "usd", "billable_minutes", "unpriced_minutes":
            assert sum(float(row[key]) for row in rows) == pytest.approx(data[key])
    assert (len(data["repos"]), len(data["workflows"])) == (2, 4)
    assert {row["job"] for row in table} == {"test", "'=cmd()"}
    assert {row["workflow"] for row in table} == {"CI", "'@Docs"}
    assert 0 < data["payable_usd"] < data["usd"]


def test_a_month_is_compared_with_the_one_before(repo, laptime):
    since, _ = last_month()
    for began, seconds, red_for in (since - 10**6, 1200, 7200), (since + 10**5, 600, 1800):
        repo.run(job("test", seconds, "failure"), at=began, title="Drop the parser")
        repo.run(job("test", seconds), at=began + red_for)
    repo.run(job("test", 600), at=since + 10**6)

    report = laptime.ask("digest acme/widgets month:last")
    text = laptime.text("digest acme/widgets month:last")

    for words in (
        "67% passed, up from 50% in ",
        "A run typically took 10m, down from 20m",
        "A break was typically fixed in 30m, down from 2h",
        "30m of runner time, down from 40m",
        "Free: standard runners cost nothing in a public repository",
        "it would be $0.18, down from $0.24",
    ):
        assert words in text
    assert "fixed by run" not in text
    assert sum(day.passed + day.failed for day in report.chart.days) == 3
    assert report.chart.days[0].date.endswith("-01")


def test_a_period_whose_first_runs_are_lost_says_so(repo, laptime):
    since, _ = last_month()
    repo.series([[job("test")]] * 3, every=10 * 86400, until=since + 28 * 86400)
    del repo.runs[0]

    for command in "cost", "digest", "flaky":
        assert "does not cover the whole period" in laptime.text(f"{command} acme/* month:last")
        assert "does not cover" not in laptime.text(f"{command} acme/* days:1")


def test_a_digest_lists_five_broken_workflows_with_authors_and_counts_the_rest(repo, laptime):
    for number in range(14):
        repo.run(FAIL, workflow=f"W{number}", actor="sam", at=int(time.time()) - 900 + number)

    text = laptime.text("digest acme/widgets", IN_SLACK).partition("Broken now")[2]

    assert text.partition("… and ")[2].startswith("9 more")
    assert "since run #1 (Fix the widget) by sam" in text


@pytest.mark.parametrize("tz", ZONES)
def test_a_monthly_digest_covers_each_calendar_month_once(tz):
    schedule = Schedule("slack:C1", ("a/b",), "23:30", tz, "month", timestamp(2026, 9, 20, tz=tz))
    covered = []
    for now in range(schedule.since, timestamp(2027, 1, 5, tz=tz), 40_000):
        if period := schedule.due_period(now):
            covered.append(Timespan.between(*period, tz).label.split()[0])
            schedule = replace(schedule, covered_until=period[1])

    assert covered == ["September", "October", "November", "December"]


def test_a_digest_says_why_a_workflow_is_broken(github, repo, laptime):
    github.logs.set(repo.run(FAIL), "test", pytest_output("test_refresh"))

    (broken,) = laptime.data("digest acme/widgets")["broken"]

    assert "test_refresh" in broken["reason"]
    assert broken["reason"] in laptime.text("digest acme/widgets")

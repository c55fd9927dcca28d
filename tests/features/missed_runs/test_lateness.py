"""A scheduled run counts as missed only when it is well past the delays that GitHub causes."""

import csv
import gzip
import random
from datetime import datetime
from itertools import pairwise

import pytest

from bot.features.missed_runs.lateness import grace_seconds, next_due, parse_crons
from bot.model.missed_runs import Cron
from tests.live_runs import DAY, HOUR, MINUTE

NIGHTLY = [Cron("0 0 * * *")]
SCAN_INTERVAL = 10 * MINUTE


def at(text):
    return int(datetime.fromisoformat(f"{text}+00:00").timestamp())


def overdue_at(crons, run_times):
    return next_due(crons, run_times[-1]) + grace_seconds(crons, run_times)


@pytest.mark.parametrize(
    ("crons", "after", "expected"),
    [
        ([Cron("20/15 * * * *")], "2026-03-02T10:21", "2026-03-02T10:35"),
        ([Cron("0 3 * * MON-FRI")], "2026-03-06T04:00", "2026-03-09T03:00"),
        ([Cron("0 3 * * 1"), Cron("0 9 * * *")], "2026-03-06T04:00", "2026-03-06T09:00"),
        ([Cron("0 9 * * *", "Asia/Tokyo")], "2026-03-06T04:00", "2026-03-07T00:00"),
        # Daylight saving skips 02:30, so the run is due at 03:00 local time.
        ([Cron("30 2 * * *", "America/New_York")], "2026-03-08T00:00", "2026-03-08T07:00"),
    ],
)
def test_the_next_run_is_due_when_the_cron_lines_say(crons, after, expected):
    assert next_due(crons, at(after)) == at(expected)


@pytest.mark.parametrize(
    "cron",
    [
        Cron("@daily"),
        Cron("0 0 0 * * *"),
        Cron("0 0 31 2 *"),
        Cron("0 0 * * *", "Mars/Olympus"),
        Cron("0 0 * * *", "Europe"),
        Cron("0 0 * * *", "../zone"),
    ],
)
def test_an_invalid_entry_calls_for_no_run(cron):
    assert next_due([cron], at("2026-03-06T04:00")) is None


def test_each_entry_has_its_own_time_zone():
    text = b"on: {schedule: [{cron: '0 1 * * *', timezone: Asia/Tokyo}, {cron: '0 2 * * *'}]}"

    assert parse_crons(text) == (Cron("0 1 * * *", "Asia/Tokyo"), Cron("0 2 * * *", "UTC"))
    assert parse_crons(b"on: push") == ()


@pytest.mark.parametrize(
    ("line", "gap", "grace"),
    [
        ("0 * * * *", HOUR, 13 * HOUR),
        ("0 0 * * *", DAY, 18 * HOUR),
        ("0 0 * * 1", 7 * DAY, DAY),
        # GitHub delivers few of this workflow's runs, so its own gaps decide.
        ("0 * * * *", 17 * HOUR, 20 * HOUR),
    ],
)
def test_the_grace_follows_the_workflows_own_gaps(line, gap, grace):
    monday = at("2026-03-02T00:00")

    assert grace_seconds([Cron(line)], range(monday, monday + 20 * gap, gap)) == grace


def test_weekends_and_an_earlier_stop_do_not_lengthen_the_grace():
    days = [day for day in range(42) if day % 7 < 5 and not 14 <= day < 28]
    run_times = [at("2026-03-02T00:00") + day * DAY for day in days]

    assert grace_seconds([Cron("0 0 * * 1-5")], run_times) == 18 * HOUR


def reported_delay(rng, period):
    """Draw a delay as users reported them in 2026. The kind changes from period to period."""
    minutes = [
        rng.uniform(5, 40),
        min(732, rng.lognormvariate(0, 0.5) * 286),
        rng.uniform(189, 761),
    ]
    return int(minutes[period % 3] * MINUTE)


@pytest.mark.parametrize("name", ["kata", "kata-s390x", "coco-caa", "coco-charts"])
def test_recorded_nightlies_raise_no_false_alarm_and_every_stop_is_told_in_time(shared, name):
    with gzip.open(shared / "history" / f"{name}-nightly.csv.gz", "rt", newline="") as file:
        due_times = sorted({at(f"{row['date']}T00:00") for row in csv.DictReader(file)})
    rng = random.Random(name)
    run_times = [due + reported_delay(rng, index // 20) for index, due in enumerate(due_times)]
    false_alarms, waits = [], []

    # A stop is planted after every run in turn.
    for count, (due, next_recorded) in enumerate(pairwise(due_times), start=1):
        alarm_at = overdue_at(NIGHTLY, run_times[:count])
        waits.append(alarm_at + SCAN_INTERVAL - (due + DAY))
        # A night that the history lacks is a missing run, and not a late one.
        if next_recorded == due + DAY and run_times[count] > alarm_at:
            false_alarms.append(next_recorded)

    assert len(waits) > 100
    assert false_alarms == []
    assert max(waits) <= 2 * DAY

"""The commands that answer: why is it red, and is it me?"""

from bot.commands.definition import Command, Option
from bot.commands.table.options import (
    CHART,
    PUBLIC,
    REPOS,
    RUN,
    RUN_LOOKUP_OPTIONS,
    WORKFLOW,
    period_options,
)
from bot.github.quota import FRESH, PERIOD

HEADING = "Why is it red, and is it me?"
COMMANDS = (
    Command(
        "status",
        "What is broken, stuck, waiting or running right now",
        "status.status",
        (REPOS, PUBLIC),
        "status acme/*",
    ),
    Command(
        "why",
        "Why a run failed, and whether this change caused it",
        "failures.why",
        (
            RUN,
            Option("name", "Only this job, by part of its name"),
            Option("more", "Show more of each log", "flag"),
            Option("base", "With a log file: a log of the job passing", terminal_only=True),
            *RUN_LOOKUP_OPTIONS,
        ),
        "why acme/widgets",
    ),
    Command(
        "job",
        "One job: its steps, attempts and recent history",
        "failures.job",
        (RUN, Option("name", "Part of the job's name"), *RUN_LOOKUP_OPTIONS),
        'job acme/widgets name:"windows 3.9"',
        positional=2,
    ),
    Command(
        "flaky",
        "Jobs that failed and then passed on the same commit",
        "failures.flaky",
        (REPOS, *period_options(7), PUBLIC),
        "flaky acme/* days:14",
        priority=PERIOD,
    ),
    Command(
        "tests",
        "Slow, failed and flaky tests, from test reports",
        "tests.tests",
        (
            Option("run", "A run's link, or owner/repo for its history", suggest="repo"),
            Option("name", "Only tests with this in their name"),
            Option("owner", "Only this owner's tests, or none"),
            Option("sort", "time, flaky or failures", "choice", ("time", "flaky", "failures")),
            Option("top", "How many tests to list", "number", maximum=1_000_000),
            Option("shards", "Plan this many even shards", "number", maximum=256),
            Option("days", "How many days (default 14)", "number", maximum=400),
            WORKFLOW,
            Option("branch", "Only this branch"),
            Option("csv", "Give the table as CSV", "flag"),
            Option("durations", "Write pytest-split's timing file here", terminal_only=True),
            CHART,
            PUBLIC,
        ),
        "tests acme/widgets sort:flaky",
        takes_files=True,
        priority=PERIOD,
    ),
    Command("more-lines", "Show more of a failure's log", "failures.more_lines", surfaces="button"),
    Command(
        "rerun",
        "Re-run the failed jobs of a run or a pull request",
        "reruns.rerun",
        (RUN, *(option for option in RUN_LOOKUP_OPTIONS if option != PUBLIC)),
        "rerun acme/widgets pr:42",
        has_effects=True,
        priority=FRESH,
    ),
    Command(
        "confirm-rerun",
        "Re-run failed jobs",
        "reruns.confirm",
        (PUBLIC,),
        has_effects=True,
        surfaces="button",
        priority=FRESH,
    ),
)

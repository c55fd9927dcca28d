"""The commands that answer: what do I change to make it faster or cheaper?"""

from msgspec.structs import replace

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
from bot.github.quota import PERIOD

HEADING = "What do I change to make it faster or cheaper?"
COMMANDS = (
    Command(
        "advise",
        "Suggest changes, ranked by what they would have saved",
        "advice.advise",
        (
            REPOS,
            period_options(14)[0],
            Option(
                "goal", "A time to reach, such as 20m, or a share of the bill to save, such as 33%"
            ),
            Option("yaml", "Show the lines to change", "flag"),
            WORKFLOW,
            PUBLIC,
        ),
        "advise acme/widgets goal:20m",
        priority=PERIOD,
    ),
    Command(
        "whatif",
        "Estimate a run's time and price with a job changed",
        "advice.whatif",
        (
            RUN,
            Option("name", "A job's name, or part of it"),
            Option("time", "Its new time, such as 5m"),
            Option("faster", "How much faster, such as 30%"),
            Option("split", "Split it into this many jobs", "number"),
            Option("drop", "Leave it out", "flag"),
            Option("needs", "The jobs to wait for, or none"),
            *RUN_LOOKUP_OPTIONS,
            CHART,
        ),
        "whatif acme/widgets name:windows split:4",
        positional=2,
    ),
    Command(
        "slowest",
        "The slowest jobs, with their slowest steps and their waits",
        "summary.slowest",
        (
            RUN,
            Option("top", "How many jobs (default 5)", "number", maximum=1000),
            *RUN_LOOKUP_OPTIONS,
        ),
        "slowest acme/widgets top:10",
    ),
    Command(
        "jobs",
        "Every job of every attempt, with its time",
        "summary.jobs",
        (
            RUN,
            Option(
                "sort", "time (the default), name or start", "choice", ("time", "name", "start")
            ),
            Option("csv", "Give the table as CSV", "flag"),
            *RUN_LOOKUP_OPTIONS,
        ),
        "jobs acme/widgets sort:name",
    ),
    Command(
        "timeline",
        "A chart of waits and jobs, and the critical path",
        "graph.timeline",
        (RUN, *RUN_LOOKUP_OPTIONS, CHART),
        "timeline acme/widgets",
    ),
    Command(
        "matrix",
        "Compare job times by matrix value",
        "graph.matrix",
        (RUN, *RUN_LOOKUP_OPTIONS),
        "matrix acme/widgets",
    ),
    Command(
        "queues",
        "Waits for runners, and whether more would help",
        "runners.queues",
        (
            REPOS,
            Option("label", "Only runners with this label"),
            *period_options(14),
            PUBLIC,
            CHART,
        ),
        "queues acme/* days:30",
        priority=PERIOD,
    ),
    Command(
        "cost",
        "Billable minutes and list price, of a run or a period",
        "cost.cost",
        (
            replace(RUN, help="A run's link, owner/repo or owner/*"),
            *period_options(7),
            *RUN_LOOKUP_OPTIONS,
        ),
        "cost acme/widgets days:30",
    ),
)

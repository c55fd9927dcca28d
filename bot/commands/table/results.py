"""The commands that answer: did that work?"""

from bot.commands.definition import Command, Option
from bot.commands.table.options import (
    CHART,
    PUBLIC,
    REPO,
    REPOS,
    RUN,
    RUN_LOOKUP_OPTIONS,
    SERIES_FILTERS,
    period_options,
)
from bot.github.quota import PERIOD

HEADING = "Did that work?"
COMMANDS = (
    Command(
        "compare",
        "Compare two runs, or the runs before and after a change",
        "trends.compare",
        (
            RUN,
            Option("base", "A link, run id or #number to compare with"),
            Option("since", "Before and after run #162, or 2026-11-30"),
            *RUN_LOOKUP_OPTIONS,
            CHART,
        ),
        "compare acme/widgets number:162",
        positional=2,
    ),
    Command(
        "trend",
        "Lasting slowdowns and speed-ups, and the commits where they began",
        "trends.trend",
        (
            REPO,
            Option("runs", "How many runs (default 30)", "number", maximum=500),
            *SERIES_FILTERS,
            PUBLIC,
            CHART,
        ),
        "trend acme/widgets runs:60",
    ),
    Command(
        "pulls",
        "The time from push to green, and the merge queue's failures",
        "pulls.pulls",
        (REPOS, *period_options(14), PUBLIC, CHART),
        "pulls acme/widgets days:30",
        priority=PERIOD,
    ),
    Command(
        "digest",
        "A day, week or month at a glance",
        "digest.digest",
        (REPOS, *period_options(1), PUBLIC),
        "digest acme/* days:7",
        priority=PERIOD,
    ),
)

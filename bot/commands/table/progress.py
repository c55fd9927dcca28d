"""The commands that answer: when is it done?"""

from msgspec.structs import replace

from bot.commands.definition import Command, Option
from bot.commands.table.options import (
    PUBLIC,
    REPO,
    RUN,
    RUN_FILTERS,
    RUN_LOOKUP_OPTIONS,
    SERIES_FILTERS,
    WORKFLOW,
)

HEADING = "When is it done?"
COMMANDS = (
    Command(
        "run",
        "The total, the slowest jobs and the change since the previous run",
        "summary.run",
        (RUN, *RUN_LOOKUP_OPTIONS),
        "run acme/widgets workflow:test",
    ),
    Command(
        "watch",
        "Get a direct message when a job fails and when the run ends",
        "watches.watch",
        (
            replace(RUN, help="A link to a run, pull request or commit; owner/repo; or off"),
            Option("pr", "A pull request's number", "number"),
            Option("actor", "A GitHub login, to watch that person's pushes"),
            WORKFLOW,
            Option("branch", "Only this branch"),
            Option("number", "The run's number", "number"),
            Option("id", "With off, the one watch to end", "number"),
            Option(
                "exit-status",
                "Exit with 3 on a failure, 4 at the timeout",
                "flag",
                terminal_only=True,
            ),
            Option("fail-fast", "Stop at the first failed job", "flag", terminal_only=True),
            Option("timeout", "Stop waiting after this long, such as 20m", terminal_only=True),
        ),
        "watch acme/widgets",
        has_effects=True,
    ),
    Command(
        "runs",
        "Recent runs",
        "runs.runs",
        (
            replace(REPO, help="owner/repo, several with commas, or owner/*"),
            Option("runs", "How many runs (default 10)", "number", maximum=200),
            *SERIES_FILTERS,
            *RUN_FILTERS,
            PUBLIC,
        ),
        "runs acme/widgets branch:main",
    ),
)

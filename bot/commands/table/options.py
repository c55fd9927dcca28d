"""The options that several commands take."""

from bot.commands.definition import Option

PUBLIC = Option("public", "Post the answer for the whole channel to see", "flag")
CHART = Option("chart", "Also write the chart to this PNG file", terminal_only=True)
CHANNEL = Option("channel", "Where to post, such as slack:C0123", terminal_only=True)
RUN = Option("run", "A link, owner/repo, or owner/repo and a run id", suggest="repo")
REPO = Option("repo", "owner/repo, or a link", suggest="repo")
REPOS = Option("repos", "owner/repo, several with commas, or owner/*", suggest="repo")
WHICH = Option("which", "An id from subscriptions, a repository, or all", required=True)
WORKFLOW = Option("workflow", "A workflow's name or file", suggest="workflow")
SERIES_FILTERS = (
    WORKFLOW,
    Option("branch", "Only this branch"),
    Option("event", "Only this event, such as push"),
)
RUN_FILTERS = (
    Option("status", "Such as failed, passed, running or queued"),
    Option("actor", "Only this GitHub login's runs, or me"),
)
RUN_LOOKUP_OPTIONS = (
    *SERIES_FILTERS,
    Option("number", "The run's number, as in #162", "number"),
    Option("pr", "A pull request's number", "number"),
    PUBLIC,
)


def period_options(days: int) -> tuple[Option, ...]:
    """Return the options of a report that covers a period, which defaults to `days` days."""
    return (
        Option("days", f"How many days (default {days})", "number", maximum=400),
        Option("month", "A month such as 2026-11, or last"),
        Option("tz", "Such as Europe/Berlin (default UTC)", suggest="zone"),
        Option("csv", "Give the table as CSV", "flag"),
    )

"""The commands that set up a channel, a person's login or the cache."""

from msgspec.structs import replace

from bot.commands.definition import Command, Option
from bot.commands.table.options import (
    CHANNEL,
    REPO,
    REPOS,
    SERIES_FILTERS,
    WHICH,
    WORKFLOW,
)
from bot.github.quota import FRESH

HEADING = "Setting up"
_CHANNEL_COMMANDS = (
    Command(
        "subscribe",
        "Tell this channel when runs finish",
        "subscriptions.subscribe",
        (
            replace(REPOS, required=True),
            Option(
                "on",
                "changes (the default), failures, all, slow, commits, stuck, ejections, approvals",
            ),
            Option(
                "workflow", "Workflow names or files; globs, commas and ! work", suggest="workflow"
            ),
            Option("branch", "Branches; globs, commas and ! work"),
            Option("event", "Events, such as push; globs, commas and ! work"),
            Option("actor", "GitHub logins; globs, commas and ! work"),
            Option("owner", "Only these code owners' failures, such as @acme/payments, or none"),
            Option("job", "Only these jobs' failures; globs, commas and ! work"),
            Option("mention", "Whom to mention on a failure: a user, a group, actor or owners"),
            CHANNEL,
        ),
        "subscribe acme/widgets on:failures branch:main,release/*",
        priority=FRESH,
        changes_channel=True,
    ),
    Command(
        "schedule",
        "Post the digest in this channel",
        "subscriptions.schedule",
        (
            replace(REPOS, required=True),
            Option("at", "The time of day (default 09:00)"),
            Option(
                "tz", "Such as Europe/Berlin (default: your Slack zone, or UTC)", suggest="zone"
            ),
            Option("every", "day (the default), weekday, month, or a day's name"),
            CHANNEL,
        ),
        "schedule acme/* at:09:30 tz:Europe/Berlin every:weekday",
        priority=FRESH,
        changes_channel=True,
    ),
    Command(
        "subscriptions",
        "List this channel's subscriptions and digests",
        "subscriptions.subscriptions",
        (),
        "subscriptions",
    ),
    Command(
        "unsubscribe",
        "Remove a subscription",
        "subscriptions.unsubscribe",
        (WHICH,),
        "unsubscribe 3",
        changes_channel=True,
    ),
    Command(
        "unschedule",
        "Remove a scheduled digest",
        "subscriptions.unschedule",
        (WHICH,),
        "unschedule 1",
        changes_channel=True,
    ),
    Command(
        "mute",
        "Silence this channel, or one workflow in it, for a time",
        "mutes.mute",
        (Option("duration", "Such as 30m or 3d (default 2h), or off"), REPO, WORKFLOW, CHANNEL),
        "mute 2h",
        changes_channel=True,
        acts_without_options=True,
    ),
    Command(
        "repo",
        "Show or set this channel's default repository",
        "subscriptions.repo",
        (REPO, WORKFLOW),
        "repo acme/widgets workflow:test",
        changes_channel=True,
    ),
)
COMMANDS = (
    *(replace(command, in_channel_group=True) for command in _CHANNEL_COMMANDS),
    Command(
        "me",
        "Set your GitHub login, for mentions and actor:me",
        "people.me",
        (Option("login", "Your GitHub login, or off"),),
        "me octocat",
        has_effects=True,
    ),
    Command(
        "sync",
        "Fill the cache with a repository's recent runs",
        "sync.sync",
        (
            REPO,
            Option("runs", "How many runs (default 50)", "number", maximum=10_000),
            *SERIES_FILTERS,
        ),
        "sync acme/widgets runs:200",
        has_effects=True,
        surfaces="terminal",
        priority=FRESH,
    ),
)

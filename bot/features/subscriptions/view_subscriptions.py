"""A channel's subscriptions, digests and default repository, in words."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import to_builtins
from msgspec.structs import replace

from bot.features.subscriptions.view_mutes import mute_data
from bot.model.durations import format_rough
from bot.model.mutes import Mute
from bot.model.schedule import DAY_NAMES, Schedule
from bot.model.subscription import Subscription
from bot.report.report import Action, Report, Row, aside, pluralize, row, section


def repos_of(entry: Subscription | Schedule) -> tuple[str, ...]:
    return (entry.repo,) if isinstance(entry, Subscription) else entry.repos


def subscribed_report(
    added: Sequence[Subscription], expected: tuple[int, bool], by: str, prefix: str
) -> Report:
    """Confirm new subscriptions. `expected` is the result of `estimate_weekly_messages`."""
    subscription = added[0]
    messages, complete = expected
    ids = ",".join(str(subscription.id) for subscription in added)
    qualifier = "about" if complete else "at least"
    estimate = f"Last week that would have been {qualifier} {pluralize(messages, 'message')}"
    if subscription.filters.selects_failures:
        estimate += " for all owners and jobs together"
    rows = [
        row(f"Laptime will post {_triggers_text(subscription)}."),
        row(f"That is {_filters_text(subscription)}."),
        row(f"A failure will mention {_mentions_text(subscription)}.")
        if subscription.mentions
        else None,
        row(estimate, ", not counting slowdowns" if "slow" in subscription.on else "", ".")
        if set(subscription.on) - {"slow", "approvals"}
        else None,
    ]
    return Report(
        f"Subscribed to {', '.join(subscription.repo for subscription in added)}",
        sections=(section("", rows),),
        notes=(f"{_attribution('Set', by)}To stop: {prefix} unsubscribe {ids}",),
        data={"subscriptions": list(map(to_builtins, added)), "messages_last_week": messages},
    )


def scheduled_report(added: Schedule, now: int, by: str, prefix: str) -> Report:
    first = datetime.fromtimestamp(next(added.times_after(now)), ZoneInfo(added.tz))
    words = (
        f"Laptime will post it {_schedule_text(added)}, starting {first:%A} {first.day} "
        f"{first:%B}. "
        "With no runs, nothing is posted."
    )
    return Report(
        f"Scheduled a digest of {', '.join(added.repos)}",
        sections=(section("", [row(words)]),),
        notes=(f"{_attribution('Set', by)}To stop: {prefix} unschedule {added.id}",),
        data={"digests": [to_builtins(added)]},
    )


def subscriptions_report(
    subscriptions: Sequence[Subscription],
    schedules: Sequence[Schedule],
    pauses: Mapping[str, str],
    faults: Mapping[int, str],
    *,
    all_channels: bool,
    prefix: str,
) -> Report:
    def problems(entry: Subscription | Schedule) -> dict[str, str | None]:
        failing = faults.get(entry.id) if isinstance(entry, Subscription) else None
        return {"paused": pauses.get(entry.channel), "failing": failing}

    def rows(entries: Sequence[Subscription | Schedule]) -> list[Row]:
        return [_entry_row(entry, problems(entry), all_channels) for entry in entries]

    def data(entries: Sequence[Subscription | Schedule]) -> list[dict[str, object]]:
        return [to_builtins(entry) | problems(entry) for entry in entries]

    empty = not (subscriptions or schedules)
    return Report(
        "No subscriptions or digests"
        if empty
        else (
            f"{pluralize(len(subscriptions), 'subscription')}, "
            f"{pluralize(len(schedules), 'digest')}"
        ),
        sections=(
            section("Subscriptions", rows(subscriptions)),
            section("Digests", rows(schedules)),
        ),
        notes=(f"Add one with {prefix} subscribe or {prefix} schedule." if empty else "",),
        repeat_action=Action("", "subscriptions"),
        data={"subscriptions": data(subscriptions), "digests": data(schedules)},
    )


def with_mutes(
    report: Report, mutes: Sequence[tuple[Mute, str]], now: int, *, all_channels: bool
) -> Report:
    """Add the active mutes to a report. Each is paired with the name of what it mutes."""
    rows = (
        row(
            f"🔕 {what}",
            aside(
                mute.channel if all_channels else None,
                f"for another {format_rough(mute.until - now)}",
            ),
        )
        for mute, what in mutes
    )
    data = report.data | {"mutes": [mute_data(mute) for mute, _ in mutes]}
    return replace(report, sections=(section("Muted", rows), *report.sections), data=data)


def removed_report(entries: Sequence[Subscription | Schedule], by: str) -> Report:
    noun = "subscription" if isinstance(entries[0], Subscription) else "digest"
    return Report(
        f"Removed {pluralize(len(entries), noun)}",
        sections=(section("", (_entry_row(entry, {}, False) for entry in entries)),),
        notes=(_attribution("Removed", by),),
        data={"removed": [entry.id for entry in entries]},
    )


def default_repo_report(repo: str, workflow: str | None, by: str) -> Report:
    return Report(
        f"The default repository here is {repo}",
        subtitle=f"Commands mean {workflow or 'its busiest workflow'} unless they name another.",
        notes=(_attribution("Set", by),),
        data={"repo": repo, "workflow": workflow},
    )


def _entry_row(
    entry: Subscription | Schedule, problems: Mapping[str, str | None], with_channel: bool
) -> Row:
    if isinstance(entry, Subscription):
        words = [
            _triggers_text(entry),
            _filters_text(entry),
            f"mentions {_mentions_text(entry)}" if entry.mentions else "",
        ]
    else:
        words = [_schedule_text(entry)]
    remarks = aside(
        entry.channel if with_channel else None,
        *words,
        "from the settings file" if entry.from_settings else None,
    )
    warnings = (f" · {kind}: {reason}" for kind, reason in problems.items() if reason)
    return row(", ".join(repos_of(entry)), remarks, *warnings, lead=f"id {entry.id}")


def _attribution(verb: str, name: str) -> str:
    return f"{verb} by {name}. " if name else ""


def _triggers_text(subscription: Subscription) -> str:
    words = {
        "all": "whenever a run finishes",
        "changes": "when a workflow breaks or is fixed",
        "failures": "whenever a run fails",
        "slow": "when a job gets slower and stays slower",
        "commits": "a live status for each commit",
        "stuck": "when a job hangs, a queue does not move or a schedule stops",
        "ejections": "when a pull request fails in the merge queue",
        "approvals": "when a deployment waits for approval",
    }
    if subscription.filters.selects_failures:
        words |= {
            "all": "every matching failure, and its fix",
            "changes": "when a matching failure starts or is fixed",
            "failures": "every matching failure",
        }
    return ", and ".join(words[trigger] for trigger in subscription.on)


def _filters_text(subscription: Subscription) -> str:
    filters = subscription.filters
    named = [f"{key} {_globs_text(globs)}" for key, globs in to_builtins(filters).items() if globs]
    if filters.default_branch_only:
        scope = "on the default branch (not for pull requests, comments or Dependabot)"
    else:
        scope = "" if filters.branch else "on any branch"
    return ", ".join(filter(None, (f"for {'; '.join(named)}" if named else "", scope)))


def _globs_text(globs: Sequence[str]) -> str:
    wanted = " or ".join(glob for glob in globs if not glob.startswith("!"))
    excluded = " or ".join(glob[1:] for glob in globs if glob.startswith("!"))
    return " ".join(filter(None, (wanted, excluded and f"other than {excluded}")))


def _mentions_text(subscription: Subscription) -> str:
    people = (
        "its code owners"
        if mention == "owners"
        else mention.replace(":", " ").replace("actor", "the authors of the suspected commits")
        for mention in subscription.mentions
    )
    return " and ".join(people)


def _schedule_text(schedule: Schedule) -> str:
    day = schedule.every.title() if schedule.every in DAY_NAMES else schedule.every
    if day == "month":
        day += " on the 1st, for the month before,"
    return f"every {day} at {schedule.at} {schedule.tz}"

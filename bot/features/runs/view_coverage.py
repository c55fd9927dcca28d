"""Write notes about data that is missing from an answer or out of date."""

from collections.abc import Iterable, Mapping, Sequence

from more_itertools import map_reduce

from bot.features.runs.period import Period
from bot.model.durations import MINUTE, format_rough
from bot.model.staleness import Staleness
from bot.model.timespan import Timespan
from bot.report.report import pluralize

_MAX_DATES = 5


def join_names(names: Iterable[str], limit: int = 3) -> str:
    names = list(names)
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def missing_jobs_note(period: Period) -> str:
    if not (gaps := [run for run in period.attempts if not run.jobs_cached]):
        return ""
    where = join_names(dict.fromkeys(run.repo for run in gaps))
    runs = pluralize(len(gaps), "run")
    return f"The times have gaps: GitHub did not give the jobs of {runs} of {where}."


def missing_runs_note(begins: Mapping[str, int], timespan: Timespan) -> str:
    if not (late := {repo: at for repo, at in begins.items() if at > timespan.since}):
        return ""
    by_day = map_reduce(late, lambda repo: timespan.date_of(late[repo]))
    gaps = ", or ".join(
        f"of {join_names(repos)} from before {day.day} {day:%B}"
        for day, repos in sorted(by_day.items(), reverse=True)[:_MAX_DATES]
    )
    if others := sum(len(by_day[day]) for day in sorted(by_day)[:-_MAX_DATES]):
        gaps += f", or of {others} more from before earlier dates"
    return (
        f"This does not cover the whole period: Laptime has no runs {gaps}, "
        "and GitHub no longer lists any."
    )


def unreadable_repos_note(names: Sequence[str]) -> str:
    if not names:
        return ""
    return f"Left out, as Laptime cannot read it or may not show it here: {join_names(names, 5)}."


def unreadable_note(unreadable: Mapping[str, int]) -> str:
    """Say how many listed runs could not be read, given their number for each repository."""
    if not unreadable:
        return ""
    runs = pluralize(sum(unreadable.values()), "run")
    return (
        f"Left out: {runs} of {join_names(unreadable)} that GitHub lists and Laptime cannot read."
    )


def reruns_note(checked_at: Mapping[str, int], now: float) -> str:
    """Name the repositories whose check for re-runs is a minute old, with the oldest age."""
    ages = {repo: now - at for repo, at in checked_at.items() if now - at >= MINUTE}
    if not ages:
        return ""
    return (
        f"Older passed or cancelled runs of {join_names(ages)} were last checked "
        f"{format_rough(max(ages.values()))} ago. Re-runs of them since then may not be counted."
    )


def stale_notes(stale: Sequence[Staleness], now: float) -> list[str]:
    """Write one note for each reason why data is stale, naming the affected repositories."""
    notes = []
    for reason, affected in map_reduce(stale, lambda staleness: staleness.reason).items():
        as_of = min((staleness.as_of for staleness in affected if staleness.as_of), default=None)
        if as_of:
            age = f"From the cache, {format_rough(now - as_of)} old."
        else:
            age = "Some of this may be missing or out of date."
        notes.append(f"{join_names(staleness.repo for staleness in affected)}: {reason} {age}")
    return notes

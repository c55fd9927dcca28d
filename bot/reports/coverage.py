"""What an answer covers, and what it could not."""

from collections.abc import Iterable, Mapping, Sequence

from bot.analysis.period import Period
from bot.model.durations import rough
from bot.model.staleness import Stale
from bot.model.timespan import Timespan
from bot.reports.report import count


def listed(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def gaps_note(period: Period) -> str:
    if not (gaps := [run for run in period.attempts if not run.settled]):
        return ""
    where = listed(dict.fromkeys(run.repo for run in gaps))
    runs = count(len(gaps), "run")
    return f"The times have gaps: GitHub did not give the jobs of {runs} of {where}."


def lost_runs_note(begins: Mapping[str, int], timespan: Timespan) -> str:
    if not (late := {repo: at for repo, at in begins.items() if at > timespan.since}):
        return ""
    day = timespan.date_of(max(late.values()))
    return (
        f"This does not cover the whole period: Laptime has no runs of {listed(late)} from before "
        f"{day.day} {day:%B}, and GitHub no longer lists any."
    )


def left_out_note(names: Sequence[str]) -> str:
    words = f"Left out, as Laptime cannot read it or may not show it here: {listed(names, 5)}."
    return words if names else ""


def unreadable_note(unreadable: Mapping[str, int]) -> str:
    """Say how many listed runs could not be read, given their number for each repository."""
    if not unreadable:
        return ""
    runs = count(sum(unreadable.values()), "run")
    return f"Left out: {runs} of {listed(unreadable)} that GitHub lists and Laptime cannot read."


def stale_notes(stale: Sequence[Stale], now: float) -> list[str]:
    """Say once what went wrong, however many repositories it hit."""
    notes = []
    for reason in dict.fromkeys(each.reason for each in stale):
        hit = [each for each in stale if each.reason == reason]
        as_of = min((each.as_of for each in hit if each.as_of), default=None)
        age = f"From the cache, {rough(now - as_of)} old." if as_of else ""
        age = age or "Some of this may be missing or out of date."
        notes.append(f"{listed(each.repo for each in hit)}: {reason} {age}")
    return notes

"""Build the alert for a stalled runner pool or for hung jobs."""

from collections.abc import Mapping, Sequence

from bot.features.runs import view_run
from bot.model.durations import format_rough
from bot.model.watches import Stall, StuckAlert
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, aside, link, pluralize, row, section

_MAX_ROWS = 8


def stuck_report(alert: StuckAlert, repos: Mapping[int, str]) -> Report:
    """Build a stuck alert that shows only the repositories in `repos`, which maps IDs to names."""
    stalls = [stall for stall in alert.stalls if stall.repo_id in repos]
    ongoing = [stall for stall in stalls if not stall.ending]
    longest = max(ongoing or stalls, key=lambda stall: stall.seconds)
    names = sorted({repos[stall.repo_id] for stall in stalls})
    title = (
        _pool_title(alert.labels, longest, ongoing)
        if longest.waiting
        else _hung_title(longest, ongoing or stalls)
    )
    rows = (_stall_row(stall, repos[stall.repo_id] if len(names) > 1 else "") for stall in stalls)
    hint = "No job has started there meanwhile. Its runners may be offline, or a label misspelt."
    return Report(
        title,
        longest.url,
        names[0] if len(names) == 1 else f"{len(names):,} repositories",
        sections=(section("", rows, _MAX_ROWS),),
        notes=(hint if alert.labels and ongoing else "",),
        tone="bad" if ongoing else "plain",
        pings=alert.pings,
    )


def _pool_title(labels: Sequence[str], longest: Stall, ongoing: Sequence[Stall]) -> str:
    pool = truncate(one_line(", ".join(labels)), 80) or "GitHub"
    waited = format_rough(longest.seconds)
    if longest.ending == "unwatched":
        return f"▫️ No longer watching the queue for {pool}"
    if longest.ending == "cancelled":
        return f"▫️ A job gave up waiting for {pool} after {waited}"
    if longest.ending:
        return f"✅ The queue for {pool} cleared after {waited}"
    jobs = sum(stall.waiting for stall in ongoing)
    count = pluralize(jobs, "job" if labels else "run")
    duration = f"the oldest for {waited}" if jobs > 1 else f"for {waited}"
    return f"🚧 {count} stuck waiting for {pool}, {duration}"


def _hung_title(longest: Stall, stalls: Sequence[Stall]) -> str:
    several = len(stalls) > 1
    jobs = f"{pluralize(len(stalls), 'job') if several else _job_name(longest)} of {longest.run}"
    if longest.ending == "unwatched":
        return f"▫️ No longer watching {jobs}"
    if longest.ending:
        icon = "✅" if all(stall.ending == "success" for stall in stalls) else "▫️"
        return f"{icon} Cleared: {jobs} ended after {format_rough(longest.seconds)}"
    return (
        f"🚧 {jobs} {'look' if several else 'looks'} stuck, running for "
        f"{format_rough(longest.seconds)}"
    )


def _stall_row(stall: Stall, repo: str) -> Row:
    usual = stall.usual_seconds
    ending = {"": "", "cleared": "cleared", "unwatched": "no longer watched"}.get(stall.ending)
    if ending is None:
        ending = view_run.icon_and_state("completed", stall.ending)[1]
    others = f", and {stall.waiting - 1:,} more in the queue" if stall.waiting > 1 else ""
    usually = f"usually {'waits' if stall.waiting else 'takes'} {format_rough(usual or 0)}"
    queued = " of ".join(filter(None, (_job_name(stall), stall.run))) + others
    return row(
        queued if stall.waiting else _job_name(stall),
        aside(repo, ending, None if usual is None else usually),
        " · ",
        link("open", stall.url),
        lead=format_rough(stall.seconds),
    )


def _job_name(stall: Stall) -> str:
    return truncate(one_line(stall.job), 60)

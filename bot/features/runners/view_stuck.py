"""The alert for a pool whose queue does not move, or for jobs that hang."""

from collections.abc import Mapping, Sequence

from bot.features.runs import view_run
from bot.model.durations import format_rough
from bot.model.watches import Stall, StuckAlert
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, aside, link, pluralize, row, section

_MAX_ROWS = 8


def stuck_report(alert: StuckAlert, repos: Mapping[int, str]) -> Report:
    """Tell of the repositories that are named, and no other."""
    stalls = [stall for stall in alert.stalls if stall.repo_id in repos]
    standing = [stall for stall in stalls if not stall.ending]
    first = max(standing or stalls, key=lambda stall: stall.seconds)
    names = sorted({repos[stall.repo_id] for stall in stalls})
    title = (
        _pool_title(alert.labels, first, standing)
        if first.waiting
        else _hung_title(first, standing or stalls)
    )
    rows = (_stall_row(stall, repos[stall.repo_id] * (len(names) > 1)) for stall in stalls)
    hint = "No job has started there meanwhile. Its runners may be offline, or a label misspelt."
    return Report(
        title,
        first.url,
        names[0] if len(names) == 1 else f"{len(names):,} repositories",
        sections=(section("", rows, _MAX_ROWS),),
        notes=(hint * bool(alert.labels and standing),),
        tone="bad" if standing else "plain",
        pings=alert.pings,
    )


def _pool_title(labels: Sequence[str], first: Stall, standing: Sequence[Stall]) -> str:
    pool, waited = (
        truncate(one_line(", ".join(labels)), 80) or "GitHub",
        format_rough(first.seconds),
    )
    if first.ending == "unwatched":
        return f"▫️ No longer watching the queue for {pool}"
    if first.ending == "cancelled":
        return f"▫️ A job gave up waiting for {pool} after {waited}"
    if first.ending:
        return f"✅ The queue for {pool} cleared after {waited}"
    jobs = sum(stall.waiting for stall in standing)
    what = pluralize(jobs, "job" if labels else "run")
    return f"🚧 {what} stuck waiting for {pool}, {'the oldest ' * (jobs > 1)}for {waited}"


def _hung_title(first: Stall, stalls: Sequence[Stall]) -> str:
    several = len(stalls) > 1
    jobs = f"{pluralize(len(stalls), 'job') if several else _job_name(first)} of {first.run}"
    if first.ending == "unwatched":
        return f"▫️ No longer watching {jobs}"
    if first.ending:
        icon = "✅" if all(each.ending == "success" for each in stalls) else "▫️"
        return f"{icon} Cleared: {jobs} ended after {format_rough(first.seconds)}"
    return (
        f"🚧 {jobs} {'look' if several else 'looks'} stuck, running for "
        f"{format_rough(first.seconds)}"
    )


def _stall_row(stall: Stall, repo: str) -> Row:
    usual = stall.usual_seconds
    ending = {"": "", "cleared": "cleared", "unwatched": "no longer watched"}.get(stall.ending)
    if ending is None:
        ending = view_run.icon_and_state("completed", stall.ending)[1]
    others = f", and {stall.waiting - 1:,} more in the queue" * (stall.waiting > 1)
    usually = f"usually {'waits' if stall.waiting else 'takes'} {format_rough(usual or 0)}"
    queued = " of ".join(filter(None, (_job_name(stall), stall.run))) + others
    return row(
        queued if stall.waiting else _job_name(stall),
        aside(repo, ending, usually * (usual is not None)),
        " · ",
        link("open", stall.url),
        lead=format_rough(stall.seconds),
    )


def _job_name(stall: Stall) -> str:
    return truncate(one_line(stall.job), 60)

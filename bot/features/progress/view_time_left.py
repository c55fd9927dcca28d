"""Format a run's progress and its estimated time left."""

import math
from typing import Any

from bot.features.progress.time_left import TimeLeft
from bot.features.runs import view_run
from bot.model.durations import HOUR, MINUTE, format_rough
from bot.model.run import Run
from bot.report.report import Action, pluralize


def time_left_text(left: TimeLeft | None) -> str:
    """Format an estimate as `about 9m left (6–15m)`. Without an estimate, the text is empty."""
    if left is None:
        return ""
    if left.overdue:
        return "longer than usual"
    if left.high <= MINUTE:
        return "under a minute left"
    middle = max(1, round(left.seconds / MINUTE)) * MINUTE
    low, high = left.low // MINUTE * MINUTE, math.ceil(left.high / MINUTE) * MINUTE
    if not low:
        return f"about {format_rough(middle)} left (up to {format_rough(high)})"
    start = format_rough(low).removesuffix("m") if high < HOUR else format_rough(low)
    range_text = f" ({start}–{format_rough(high)})" if low < high else ""
    return f"about {format_rough(middle)} left{range_text}"


def progress_text(run: Run, left: TimeLeft | None) -> str:
    """Format progress as `14 of 19 jobs done · about 9m left (6–15m)`.

    Only the jobs that GitHub has created so far are counted.
    """
    jobs = run.latest_jobs
    done = (
        f"{sum(job.finished for job in jobs):,} of {pluralize(len(jobs), 'job')} done"
        if jobs
        else ""
    )
    return " · ".join(filter(None, (done, time_left_text(left))))


def time_left_data(left: TimeLeft | None) -> dict[str, Any]:
    return {
        "remaining_seconds": left.seconds if left else None,
        "remaining_range": [left.low, left.high] if left else None,
    }


def watch_buttons(run: Run) -> tuple[Action, ...]:
    return () if run.is_final else (Action("Watch", "watch", view_run.action_ids(run)),)

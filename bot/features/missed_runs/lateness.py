"""Decide when a scheduled run is missed, and not only late.

GitHub creates scheduled runs hours late and drops some, so the cron lines alone are not enough.
"""

import logging
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from statistics import median
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from bot.model.bounded_yaml import read_yaml
from bot.model.durations import DAY, HOUR
from bot.model.missed_runs import Cron

logger = logging.getLogger(__name__)

RUNS_COMPARED = 30
MIN_GRACE_SECONDS = 13 * HOUR
"""The longest reported delay of a scheduled run is 12 hours and 41 minutes."""
_GRACE_SHARE_OF_GAP = 0.75
"""A run may be late by this share of the usual gap between runs, up to a day."""
_DELAY_QUANTILE = 0.9
"""The longest delays are left out, so that an earlier stop does not hide the next one."""
_DELAY_MARGIN = 1.25
_MAX_CRONS = 50
_CRON_FIELDS = 5


def parse_crons(content: bytes) -> tuple[Cron, ...]:
    """List a workflow file's cron entries, or raise UnreadableFile."""
    root, _ = read_yaml(content)
    return tuple(
        Cron(line, entry.get("timezone").text or "UTC")
        for entry in root.get("on").get("schedule").items[:_MAX_CRONS]
        if (line := entry.get("cron").text)
    )


def next_due(crons: Sequence[Cron], after: int) -> int | None:
    """Return the first time after `after` at which any valid entry calls for a run."""
    return min(filter(None, (_next_due(cron, after) for cron in crons)), default=None)


def grace_seconds(crons: Sequence[Cron], run_times: Sequence[int]) -> int:
    """Return how late a run may be, given the creation times of the earlier scheduled runs."""
    pairs = list(pairwise(sorted(run_times)[-RUNS_COMPARED:]))
    if not pairs:
        return DAY
    usual_gap = median(later - earlier for earlier, later in pairs)
    # Measuring from the cron lines keeps a weekend without runs from counting as a delay.
    delays = sorted(later - (next_due(crons, earlier) or later) for earlier, later in pairs)
    long_delay = delays[int(_DELAY_QUANTILE * (len(delays) - 1))]
    gap_share = min(DAY, _GRACE_SHARE_OF_GAP * usual_gap)
    return int(max(MIN_GRACE_SECONDS, gap_share, _DELAY_MARGIN * long_delay))


def _next_due(cron: Cron, after: int) -> int | None:
    # cronsim also takes a sixth field for seconds, which GitHub does not.
    if len(cron.line.split()) != _CRON_FIELDS:
        return None
    try:
        due = next(CronSim(cron.line, datetime.fromtimestamp(after, ZoneInfo(cron.timezone))), None)
    except (CronSimError, ZoneInfoNotFoundError, ValueError, OSError) as error:
        logger.debug("Ignoring the cron entry %r: %s", cron, error)
        return None
    return int(due.timestamp()) if due else None

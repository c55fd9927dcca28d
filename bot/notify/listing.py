"""Lists the runs that changed in a repository since the last poll.

The request URLs never vary, so an unchanged response is a 304, which costs no quota.
"""

import logging
import zlib
from collections.abc import AsyncIterator, Callable, Sequence

from bot.history.history import History
from bot.history.lists import RERUN_WINDOW_SECONDS
from bot.model.durations import DAY
from bot.model.errors import NotFound
from bot.model.polls import NO_RUN_SEEN, Cursor
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

_PAGE_SIZE = 100
MIN_PAGE_SIZE = 30
"""A list that is too heavy for GitHub comes in smaller pages."""
_MAX_TRACKING_SECONDS = 35 * DAY
"""GitHub's limit on a run, approvals included. Some stay queued for a year all the same."""


def pages(history: History, repo: Repo) -> AsyncIterator[list[Run]]:
    return history.pages(repo, RunQuery(), _PAGE_SIZE)


def fingerprint(page: Sequence[Run]) -> str:
    """Hash the state of a page of runs, so that a poll can detect a change."""
    facts = [(run.id, run.attempt, run.status, run.conclusion, run.private) for run in page]
    return f"{zlib.crc32(repr(facts).encode()):x}"


def is_past_rerun_window(page: Sequence[Run], now: float) -> bool:
    return page[-1].created_at < now - RERUN_WINDOW_SECONDS


def should_track(run: Run, now: float) -> bool:
    return not run.is_final and run.updated_at > now - _MAX_TRACKING_SECONDS


async def list_new_runs(
    history: History, repo: Repo, cursor: Cursor | None, since: int, wanted: Callable[[Run], bool]
) -> tuple[list[Run], Cursor]:
    """List runs back to the cursor, or to `since` without one, and return the new cursor too.

    An unfinished run beyond the first page is tracked only if `wanted` accepts it.
    """
    now = history.now()
    runs_by_id: dict[int, Run] = {}
    first_page: list[Run] = []
    newest_run_id = cursor.newest_run_id if cursor else NO_RUN_SEEN
    async for page in pages(history, repo):
        first_page = first_page or page
        runs_by_id |= {run.id: run for run in page}
        reached = (
            page[-1].updated_at < since
            if newest_run_id == NO_RUN_SEEN
            else page[-1].id <= newest_run_id
        )
        if reached or is_past_rerun_window(page, now):
            break
    first_page_ids = {run.id for run in first_page}
    newest_run_id = max([*runs_by_id, newest_run_id, 0])
    for run_id in cursor.unfinished - runs_by_id.keys() if cursor else ():
        try:
            runs_by_id[run_id] = await history.fetch_run(repo, run_id)
        except NotFound as error:
            logger.debug("Tracked run %s of %s is gone: %s", run_id, repo.name, error)
    tracked = (run for run in runs_by_id.values() if should_track(run, now))
    unfinished = frozenset(run.id for run in tracked if run.id in first_page_ids or wanted(run))
    new_cursor = Cursor(
        now, newest_run_id, unfinished, fingerprint(first_page), len(unfinished - first_page_ids)
    )
    # The repository's name may have passed to another repository.
    return [run for run in runs_by_id.values() if run.repo_id == repo.id], new_cursor

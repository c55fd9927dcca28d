"""Adds the pull request and its author to the message about a failed merge queue run."""

import logging

from bot.features.subscriptions.view_ejections import as_ejection
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound
from bot.model.run import Repo, Run
from bot.report.report import Report

logger = logging.getLogger(__name__)


async def render_ejection(history: History, repo: Repo, run: Run, report: Report) -> Report:
    assert run.queued_pr
    pull = None
    with history.tolerate_unavailable():
        try:
            pull = await history.pull_request(repo, run.queued_pr)
        except (Forbidden, NotFound) as error:
            logger.info("Could not read pull request %s of %s: %s", run.queued_pr, repo.name, error)
    return as_ejection(report, run, pull)

"""Checks access for messages that cover several repositories."""

import logging
from collections.abc import Iterable

from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Refused

logger = logging.getLogger(__name__)


async def visible_repo_names(
    history: History, repo_ids: Iterable[int], *, past_deadline: bool
) -> dict[int, str]:
    """Return the names, by id, of the repositories that the channel may see now.

    A missing or forbidden repository raises until the deadline, and is left out after it.
    """
    tolerated = (Refused, NotFound, Forbidden) if past_deadline else (Refused,)
    names = {}
    for repo_id in repo_ids:
        try:
            names[repo_id] = (await history.repo(repo_id)).name
        except tolerated as error:
            logger.debug("Leaving repository %s out of a message: %s", repo_id, error)
    return names

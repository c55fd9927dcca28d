"""Loads a repository's CODEOWNERS and files from its default branch."""

import logging

from bot.features.owners.ownership import Ownership
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.run import Repo

logger = logging.getLogger(__name__)


async def load_ownership(
    history: History, repo: Repo, *, always_list_files: bool = False
) -> Ownership | None:
    """Load what is needed to find owners, or return None if GitHub does not give it.

    The files of a repository with no CODEOWNERS are listed only with `always_list_files`.
    """
    try:
        codeowners = await history.codeowners(repo)
        listing = await history.file_listing(repo) if codeowners or always_list_files else None
    except (Forbidden, NotFound, Unavailable) as error:
        logger.info("Could not read the code owners of %s: %s", repo.name, error)
        return None
    return await history.compute(Ownership, codeowners, listing)

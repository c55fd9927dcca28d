"""Borrows the token of GitHub's command line, `gh`, when Laptime has no credential of its own."""

import logging
import os
import subprocess
from collections.abc import Sequence

from bot.model import trust
from bot.model.trust import Source, Trust

logger = logging.getLogger(__name__)

GH_TIMEOUT_SECONDS = 5
_CREDENTIALS = ("github_token", "github_app_id", "github_app_private_key")


def with_gh_token(sources: Sequence[Source]) -> list[Source]:
    """Add the token that `gh` has for the API's host, unless a credential is already set.

    The token is the user's own, so the trust rule protects it like one from the environment.
    """
    values = trust.merge(sources)
    if values.keys() & _CREDENTIALS:
        return list(sources)
    try:
        host = trust.github_host(values)
        token = subprocess.check_output(
            (os.environ.get("GH_PATH") or "gh", "auth", "token", f"--hostname={host}"),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=GH_TIMEOUT_SECONDS,
            text=True,
        ).strip()
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        logger.debug("gh gave no token (%s)", type(error).__name__)
        return list(sources)
    return [*sources, Source("gh", Trust.ENVIRONMENT, {"github_token": token} if token else {})]

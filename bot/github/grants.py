"""Checks of a token's or an App's access, which `doctor` uses to report missing grants."""

import logging
from typing import Any

from msgspec import Struct, field

from bot.github.client import Client
from bot.model.errors import Forbidden, NotFound, SignOnRequired

logger = logging.getLogger(__name__)


class _Installation(Struct, frozen=True):
    events: tuple[str, ...] = ()
    permissions: dict[str, str] = field(default_factory=dict)


async def has_repos_hidden_by_sso(client: Client) -> bool:
    """Tell whether GitHub leaves out an organisation whose single sign-on the token lacks."""
    try:
        _, headers = await client.probe("/user/repos?visibility=private&per_page=100", list[Any])
    except SignOnRequired:
        raise
    except (Forbidden, NotFound) as error:
        logger.debug("Could not check for repositories behind single sign-on: %s", error)
        return False
    return "x-github-sso" in headers


async def app_receives_event(client: Client, event: str) -> bool:
    installations, _ = await client.probe("/app/installations", list[_Installation])
    return all(event in installation.events for installation in installations)


async def may_rerun(client: Client, repo: str) -> bool:
    """Tell whether the credential for a repository has the permission Actions: write."""
    credential = await client.auth.credential(repo, client.send)
    if credential.is_installation_token:
        installation, _ = await client.probe(f"/repos/{repo}/installation", _Installation)
        return installation.permissions.get("actions") == "write"
    # GitHub does not list a fine-grained token's permissions. No run has the id 0, so this request
    # changes nothing, and only its error shows whether the permission is missing.
    try:
        await client.send("POST", f"/repos/{repo}/actions/runs/0/rerun-failed-jobs", credential)
    except (Forbidden, NotFound) as error:
        return isinstance(error, NotFound)
    return True


async def is_read_anonymously(client: Client, repo: str) -> bool:
    return not (await client.auth.credential(repo, client.send)).token

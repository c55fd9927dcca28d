"""Checks of a token's or an App's access, which `doctor` uses to report missing grants."""

from typing import Any

from msgspec import Struct

from bot.github.client import Client
from bot.model.errors import Forbidden, NotFound, SignOnRequired


class _Installation(Struct, frozen=True):
    events: tuple[str, ...] = ()


async def has_repos_hidden_by_sso(client: Client) -> bool:
    """Tell whether GitHub leaves out an organisation whose single sign-on the token lacks."""
    try:
        _, headers = await client.probe("/user/repos?visibility=private&per_page=100", list[Any])
    except SignOnRequired:
        raise
    except (Forbidden, NotFound):
        return False
    return "x-github-sso" in headers


async def app_receives_event(client: Client, event: str) -> bool:
    installations, _ = await client.probe("/app/installations", list[_Installation])
    return all(event in installation.events for installation in installations)


async def is_read_anonymously(client: Client, repo: str) -> bool:
    return not (await client.auth.credential(repo, client.send)).token

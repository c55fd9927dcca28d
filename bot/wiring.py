"""Opening the parts that every command needs: the data directory and the GitHub client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from bot.commands.context import Services
from bot.github.api import GitHub
from bot.github.auth import SignIn, TokenSignIn
from bot.github.client import Client, Transport
from bot.model.errors import LaptimeError
from bot.settings import Settings
from bot.store.stores import Stores


@asynccontextmanager
async def open_services(
    settings: Settings, *, longest_wait: float = 3, transport: Transport | None = None
) -> AsyncIterator[Services]:
    stores = Stores(settings.data_dir, urlsplit(settings.api_url).netloc)
    client = Client(
        settings.api_url,
        sign_in(settings),
        stores.etags,
        longest_wait=longest_wait,
        transport=transport,
    )
    try:
        yield Services(settings, GitHub(client), stores)
    finally:
        await client.close()
        await stores.close()


def sign_in(settings: Settings) -> SignIn:
    app_id, key = settings.github_app_id, settings.github_app_private_key
    if not (app_id or key):
        token = settings.github_token
        return TokenSignIn(token.get_secret_value() if token else None)
    if not (app_id and key):
        raise LaptimeError("A GitHub App takes both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    # Its cryptography is slow to import, and a token needs none.
    from bot.github.app import AppSignIn

    # Many hosts keep a variable on one line, with \n for each break.
    return AppSignIn(app_id, key.get_secret_value().replace("\\n", "\n"))

"""The long-lived parts that every command and every node is built from."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from bot.chat.protocol import Chat
from bot.github.api import GitHub
from bot.github.auth import Auth, TokenAuth
from bot.github.client import Client
from bot.github.quota import COMMAND, Priority, poll_interval
from bot.github.transport import Transport
from bot.history.access import Access
from bot.history.artifacts import ArtifactResources
from bot.history.computing import ComputeQueue
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.history.logs import LogResources
from bot.model.caller import Caller, platform_of
from bot.model.clock import Clock, Sleep
from bot.model.diagnoses import DiagnosisKey
from bot.model.errors import ChannelClosed, LaptimeError
from bot.model.failure import Failures
from bot.settings import Settings
from bot.store import state
from bot.store.cache import Cache

if TYPE_CHECKING:
    from bot.store.state.stores import State


class _LazyState:
    """Opens the state database on first use.

    SQLAlchemy takes a quarter of a second to import, and most commands need no state.
    """

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock

    @cached_property
    def opened(self) -> "State":
        from bot.store.state.stores import State

        return State(self._settings.data_dir, self._settings.postgres_url, self._clock)

    @property
    def exists(self) -> bool:
        return bool(self._settings.postgres_url) or (self._settings.data_dir / state.FILE).exists()

    async def stored_failures(self, key: DiagnosisKey) -> Failures | None:
        return await self.opened.diagnoses.failures(key) if self.exists else None

    def close(self) -> None:
        if "opened" in vars(self):
            self.opened.database.close()


class App(Struct, frozen=True):
    settings: Settings
    clock: Clock
    github: GitHub
    cache: Cache
    chats: Mapping[str, Chat]
    log_resources: LogResources
    artifact_resources: ArtifactResources
    computing: ComputeQueue
    known_diagnoses: KnownDiagnoses
    _state: _LazyState
    sleep: Sleep

    @property
    def state(self) -> "State":
        return self._state.opened

    @property
    def has_state(self) -> bool:
        """Whether a state database exists, so that reading `state` would not create one."""
        return self._state.exists

    def history(self, caller: Caller, priority: Priority = COMMAND) -> History:
        """Return a reader of GitHub data that enforces the caller's access rules."""
        chat = self.chats.get(caller.platform)
        access = Access(self.settings.access_rules, caller, chat.access_scopes if chat else None)
        return History(
            self.github,
            self.cache,
            access,
            priority,
            self.log_resources,
            self.artifact_resources,
            self.computing,
            self.clock,
            read_logs=self.settings.read_logs,
        )

    def poll_interval(self, seconds: float, requests: int) -> float:
        """Lengthen the time between polls of `requests` requests, if the quota would run out."""
        return poll_interval(seconds, requests, self.github.client.auth.quotas, self.clock())

    def chat_for(self, channel: str) -> Chat:
        if (platform := platform_of(channel)) not in self.chats:
            raise ChannelClosed(f"Laptime has no token for {platform.title()}.")
        return self.chats[platform]

    async def default_repo(self, channel: str) -> tuple[int, int | None] | None:
        """Find the ids of a channel's repository and, if it has one, its workflow."""
        return await self.state.channels.default_repo(channel) if self._state.exists else None


@asynccontextmanager
async def open_app(
    settings: Settings,
    chats: Mapping[str, Chat] = MappingProxyType({}),
    *,
    max_wait_seconds: float = 3,
    transport: Transport | None = None,
    clock: Clock = time.time,  # noqa: TID251
    sleep: Sleep = asyncio.sleep,
) -> AsyncIterator[App]:
    """Build the app. Nothing is read, migrated or connected to until its first use."""
    cache = Cache(settings.data_dir, urlsplit(settings.api_url).netloc, clock)
    lazy = _LazyState(settings, clock)
    client = Client(
        settings.api_url,
        _build_auth(settings, clock),
        clock,
        cache.etags,
        max_wait_seconds=max_wait_seconds,
        transport=transport,
    )
    logs = LogResources(lambda: lazy.opened.excerpts)
    artifacts = ArtifactResources(settings.tests.artifacts, enabled=settings.reads_artifacts)
    computing, known = ComputeQueue(), KnownDiagnoses(lazy.stored_failures, clock)
    try:
        yield App(
            settings,
            clock,
            GitHub(client),
            cache,
            chats,
            logs,
            artifacts,
            computing,
            known,
            lazy,
            sleep,
        )
    finally:
        computing.close()
        await client.close()
        await cache.database.close()
        lazy.close()


def _build_auth(settings: Settings, clock: Clock) -> Auth:
    app_id, key = settings.github_app_id, settings.github_app_private_key
    token = settings.github_token.get_secret_value() if settings.github_token else None
    if not (app_id or key):
        return TokenAuth(token)
    if not (app_id and key):
        raise LaptimeError("A GitHub App takes both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    # The cryptography library is slow to import, and token authentication does not need it.
    from bot.github.app_auth import AppAuth

    # Many hosts keep a variable on one line, with \n for each break.
    return AppAuth(app_id, key.get_secret_value().replace("\\n", "\n"), clock, token)

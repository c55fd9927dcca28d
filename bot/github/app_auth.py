"""Authentication as a GitHub App: finding a repository's installation, and getting its token."""

import asyncio
import logging
import math
from collections import defaultdict
from typing import TypeVar

import jwt
from msgspec import Struct
from msgspec.structs import replace

from bot.github import payloads
from bot.github.auth import Credential, Send
from bot.github.decoding import Payload, decode
from bot.github.quota import Quota
from bot.model.clock import Clock
from bot.model.errors import LaptimeError, NotFound, Unavailable

P = TypeVar("P", bound=Payload)

logger = logging.getLogger(__name__)

_RENEW_EARLY_SECONDS = 300
"""Tokens last an hour. They are replaced this long before it ends."""
_RENEW_TIMEOUT_SECONDS = 2
"""How long a request waits for a new token while the old one is still valid."""
_RENEW_RETRY_SECONDS = 30
_NOT_INSTALLED_TTL_SECONDS = 120
"""How long until GitHub is asked again whether a repository has the App."""


class _Coverage(Struct, frozen=True):
    """The installation that covers a repository or an owner, if any does."""

    installation_id: int | None
    expires_at: float = math.inf


class AppAuth:
    anonymous = False

    def __init__(
        self, app_id: str, private_key: str, clock: Clock, token: str | None = None
    ) -> None:
        """Set up the App's authentication.

        `token` is for repositories outside its installations.
        """
        self._app_id = app_id
        self._private_key = private_key
        self._clock = clock
        self._fallback = Credential(token, Quota(anonymous=not token))
        self._coverage: dict[str, _Coverage] = {}
        """By `owner/repo` or `owner`. An `owner/*` entry is the default for its repositories."""
        self._tokens: dict[int, Credential] = {}
        self._renew_at: dict[int, float] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.own_credential()

    @property
    def quotas(self) -> list[Quota]:
        credentials = (*self._tokens.values(), self._fallback)
        return [credential.quota for credential in credentials if credential.token]

    def own_credential(self) -> Credential:
        """Sign a short-lived token for requests about the App itself."""
        now = int(self._clock())
        # A minute's slack on each side allows for a clock that differs from GitHub's.
        claims = {"iat": now - 60, "exp": now + 540, "iss": self._app_id}
        try:
            return Credential(jwt.encode(claims, self._private_key, algorithm="RS256"))
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise LaptimeError(
                "GITHUB_APP_PRIVATE_KEY is not an RSA private key. Set it to the contents of the "
                ".pem file from the App's settings page."
            ) from None

    async def credential(self, repo: str, send: Send) -> Credential:
        owner = repo.partition("/")[0].lower()
        if not owner:
            return self._fallback
        async with self._locks[owner]:
            # An App that was removed and installed again has a new installation, so look twice.
            for _ in range(2):
                installation_id = await self._installation_id(repo, send)
                if installation_id is None:
                    break
                try:
                    return await self._token(installation_id, send)
                except NotFound:
                    logger.info("The App's installation for %s has been removed", owner)
                    self._forget(installation_id)
        return self._fallback

    def handle_rejection(self, credential: Credential) -> bool:
        credential.expires_at = 0
        return credential.is_installation_token

    def not_found(self, repo: str, credential: Credential) -> bool:
        if not (credential.is_installation_token and self._fallback.token and "/" in repo):
            return False
        # The repository may have been taken out of the installation's selection.
        if coverage := self._known_coverage(repo):
            self._coverage[repo.lower()] = replace(coverage, expires_at=0)
        return True

    def _known_coverage(self, repo: str) -> _Coverage | None:
        name = repo.lower()
        return self._coverage.get(name) or self._coverage.get(f"{name.partition('/')[0]}/*")

    async def _installation_id(self, repo: str, send: Send) -> int | None:
        known = self._known_coverage(repo)
        if known and self._clock() < known.expires_at:
            return known.installation_id
        try:
            coverage = await self._look_up(repo, send)
        except Unavailable as error:
            if not known:
                raise
            logger.warning("Could not check whether %s has the App: %s", repo, error)
            coverage = replace(known, expires_at=self._clock() + _NOT_INSTALLED_TTL_SECONDS)
        self._coverage[repo.lower()] = coverage
        return coverage.installation_id

    async def _look_up(self, repo: str, send: Send) -> _Coverage:
        path = f"/repos/{repo}/installation" if "/" in repo else f"/users/{repo}/installation"
        try:
            installation = await self._ask(send, "GET", path, payloads.Installation)
        except NotFound:
            return _Coverage(None, self._clock() + _NOT_INSTALLED_TTL_SECONDS)
        coverage = _Coverage(installation.id)
        # Outside a selection, the installation's token still reads all that anonymous requests do.
        covers_owner = installation.repository_selection == "all" or not self._fallback.token
        if covers_owner and installation.account:
            self._coverage[f"{installation.account.login.lower()}/*"] = coverage
        return coverage

    async def _token(self, installation_id: int, send: Send) -> Credential:
        current = self._tokens.get(installation_id)
        if not current or self._clock() >= current.expires_at:
            return await self._new_token(installation_id, send)
        if self._clock() < self._renew_at[installation_id]:
            return current
        try:
            async with asyncio.timeout(_RENEW_TIMEOUT_SECONDS):
                return await self._new_token(installation_id, send)
        except (LaptimeError, TimeoutError) as error:
            logger.warning("Could not renew the App's token, which is still valid: %r", error)
            self._renew_at[installation_id] = self._clock() + _RENEW_RETRY_SECONDS
            return current

    async def _new_token(self, installation_id: int, send: Send) -> Credential:
        path = f"/app/installations/{installation_id}/access_tokens"
        answer = await self._ask(send, "POST", path, payloads.InstallationToken)
        current = self._tokens.get(installation_id)
        quota = current.quota if current else Quota()
        fresh = Credential(
            answer.token, quota, answer.expires_at.timestamp(), is_installation_token=True
        )
        self._tokens[installation_id] = fresh
        self._renew_at[installation_id] = fresh.expires_at - _RENEW_EARLY_SECONDS
        return fresh

    def _forget(self, installation_id: int) -> None:
        self._tokens.pop(installation_id, None)
        self._coverage = {
            name: coverage
            for name, coverage in self._coverage.items()
            if coverage.installation_id != installation_id
        }

    async def _ask(self, send: Send, method: str, path: str, shape: type[P]) -> P:
        body = await send(method, path, self.own_credential())
        try:
            return decode(body, shape)
        except ValueError:
            raise Unavailable(
                "GitHub's answer to the App's sign-in could not be read. Check GITHUB_API_URL."
            ) from None

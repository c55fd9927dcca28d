"""The interface for authentication with GitHub, and its implementation for a token."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from msgspec import Struct, field

from bot.github.quota import Quota


class Credential(Struct):
    token: str | None
    quota: Quota = field(default_factory=Quota)
    expires_at: float = float("inf")
    is_installation_token: bool = False
    """Whether it is a GitHub App's token for one installation."""

    def __repr__(self) -> str:
        """Leave out the token."""
        return f"Credential(expires_at={self.expires_at})"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


Send = Callable[[str, str, Credential], Awaitable[bytes]]
"""Make one request (method, path) and return the body."""


class Auth(Protocol):
    @property
    def anonymous(self) -> bool: ...

    @property
    def quotas(self) -> list[Quota]: ...

    async def credential(self, repo: str, send: Send) -> Credential:
        """Return the credential for a request about `owner/repo`, or about `owner` alone."""

    def own_credential(self) -> Credential:
        """Return the credential for a request about the token or the App itself."""

    def handle_rejection(self, credential: Credential) -> bool:
        """Record a 401 response, and tell whether a retry could succeed."""

    def not_found(self, repo: str, credential: Credential) -> bool:
        """Record a 404 response, and tell whether `repo` may now need another credential."""


class TokenAuth:
    """Authentication with one personal token, or anonymous access."""

    def __init__(self, token: str | None) -> None:
        self.anonymous = not token
        self._credential = Credential(token, Quota(anonymous=self.anonymous))
        self.quotas = [self._credential.quota]

    async def credential(self, repo: str, send: Send) -> Credential:
        return self._credential

    def own_credential(self) -> Credential:
        return self._credential

    def handle_rejection(self, credential: Credential) -> bool:
        return False

    def not_found(self, repo: str, credential: Credential) -> bool:
        return False

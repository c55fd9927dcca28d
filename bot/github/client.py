"""The HTTP client for GitHub, with ETags, request deduplication, rate limits and retries."""

import asyncio
import re
import time
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Generic, Protocol, TypeVar, cast

import httpx
import stamina
from msgspec import Struct

from bot.github.auth import Auth, Credential
from bot.github.decoding import decode, encode, schema_hash
from bot.github.payloads import ErrorMessage
from bot.github.quota import MAX_BACKGROUND_IN_FLIGHT, MAX_IN_FLIGHT, MAX_IN_FLIGHT_PER_REPO
from bot.github.transport import Transport, decompress, http_client, is_certificate_error
from bot.model.clock import Clock
from bot.model.errors import (
    Forbidden,
    LaptimeError,
    NotFound,
    RateLimited,
    SignOnRequired,
    Unavailable,
    certificate_error_text,
)

T = TypeVar("T")


_MAX_REDIRECTS = 3
_REQUEST_TIMEOUT_SECONDS = 20
_MAX_MESSAGE_CHARS = 300
_RETRY_WINDOW_SECONDS = 8
"""A failure after this long is not retried: GitHub timed out, and would time out again."""


class ServerError(Unavailable):
    """GitHub answered with a 5xx status."""


class Unprocessable(LaptimeError):
    """GitHub answered with a 409 or a 422, whose meaning depends on the endpoint."""


class MissingPermission(Forbidden):
    """GitHub answered with a 403, and named the permission that the endpoint takes."""


class _CredentialExpired(Unavailable):
    """The credential expired, and can be renewed."""


class ETags(Protocol):
    async def find(self, url: str, layout: str) -> tuple[str, str, str | None] | None:
        """Find the ETag, body and next page's address last kept for a URL."""

    async def save(
        self, url: str, layout: str, etag: str, body: str, next_url: str | None
    ) -> None: ...


class Page(Struct, Generic[T], frozen=True):
    content: T
    next_url: str | None


class Client:
    def __init__(
        self,
        api_url: str,
        auth: Auth,
        clock: Clock,
        etags: ETags | None = None,
        *,
        max_wait_seconds: float = 3,
        transport: Transport | None = None,
    ) -> None:
        """Create a client that waits up to `max_wait_seconds` for a rate limit to end."""
        self.auth = auth
        self.clock = clock
        self.unreadable_items = 0
        """How many items of lists could not be read."""
        self._base = httpx.URL(api_url)
        self._etags = etags
        self._credentials_rejected = False
        self._max_wait_seconds = max_wait_seconds
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._background_slots = asyncio.Semaphore(MAX_BACKGROUND_IN_FLIGHT)
        self._repo_slots: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_IN_FLIGHT_PER_REPO)
        )
        self._in_flight: dict[tuple[str, bool], asyncio.Task[Page[Any]]] = {}
        self._http = http_client(transport, secure=self._base.scheme == "https")
        # By default, stamina prints each retry on stdout, where only the answer may go.
        stamina.instrumentation.set_on_retry_hooks([])

    async def close(self) -> None:
        for task in self._in_flight.values():
            task.cancel()
        await asyncio.gather(*self._in_flight.values(), return_exceptions=True)
        await self._http.aclose()

    async def credentials_accepted(self) -> bool:
        """Tell whether GitHub accepted the credentials the last time that it checked them."""
        return not self._credentials_rejected

    def url(self, path: str, **params: str | int | None) -> str:
        query = {key: value for key, value in params.items() if value}
        return str(httpx.URL(str(self._base).rstrip("/") + path, params=query or None))

    async def get(self, url: str, shape: type[T], repo: str, reserve: float = 0) -> Page[T]:
        """Fetch one page, leaving `reserve` of the quota unspent.

        Concurrent requests for the same URL share one response.
        """
        return await asyncio.shield(self.start_get(url, shape, repo, reserve))

    def start_get(
        self, url: str, shape: type[T], repo: str, reserve: float
    ) -> asyncio.Task[Page[T]]:
        """Start fetching a page in the background, or return the task that already fetches it."""
        key = url, bool(reserve)
        if key not in self._in_flight:
            task = asyncio.create_task(self._get(url, shape, repo, reserve))
            self._in_flight[key] = task
            task.add_done_callback(lambda done: self._remove_in_flight(key, done))
        return self._in_flight[key]

    @asynccontextmanager
    async def download(
        self, path: str, repo: str, reserve: float, **params: str
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Stream a file or a log. The reader sets the limits on its size and time.

        A redirect to another host is followed once, on the API's scheme and with no credentials.
        """
        credential = await self.auth.credential(repo, self.send)
        public_headers = {"Accept-Encoding": "gzip"}
        headers = {
            "Accept": "application/vnd.github.raw+json",
            **public_headers,
            **credential.headers,
        }
        url = httpx.URL(self.url(path, **params))
        try:
            for _ in range(1 + _MAX_REDIRECTS):
                if is_api := self._is_api_host(url):
                    credential.quota.raise_if_limited(reserve, self.clock())
                async with self._http.stream(
                    "GET", url, headers=headers if is_api else public_headers
                ) as reply:
                    if is_api:
                        credential.quota.record(reply.headers)
                    if reply.is_success:
                        compressed = reply.headers.get("content-encoding", "identity") != "identity"
                        yield decompress(reply) if compressed else reply.aiter_bytes()
                        return
                    if is_api and reply.is_error:
                        await reply.aread()
                        self._raise_for_status(reply, credential)
                    if reply.status_code in (404, 410):
                        raise NotFound("GitHub has no such thing.")
                    url = url.join(reply.headers.get("location", ""))
                    if not (is_api and reply.is_redirect and url.scheme == self._base.scheme):
                        break
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
            raise Unavailable(f"The download broke off ({type(error).__name__}).") from None
        raise Unavailable(f"GitHub's storage did not give it (HTTP {reply.status_code}).")

    async def send(self, method: str, path: str, credential: Credential) -> bytes:
        """Make one request, with no retry: it may change something."""
        return (await self._request(method, self.url(path), credential)).content

    async def probe(self, path: str, shape: type[T]) -> tuple[T, Mapping[str, str]]:
        """Make one request about the credential itself, and return the body and the headers."""
        response = await self._request("GET", self.url(path), self.auth.own_credential())
        return self._parse(response, shape), response.headers

    def _is_api_host(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)

    def _remove_in_flight(self, key: tuple[str, bool], task: asyncio.Task[Page[Any]]) -> None:
        del self._in_flight[key]
        if not task.cancelled():
            task.exception()  # Mark the error as retrieved, in case no caller is still waiting.

    async def _get(self, url: str, shape: type[T], repo: str, reserve: float) -> Page[T]:
        layout = schema_hash(cast(type, shape))
        cached = await self._etags.find(url, layout) if self._etags else None
        cached_etag, cached_body, cached_next_url = cached or (None, "", None)
        async with AsyncExitStack() as slots:
            if reserve:
                await slots.enter_async_context(self._repo_slots[repo.lower()])
                await slots.enter_async_context(self._background_slots)
            response = await self._get_with_retries(url, repo, cached_etag, reserve)
        if response.status_code == 304 and cached:
            return Page(decode(cached_body, shape), cached_next_url)
        content = self._parse(response, shape)
        self.unreadable_items += getattr(content, "unreadable", 0)
        next_url = response.links.get("next", {}).get("url")
        etag = response.headers.get("etag")
        if self._etags and etag and _is_worth_keeping(content):
            await self._etags.save(url, layout, etag, encode(content), next_url)
        return Page(content, next_url)

    async def _get_with_retries(
        self, url: str, repo: str, etag: str | None, reserve: float
    ) -> httpx.Response:
        began = time.monotonic()

        def backoff(error: BaseException) -> bool | float:
            if isinstance(error, RateLimited):
                wait = max(0.01, error.retry_at - self.clock())
                return wait if wait <= self._max_wait_seconds else False
            return (
                isinstance(error, Unavailable) and time.monotonic() < began + _RETRY_WINDOW_SECONDS
            )

        async for attempt in stamina.retry_context(
            on=backoff, attempts=3, timeout=None, wait_initial=0.1, wait_jitter=0.1
        ):
            with attempt:
                response = await self._signed_get(url, repo, etag, reserve)
        return response

    async def _signed_get(
        self, url: str, repo: str, etag: str | None, reserve: float
    ) -> httpx.Response:
        """Send a GET with the repository's credential.

        Retry after a 404 if the credential has changed.
        """
        credential = await self.auth.credential(repo, self.send)
        credential.quota.raise_if_limited(reserve, self.clock())
        try:
            return await self._request("GET", url, credential, etag)
        except NotFound:
            if not self.auth.not_found(repo, credential):
                raise
            current = await self.auth.credential(repo, self.send)
            if current is credential:
                raise
        current.quota.raise_if_limited(reserve, self.clock())
        return await self._request("GET", url, current, etag)

    def _parse(self, response: httpx.Response, shape: type[T]) -> T:
        try:
            return decode(response.content, shape)
        except ValueError:
            message = f"{self._base.host} did not answer as GitHub does. Check GITHUB_API_URL."
            raise Unavailable(message) from None

    async def _request(
        self, method: str, url: str, credential: Credential, etag: str | None = None
    ) -> httpx.Response:
        headers = credential.headers | ({"If-None-Match": etag} if etag else {})
        target = httpx.URL(url)
        async with self._slots:
            for _ in range(1 + _MAX_REDIRECTS):
                credential.quota.raise_if_limited(0, self.clock())
                response = await self._send_once(method, target, headers)
                credential.quota.record(response.headers)
                if not response.has_redirect_location:
                    return self._raise_for_status(response, credential)
                target = target.join(response.headers["location"])
        raise LaptimeError("GitHub redirected the request in a circle.")

    async def _send_once(
        self, method: str, url: httpx.URL, headers: dict[str, str]
    ) -> httpx.Response:
        if not self._is_api_host(url):
            raise LaptimeError(
                f"GitHub's answer points to another host, {url.host}, which Laptime will not ask. "
                "Check GITHUB_API_URL."
            )
        try:
            async with asyncio.timeout(_REQUEST_TIMEOUT_SECONDS):
                return await self._http.request(method, url, headers=headers)
        except (httpx.HTTPError, TimeoutError) as error:
            if is_certificate_error(error):
                raise Unavailable(certificate_error_text(self._base.host)) from None
            cause = type(error).__name__
            raise Unavailable(f"Cannot reach GitHub at {self._base.host} ({cause}).") from None

    def _raise_for_status(self, response: httpx.Response, credential: Credential) -> httpx.Response:
        status = response.status_code
        if status < 400:
            self._credentials_rejected = False
            return response
        if status >= 500:
            raise ServerError(f"GitHub is having trouble (HTTP {status}). Try again soon.")
        if status in (404, 410, 451):
            raise NotFound("GitHub has no such thing.")
        if status == 401:
            if self.auth.handle_rejection(credential):
                raise _CredentialExpired("GitHub rejected the App's token.")
            self._credentials_rejected = True
            raise LaptimeError(
                "GitHub rejected the credentials. Check GITHUB_TOKEN, or GITHUB_APP_ID and "
                "GITHUB_APP_PRIVATE_KEY."
            )
        if status not in (403, 429):
            kind = Unprocessable if status in (409, 422) else LaptimeError
            raise kind(f"GitHub refused the request (HTTP {status}).{_explanation(response)}")
        if sign_on := response.headers.get("x-github-sso"):
            link = re.search(r"url=(?P<url>https?://\S+)", sign_on)
            where = link["url"] if link else "its settings page"
            raise SignOnRequired(
                "The organisation uses single sign-on (SSO), and the token is not authorised for "
                f"it. Its owner can authorise it at {where}"
            )
        limited = credential.quota.detect_rate_limit(
            status, response.headers, response.text, self.clock()
        )
        if limited:
            raise limited
        if needs := response.headers.get("x-accepted-github-permissions"):
            raise MissingPermission(
                f"GitHub refused the request. The token needs this permission: {needs}."
                + _explanation(response)
            )
        raise Forbidden(f"GitHub refused the request.{_explanation(response)}")


def _explanation(response: httpx.Response) -> str:
    """Quote the message in GitHub's error, as a sentence to append. A proxy's page has none."""
    try:
        message = " ".join(decode(response.content, ErrorMessage).message.split())
    except ValueError:
        return ""
    return f" It says: “{message[:_MAX_MESSAGE_CHARS].rstrip('.')}”." if message else ""


def _is_worth_keeping(content: object) -> bool:
    items = content if isinstance(content, list) else [content]
    return all(getattr(item, "worth_keeping", True) for item in items)

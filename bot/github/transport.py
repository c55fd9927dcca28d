"""The HTTP layer below the GitHub client: connections, certificates and decompression."""

import ssl
import zlib
from collections.abc import AsyncIterator, Callable

import httpx

from bot.model.errors import LaptimeError

Transport = httpx.AsyncBaseTransport


def http_client(transport: Transport | None, *, secure: bool) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            # GitHub gives up on a request after 10 s; let it be the one to say so.
            timeout=httpx.Timeout(15, connect=5),
            # A click often follows a command by more than the default of 5 s.
            limits=httpx.Limits(keepalive_expiry=30),
            headers={
                "Accept": "application/vnd.github+json",
                "User-Agent": "laptime",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            transport=transport,
            # Certificates are slow to load, and every request is on the API's scheme.
            verify=secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
    except OSError:
        raise LaptimeError("SSL_CERT_FILE should name a PEM file of certificates.") from None


def is_certificate_error(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


async def decompress(reply: httpx.Response) -> AsyncIterator[bytes]:
    """Decompress a little at a time: one chunk of gzip can hold a thousand times its size."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    async for chunk in reply.aiter_raw():
        while not inflater.eof and (data := inflater.decompress(chunk, 65_536)):
            yield data
            chunk = inflater.unconsumed_tail


def local_transport(answer: Callable[[str, dict[str, str]], object]) -> Transport:
    """Build a transport that answers requests in this process.

    `answer` receives the path and the query, and returns JSON data, bytes, or None for a 404.
    """

    def respond(request: httpx.Request) -> httpx.Response:
        body = answer(request.url.path, dict(request.url.params))
        if isinstance(body, bytes):
            return httpx.Response(200, content=body)
        return httpx.Response(404) if body is None else httpx.Response(200, json=body)

    return httpx.MockTransport(respond)

"""Failures that a user can meet. Each message names the cause and, where there is one, the fix."""

import difflib
from collections.abc import Iterable


class LaptimeError(Exception):
    """A failure whose message is safe and useful to show."""

    def __init__(self, message: str, *, snippet: str = "") -> None:
        super().__init__(message)
        self.snippet = snippet
        """Lines for the reader to copy, such as a setting."""


class UsageError(LaptimeError):
    """A command or one of its options is invalid."""


class NotFound(LaptimeError):
    """There is no such repository, run, workflow or job."""


class Refused(LaptimeError):
    """The settings do not allow this action for this user or channel."""


class Unavailable(LaptimeError):
    """A service is temporarily unavailable, so a retry may succeed."""

    def __init__(self, message: str, *, retry_at: float = 0) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class RateLimited(Unavailable):
    """GitHub's quota is spent until `retry_at`."""


class Forbidden(LaptimeError):
    """GitHub's credential lacks a permission."""


class SignOnRequired(Forbidden):
    """The token is not authorised for an organisation's single sign-on."""


class StorageError(LaptimeError):
    """The data cannot be read or written."""


class NotPosted(Unavailable):
    """The platform certainly did not post the message.

    After any other error, the message may have been posted.
    """

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The number of seconds that the platform asked Laptime to wait, if it named one."""


class Rejected(LaptimeError):
    """A chat platform rejected a request as invalid."""


class MessageGone(LaptimeError):
    """A message has been deleted, or can no longer be edited."""


class ChannelClosed(LaptimeError):
    """The bot cannot post in a channel until someone gives it access."""


class BadToken(ChannelClosed):
    """A platform rejected the bot's token, so the bot cannot post in any of its channels."""


class SetupWarning(LaptimeError):
    """The setup has a problem that does not prevent Laptime from running."""


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a "Did you mean" sentence for the closest known word, or "" if none is close."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def certificate_error_text(host: str) -> str:
    return (
        f"The certificate of {host} cannot be verified. For a private certificate authority, set "
        "SSL_CERT_FILE to a PEM file that holds its certificate."
    )


def quoted(text: str) -> str:
    """Quote a user's text for an error message, truncated to 60 characters."""
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"

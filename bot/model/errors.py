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
    """The command was not written as it must be."""


class NotFound(LaptimeError):
    """There is no such repository, run, workflow or job."""


class Refused(LaptimeError):
    """The settings do not allow this here."""


class Unavailable(LaptimeError):
    """A service cannot answer now, and may later."""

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
    """The platform certainly did not take the message. Any other failure leaves that open."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The number of seconds that the platform asked Laptime to wait, if it named one."""


class Rejected(LaptimeError):
    """A chat platform would not take a request as it was written."""


class MessageGone(LaptimeError):
    """A message has been deleted, or can no longer be edited."""


class ChannelClosed(LaptimeError):
    """The bot cannot post in a channel until someone lets it."""


class BadToken(ChannelClosed):
    """No channel of a platform can be posted in."""


class SetupWarning(LaptimeError):
    """Something in the set-up is worth changing, though Laptime runs without."""


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Suggest the nearest known word, as a sentence to append, or nothing."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def certificate_error_text(host: str) -> str:
    return (
        f"The certificate of {host} cannot be verified. For a private certificate authority, set "
        "SSL_CERT_FILE to a PEM file that holds its certificate."
    )


def quoted(text: str) -> str:
    """Quote someone's words in a message, cut short if they run on."""
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"

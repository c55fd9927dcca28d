"""What every chat platform does alike when it sends a message."""

import hashlib
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from bot.model.errors import BadToken, ChannelClosed, LaptimeError, Rejected
from bot.report.charts.renderer import ChartRenderer
from bot.report.report import Report

Variant = TypeVar("Variant")
Sent = TypeVar("Sent")
CALL_TIMEOUT_SECONDS = 15


async def send_with_fallback(
    forms: Iterable[Variant],
    send: Callable[[Variant], Awaitable[Sent]],
    refusals: tuple[type[LaptimeError], ...] = (Rejected,),
) -> Sent:
    """Send the first form of a message that is taken, or raise why the last was not."""
    for form in forms:
        try:
            return await send(form)
        except refusals as error:
            logging.getLogger(__name__).debug("A message variant was refused: %s", error)
            refusal = error
    raise refusal


@contextmanager
def log_and_ignore(action: str, *errors: type[LaptimeError]) -> Iterator[None]:
    """Continue after one of `errors`, and log "Could not <action>" with the reason."""
    try:
        yield
    except errors as error:
        logging.getLogger(__name__).info("Could not %s: %s", action, error)


@contextmanager
def ignore_refusal() -> Iterator[None]:
    """Go on without what the bot may not see. A bad token is still an error."""
    try:
        yield
    except BadToken:
        raise
    except (Rejected, ChannelClosed) as error:
        logging.getLogger(__name__).debug("Could not check channel membership: %s", error)


def key_marker(key: str) -> str:
    """Stand for a message's key in the message, where anyone can read it."""
    return hashlib.sha256(key.encode()).hexdigest()[:24]


async def render_chart(report: Report, charts: ChartRenderer) -> bytes | None:
    """Draw a report's chart. The text goes out whatever becomes of it."""
    try:
        return await charts.render_png(report.chart) if report.chart else None
    except Exception:
        logging.getLogger(__name__).exception("Could not draw a chart")
        return None

"""The parts of sending a message that Slack and Discord share."""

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
    variants: Iterable[Variant],
    send: Callable[[Variant], Awaitable[Sent]],
    refusals: tuple[type[LaptimeError], ...] = (Rejected,),
) -> Sent:
    """Try each variant of a message until one is accepted, or raise the last refusal."""
    for variant in variants:
        try:
            return await send(variant)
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
    """Continue if the platform refuses a membership check. A bad token is still raised."""
    try:
        yield
    except BadToken:
        raise
    except (Rejected, ChannelClosed) as error:
        logging.getLogger(__name__).debug("Could not check channel membership: %s", error)


def key_marker(key: str) -> str:
    """Hash a message's key into a marker that is safe to include in the message."""
    return hashlib.sha256(key.encode()).hexdigest()[:24]


async def render_chart(report: Report, charts: ChartRenderer) -> bytes | None:
    """Render a report's chart. Return None on any error, so that the text is still sent."""
    try:
        return await charts.render_png(report.chart) if report.chart else None
    except Exception:
        logging.getLogger(__name__).exception("Could not draw a chart")
        return None

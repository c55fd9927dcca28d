"""What every chat platform does with a chart, and with a delivery's key."""

import hashlib
import logging

from bot.reports.painter import Painter
from bot.reports.report import Report


def mark_for(key: str) -> str:
    """Stand for a delivery in a message, where anyone can read it."""
    return hashlib.sha256(key.encode()).hexdigest()[:24]


async def picture_for(report: Report, painter: Painter) -> bytes | None:
    """Draw a report's chart. The text goes out whatever becomes of it."""
    try:
        return await painter.png(report.chart) if report.chart else None
    except Exception:
        logging.getLogger(__name__).exception("Could not draw a chart")
        return None

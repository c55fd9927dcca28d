"""Configures one log on stderr for Laptime and its libraries, with secrets redacted."""

import logging
import re
import sys
from collections.abc import Sequence

_SECRET_PATTERN = (
    r"(?:xox[a-z]|xapp)-[\w-]+|(?:gh[pousr]|github_pat)_[\w.-]+"
    # These addresses let anyone who has them post as the bot.
    r"|(?<=hooks\.slack\.com/)\S+|(?<=ticket=)[\w-]+|(?<=/webhooks/)\S+|(?<=/interactions/)\S+"
)


def redact(text: str, secrets: Sequence[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return re.sub(_SECRET_PATTERN, "[secret]", text)


def start_logging(level: str, secrets: Sequence[str]) -> None:
    # Only the long-running commands log, and structlog is slow to import.
    import structlog

    render = structlog.processors.LogfmtRenderer(
        key_order=["timestamp", "level", "logger", "event"]
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper("%Y-%m-%dT%H:%M:%SZ"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.format_exc_info,
        ],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            lambda logger, name, event: render(
                logger, name, {key: redact(str(value), secrets) for key, value in event.items()}
            ),
        ],
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    # The libraries' own debug lines hold whole payloads, so they stay at warnings.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level.upper())
    # These warn at every start: of having no voice support, and of a token given twice.
    for logger_name in "discord.client", "slack_bolt":
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    # Left without a handler, DBOS adds one of its own, which does not redact secrets.
    logging.getLogger("dbos").addHandler(logging.NullHandler())

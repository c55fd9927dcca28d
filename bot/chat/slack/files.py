"""Uploads charts and CSV files to Slack. If an upload fails, the reply is still sent."""

import asyncio
import logging

from slack_sdk.web.async_client import AsyncWebClient

from bot.chat.posting import CALL_TIMEOUT_SECONDS, log_and_ignore
from bot.chat.slack.api import translate_errors
from bot.model.errors import LaptimeError, Rejected
from bot.report.report import Attachment


async def upload_chart(client: AsyncWebClient, png: bytes) -> str | None:
    """Upload a chart for use in an image block. Return its file id, or None on failure."""
    try:
        with translate_errors():
            async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
                uploaded = await client.files_upload_v2(filename="chart.png", file=png)
                file_id = str(uploaded["files"][0]["id"])
                await _wait_until_ready(client, file_id)
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not upload a chart: %s", error)
        return None
    return file_id


async def share_file(
    client: AsyncWebClient,
    file: Attachment,
    *,
    channel: str = "",
    user: str = "",
    thread_ts: str | None = None,
) -> bool:
    """Upload a file to `channel`, or else to the user's direct messages. Return whether it worked.

    Slack has no ephemeral files, so a private reply has to send its file as a direct message.
    """
    try:
        with translate_errors():
            channel = channel or (await client.conversations_open(users=user))["channel"]["id"]
            await client.files_upload_v2(
                filename=file.name, content=file.text, channel=channel, thread_ts=thread_ts
            )
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not send a file: %s", error)
        return False
    return True


async def _wait_until_ready(client: AsyncWebClient, file_id: str) -> None:
    # For a few seconds Slack rejects a block that shows the file (python-slack-sdk#1521).
    with log_and_ignore("check that a chart is ready", Rejected):
        for _ in range(12):
            with translate_errors():
                if (await client.files_info(file=file_id))["file"].get("mimetype"):
                    return
            await asyncio.sleep(0.5)

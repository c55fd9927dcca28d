"""Creates the Slack Web API client, and translates its exceptions into Laptime's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from bot.chat.posting import CALL_TIMEOUT_SECONDS
from bot.model.errors import (
    BadToken,
    ChannelClosed,
    LaptimeError,
    MessageGone,
    NotPosted,
    Rejected,
    Unavailable,
    certificate_error_text,
)
from bot.settings import Settings

_TEMPORARY_ERRORS = (
    "service_unavailable",
    "internal_error",
    "fatal_error",
    "request_timeout",
    "update_failed",
    "fetch_members_failed",
)
"""Faults inside Slack. The request may have taken effect all the same."""
_MIGRATION_ERRORS = ("external_channel_migrating", "team_added_to_org", "org_login_required")
"""Slack refuses requests with these until a migration ends."""


def web_client(settings: Settings) -> AsyncWebClient:
    assert settings.slack_bot_token
    return AsyncWebClient(
        settings.slack_bot_token.get_secret_value(),
        f"{settings.slack_api_url}/",
        timeout=CALL_TIMEOUT_SECONDS,
        # The default handler sends a message again when the connection drops, so it posts twice.
        retry_handlers=[],
    )


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        raise _to_laptime_error(error) from None
    except aiohttp.ClientConnectorCertificateError:
        raise NotPosted(certificate_error_text("Slack")) from None
    except aiohttp.ClientConnectorError:
        raise NotPosted("Cannot reach Slack. Check the network and SLACK_API_URL.") from None
    except (aiohttp.ClientError, SlackClientError, TimeoutError, ValueError) as error:
        raise Unavailable(f"Slack did not answer ({type(error).__name__}).") from None


def channel_closed_error(code: str) -> ChannelClosed | None:
    if code in ("not_in_channel", "channel_not_found"):
        return ChannelClosed(
            f"Laptime is not in the channel, or it is gone ({code}). Type /invite @Laptime there."
        )
    if code == "messages_tab_disabled":
        return ChannelClosed(
            "The Slack app takes no direct messages. Turn on Messages Tab under its App Home."
        )
    if code in ("user_disabled", "user_not_found", "user_not_visible", "cannot_dm_bot"):
        return ChannelClosed(f"Slack does not let Laptime write to that person ({code}).")
    if code == "is_archived":
        return ChannelClosed(f"The channel is archived ({code}). Unarchive it.")
    if code.startswith(("restricted_action", "no_permission", "ekm_access_denied")):
        return ChannelClosed(f"The channel's settings do not let Laptime post ({code}).")
    if code in ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"):
        return BadToken(
            f"Slack rejected SLACK_BOT_TOKEN ({code}). Copy the xoxb- token from the app's OAuth & "
            "Permissions page."
        )
    return None


def _to_laptime_error(error: SlackApiError) -> LaptimeError:
    response = error.response
    # For a body that is not JSON, the SDK gives aiohttp's own response.
    status = getattr(response, "status_code", 500)
    data = getattr(response, "data", None)
    error_field = data.get("error") if isinstance(data, dict) else None
    # Slack's own errors are single words. Anything else is a proxy's page, or the SDK's.
    from_slack = isinstance(error_field, str) and bool(re.fullmatch(r"\w+", error_field))
    code = str(error_field) if from_slack else f"HTTP {status}"
    if status == 429 or code in ("ratelimited", "rate_limited"):
        waits = (value for name, value in response.headers.items() if name.lower() == "retry-after")
        return NotPosted("Slack asks to slow down.", retry_after=float(next(waits, 1)))
    if status == 200 and code in _MIGRATION_ERRORS:
        return NotPosted(f"Slack is migrating the workspace or the channel ({code}).")
    if status != 200 or not from_slack or code in _TEMPORARY_ERRORS:
        return Unavailable(f"Slack is having trouble ({code}).")
    if code in ("message_not_found", "cant_update_message", "edit_window_closed"):
        return MessageGone(f"Slack will not change the message ({code}).")
    return channel_closed_error(code) or Rejected(f"Slack refused the request ({code}).")

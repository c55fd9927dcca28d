"""The Slack app manifest, with the OAuth scopes that Laptime needs."""

import json
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

from bot.commands.pasted_links import EXPLAIN_LABEL

SCOPES = MappingProxyType(
    {
        "commands": "answer the slash command",
        "chat:write": "post notifications and digests",
        "channels:read": "tell whether it can post in a channel, and who reads it",
        "groups:read": "tell the same of a private channel",
        "files:write": "upload charts and CSV files",
        "files:read": "tell when a chart is ready to show",
        "im:write": "send the news of a watch, or a CSV file, to the asker alone",
        "users:read": "learn the asker's time zone for a digest",
        "links:read": "see a pasted link to a run",
        "links:write": "show that run's result under it",
        "app_mentions:read": "answer a mention, such as @Laptime why (with the event app_mention)",
        "im:history": "answer a direct message (with the event message.im)",
    }
)


def app_manifest(command: str, public_url: str | None, github_host: str) -> dict[str, Any]:
    """Build the app manifest. It uses Socket Mode unless `public_url` is given."""
    events_url = f"{public_url.rstrip('/')}/slack/events" if public_url else None
    slash_command = {
        "command": f"/{command}",
        "description": "Why GitHub Actions runs fail, and how to speed them up",
        "usage_hint": "status | why | watch | advise | subscribe | help",
        # Mentions then arrive as ids.
        "should_escape": True,
    }
    shortcut = {
        "name": EXPLAIN_LABEL,
        "type": "message",
        "callback_id": "explain_run",
        "description": "The result of the run that this message links to",
    }
    at_url = {"request_url": events_url} if events_url else {}
    return {
        "display_information": {"name": "Laptime", "description": slash_command["description"]},
        "features": {
            "bot_user": {"display_name": "Laptime"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "slash_commands": [slash_command | ({"url": events_url} if events_url else {})],
            "shortcuts": [shortcut],
            "unfurl_domains": [github_host],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "socket_mode_enabled": not events_url,
            "interactivity": {"is_enabled": True, **at_url},
            "event_subscriptions": {
                "bot_events": ["link_shared", "app_mention", "message.im"],
                **at_url,
            },
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def creation_link(manifest: dict[str, Any]) -> str:
    text = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"

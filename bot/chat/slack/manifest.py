"""The Slack app that Laptime needs."""

import json
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

SCOPES = MappingProxyType(
    {
        "commands": "answer the slash command",
        "chat:write": "post notifications and digests",
        "channels:read": "tell whether a channel is shared outside, and whether it can post there",
        "groups:read": "tell the same of a private channel",
        "files:write": "upload charts and CSV files",
        "files:read": "tell when a chart is ready to show",
        "im:write": "send a CSV file to the asker alone",
        "users:read": "learn the asker's time zone for a digest",
    }
)


def app_manifest(command: str, public_url: str | None) -> dict[str, Any]:
    """Describe the app, for Socket Mode unless it has a public address."""
    events = public_url and f"{public_url.rstrip('/')}/slack/events"
    slash_command = {
        "command": f"/{command}",
        "description": "Where your GitHub Actions time goes",
        "usage_hint": "run LINK | compare | trend | subscribe | help",
        # Mentions then arrive as ids.
        "should_escape": True,
    }
    return {
        "display_information": {"name": "Laptime", "description": slash_command["description"]},
        "features": {
            "bot_user": {"display_name": "Laptime"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
            "slash_commands": [slash_command | ({"url": events} if events else {})],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "socket_mode_enabled": not events,
            "interactivity": {"is_enabled": True, **({"request_url": events} if events else {})},
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def creation_link(manifest: dict[str, Any]) -> str:
    text = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"

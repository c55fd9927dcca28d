"""Builds the setup instructions that `laptime manifest` prints."""

import json
import re
from urllib.parse import urlsplit

from bot.chat.discord.invite import application_id_in, invite_link
from bot.chat.slack.manifest import app_manifest, creation_link
from bot.github.registration import registration_link
from bot.model.errors import UsageError
from bot.settings import Settings


def setup_text(
    settings: Settings, url: str | None, discord_id: str | None, *, as_json: bool
) -> str:
    if url and not re.fullmatch(r"https://[^\s/]+(/\S*)?", url):
        raise UsageError("--url takes an address that starts with https://, as Slack requires.")
    if discord_id and not discord_id.isdecimal():
        raise UsageError("--discord-id takes the number on the application's General page.")
    if settings.discord_token:
        discord_id = discord_id or application_id_in(settings.discord_token.get_secret_value())
    manifest = app_manifest(
        settings.command, url, urlsplit(settings.github_server_url).hostname or ""
    )
    link, invite = creation_link(manifest), invite_link(discord_id or "APPLICATION_ID")
    reruns = bool(settings.rerun_users or settings.retry)
    github_link = registration_link(settings.github_server_url, url, reruns=reruns)
    mcp_config = {"mcpServers": {"laptime": {"command": "laptime", "args": ["mcp"]}}}
    if as_json:
        links = {"slack_link": link, "discord_link": invite if discord_id else None}
        others = {"github_link": github_link, "mcp_config": mcp_config}
        return json.dumps({"slack_manifest": manifest, **links, **others}, indent=2)
    second_secret = (
        "On Basic Information, copy the signing secret to SLACK_SIGNING_SECRET."
        if url
        else "On Basic Information, make an app-level token with the scope connections:write, and "
        "copy it to SLACK_APP_TOKEN."
    )
    verify = (
        "\n4. Once laptime serve is running, open Event Subscriptions and press Retry to verify the"
        "\n   Request URL. Slack sends no events, such as pasted links, until it is verified."
        if url
        else ""
    )
    fill_in = "" if discord_id else " With DISCORD_TOKEN set, this command fills in the id."
    webhook_secret = (
        "\n   Enter a webhook secret in the form, and copy it to GITHUB_WEBHOOK_SECRET."
        if url
        else ""
    )
    return f"""\
The Slack app manifest:

{json.dumps(manifest, indent=2)}

Slack
1. Open this link, which has the manifest filled in. Create the app and install it.
   {link}
2. On OAuth & Permissions, copy the xoxb- token to SLACK_BOT_TOKEN.
3. {second_secret}{verify}

Discord
1. Create an application at https://discord.com/developers/applications
2. On its Bot page, reset the token and copy it to DISCORD_TOKEN. Turn off Public Bot there,
   after setting Install Link to None under Installation.
3. Open this link to invite the bot.{fill_in}
   {invite}

GitHub
Set GITHUB_TOKEN, or create an App:
1. Open this link, which has the permissions filled in. Choose a name and create the App. For an
   organisation's App, put /organizations/ORG before /settings.
   {github_link}{webhook_secret}
2. On the App's page, copy the App ID to GITHUB_APP_ID. Generate a private key, and copy the file's
   text to GITHUB_APP_PRIVATE_KEY.
3. Under Install App, install it for your repositories.

Put the tokens in .env, then run laptime doctor and laptime serve.

Coding agents
Add this to your MCP client's configuration. It needs no chat and no server.
{json.dumps(mcp_config)}"""

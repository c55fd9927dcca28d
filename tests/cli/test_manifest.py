"""The GitHub App link and the MCP configuration that `laptime manifest` prints."""

import json
from urllib.parse import parse_qs, urlsplit


def app_form(cli, *arguments):
    link = cli("manifest", "--json", *arguments).json["github_link"]
    return parse_qs(urlsplit(link).query)


def test_the_app_is_private_and_only_reads_unless_reruns_are_set_up(cli, environment):
    form = app_form(cli)
    environment(LAPTIME_RERUN_USERS="slack:U1")

    permissions = {name for name, values in form.items() if values == ["read"]}
    assert permissions == {"actions", "checks", "contents", "pull_requests"}
    assert (form["public"], form["webhook_active"]) == (["false"], ["false"])
    assert app_form(cli)["actions"] == ["write"]


def test_a_public_address_adds_the_webhook(cli):
    form = app_form(cli, "--url", "https://ci.example.com/")

    assert form["webhook_url"] == ["https://ci.example.com/github/webhook"]
    assert form["events[]"] == ["workflow_run", "workflow_job", "deployment_review"]


def test_the_text_has_the_servers_link_the_next_steps_and_the_mcp_configuration(cli, environment):
    environment(GITHUB_SERVER_URL="https://git.example.com")

    data, text = cli("manifest", "--json").json, cli("manifest").out

    assert data["github_link"].startswith("https://git.example.com/settings/apps/new?")
    steps = text.partition(data["github_link"])[2]
    assert ("private key" in steps, "Install App" in steps) == (True, True)
    assert data["mcp_config"]["mcpServers"]["laptime"] == {"command": "laptime", "args": ["mcp"]}
    assert json.dumps(data["mcp_config"]) in text

"""Tests of Slack file uploads, app tokens and the app manifest."""

import json
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from bot.model.errors import LaptimeError
from tests.fakes.github_world import job


def test_a_csv_goes_to_the_asker_alone_unless_shared(repo, slack, laptime):
    link = repo.run(job("=cmd()")).link

    private = slack.click(slack.command(f"jobs {link}"), "CSV")
    slack.command(f"jobs {link} csv:yes public:yes")

    assert "direct messages" in private.text
    assert [(channel, b",'=cmd()," in file) for channel, file in slack.shared_files] == [
        ("D1", True),
        ("C1", True),
    ]


def test_text_and_table_are_sent_without_the_upload_scope(repo, slack, laptime):
    slack.scopes -= {"files:write"}
    link = repo.run(*(job(f"a job with a long name, number {n}") for n in range(250))).link

    chart, table = slack.command(f"timeline {link}"), slack.command(f"jobs {link} csv:yes")

    assert ("Critical path" in chart.text, chart.files) == (True, {})
    assert (
        table.text.count("a job with") + int(table.text.split("be sent, and ")[1].split()[0]) == 250
    )


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"SLACK_APP_TOKEN": "xapp-wrong"}, "rejected SLACK_APP_TOKEN.*connections:write"),
        ({"SLACK_APP_TOKEN": ""}, "also needs SLACK_APP_TOKEN"),
    ],
)
def test_a_bad_or_missing_app_token_stops_the_start(
    slack, environment, start, variables, complaint
):
    environment(**variables)

    with pytest.raises(LaptimeError, match=complaint):
        start()


@pytest.mark.parametrize("more", [[], ["--url", "https://ci.example.com"]])
def test_the_manifest_fits_slacks_schema(shared, cli, more):
    schema = json.loads((shared / "schemas" / "slack-manifest.schema.json").read_bytes())

    manifest = cli("manifest", "--json", *more).json["slack_manifest"]

    jsonschema.validate(manifest, schema)
    assert manifest["settings"]["socket_mode_enabled"] == (not more)


def test_the_links_carry_the_manifest_the_command_and_the_applications_id(
    discord, environment, cli
):
    environment(LAPTIME_COMMAND="/Builds")

    printed = cli("manifest", "--json").json

    (carried,) = parse_qs(urlsplit(printed["slack_link"]).query)["manifest_json"]
    assert json.loads(carried) == printed["slack_manifest"]
    assert printed["slack_manifest"]["features"]["slash_commands"][0]["command"] == "/builds"
    assert printed["discord_link"].endswith(
        "client_id=4242&scope=bot%20applications.commands&permissions=274878024704"
    )
    assert all(printed[link] in cli("manifest").out for link in ("slack_link", "discord_link"))

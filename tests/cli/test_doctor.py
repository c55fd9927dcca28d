"""`laptime doctor` names each setup problem and its fix."""

import json
from pathlib import Path

import pytest

from tests.fakes import discord_guild
from tests.fakes.github import failure


@pytest.fixture
def doctor_problems(fakes, cli):
    """Return a function that runs `doctor` and maps each failing subject to its message."""

    def problems():
        code, out, _ = cli("doctor", "--json")
        checks = [check for check in json.loads(out)["checks"] if check["status"] != "ok"]
        assert code == any(check["status"] == "fault" for check in checks)
        return {check["subject"]: f"{check['status']}: {check['detail']}" for check in checks}

    return problems


def subscription_toml(channel, repo):
    return f'[[subscription]]\nchannel = "{channel}"\nrepo = "{repo}"\n'


def test_a_valid_setup_is_ready_to_serve(repo, slack, discord, configure, cli):
    configure(
        subscription_toml("slack:C1", "acme/widgets") + subscription_toml("discord:101", "acme/*")
    )

    code, out, _ = cli("doctor")

    assert (code, out.count("✅"), "Ready to serve" in out) == (0, 13, True)


def test_every_watched_repository_and_channel_is_checked(
    github, repo, slack, discord, configure, doctor_problems
):
    github.repo("acme/secret", "private")
    slack.channels["C2"]["is_member"] = False
    configure(
        subscription_toml("slack:C1", "acme/secret")
        + subscription_toml("slack:C2", "acme/widgets")
        + subscription_toml("discord:999", "acme/gone")
    )

    found = doctor_problems()

    assert found.keys() == {"Access", "slack:C2", "discord:999", "acme/secret", "acme/gone"}
    assert "/invite @Laptime" in found["slack:C2"]
    assert 'repos = ["acme/secret"] and channels = ["slack:C1"]' in found["acme/secret"]


def test_private_repositories_with_no_rule_are_a_warning(
    github, slack, environment, doctor_problems
):
    github.repo("acme/secret", "private")
    assert doctor_problems()["Access"].startswith("warning: the token sees private repositories")

    environment(LAPTIME_ALLOW="acme/*")
    assert doctor_problems() == {}


@pytest.mark.parametrize(
    ("variable", "subject"),
    [
        ("GITHUB_TOKEN", "GitHub"),
        ("SLACK_BOT_TOKEN", "Slack"),
        ("SLACK_APP_TOKEN", "Slack"),
        ("DISCORD_TOKEN", "Discord"),
    ],
)
def test_a_bad_token_is_named_and_not_shown(
    github, slack, discord, environment, doctor_problems, variable, subject
):
    environment(**{variable: "hunter2"})

    found = doctor_problems()

    assert (list(found), variable in found[subject]) == ([subject], True)
    assert "hunter2" not in found[subject]


def test_missing_scopes_are_named(github, slack, environment, doctor_problems):
    environment(LAPTIME_RERUN_USERS="slack:U1")
    github.scopes = "read:org"
    slack.scopes.remove("files:write")

    found = doctor_problems()

    assert found["GitHub"].startswith("fault: Re-running jobs needs the repo scope")
    assert "files:write, to upload charts" in found["Slack"]


def test_a_low_quota_is_a_warning(github, slack, doctor_problems):
    github.used.update(dict.fromkeys(github.tokens, 4500))

    assert doctor_problems()["GitHub"].startswith("warning: only 500 of 5,000 requests left")


def test_a_disk_that_serve_would_refuse_is_a_fault(github, slack, environment, doctor_problems):
    environment(DYNO="web.1")
    found = doctor_problems()
    environment(LAPTIME_EPHEMERAL="true")

    assert found["Disk"].startswith("fault: This host loses its disk")
    assert "Disk" not in doctor_problems()


def test_damaged_data_and_no_chat_are_faults(github, doctor_problems):
    Path("data").mkdir()
    Path("data/state.db").write_text("Not a database, though long enough to be taken for one.")

    found = doctor_problems()

    assert "Restore it from a backup" in found["Data directory"]
    assert "laptime manifest" in found["Chat"]


def test_an_unreachable_queue_and_an_unknown_variable_are_named(
    github, slack, environment, doctor_problems
):
    environment(LAPTIME_DATABASE_URL="postgresql://127.0.0.1:9/q", LAPTIME_POLL_INTERVAL=5)

    found = doctor_problems()

    assert "Check LAPTIME_DATABASE_URL" in found["Queue"]
    assert "no setting is named LAPTIME_POLL_INTERVAL" in found["Settings"]


def test_single_sign_on_is_named_with_githubs_link(
    github, repo, slack, environment, doctor_problems, cli
):
    github.sso.add("acme")
    assert "single sign-on" in doctor_problems()["Access"]

    environment(LAPTIME_ALLOW="acme/*")
    link = "https://github.com/orgs/acme/sso?authorization_request=A1"

    for said in doctor_problems()["acme/*"], cli("run", "acme/widgets").err:
        assert ("single sign-on" in said, link in said, "permission" in said) == (True, True, False)
    assert cli("doctor").code == 1


def test_an_older_installation_is_ready_and_gets_warnings_for_optional_permissions(
    github, repo, slack, discord, configure, doctor_problems
):
    configure(subscription_toml("slack:C1", "acme/widgets"))
    repo.run()
    slack.scopes -= {"links:read", "links:write", "app_mentions:read", "im:history"}
    discord.guild.granted = discord_guild.CAN_POST
    github.files.forbidden = True

    found = doctor_problems()

    assert all(detail.startswith("warning") for detail in found.values())
    assert "app_mentions:read, to answer a mention" in found["Slack"]
    assert "im:history, to answer a direct message" in found["Slack"]
    assert "links:read, to see a pasted link" in found.pop("Slack")
    assert "With Read Message History in Acme" in found.pop("Discord")
    assert "With the permission Contents: read, timeline" in found.pop("Workflow files")
    assert found == {}


def test_logs_and_workflow_files_are_really_read(
    github, repo, slack, configure, environment, cli, doctor_problems
):
    configure(subscription_toml("slack:C1", "acme/widgets"))
    run = repo.run()
    job_id = github.logs.set(run, "build", "Hello")
    github.files.put(repo, {run.facts["path"]: "on: push"})
    assert cli("doctor").out.count("can be read in acme/widgets") == 2

    github.logs.set(run, "build", lambda request: failure(503))
    assert "storage hosts" in doctor_problems()["Logs"]
    github.interfere = lambda request: failure(403) if "/logs" in request.path else None
    assert "With the permission Actions: read" in doctor_problems()["Logs"]

    environment(LAPTIME_READ_LOGS="false")
    assert "read_logs is off" in cli("doctor").out
    assert github.logs.downloads == [job_id] * 2


def test_discords_channels_roles_and_public_bot_are_checked(
    repo, discord, configure, doctor_problems
):
    discord.is_public, discord.guild.roles = True, {"55": False}
    discord.guild.kinds["102"] = discord_guild.FORUM
    mentioning = subscription_toml("discord:101", "acme/widgets") + 'mention = "role:55"\n'
    configure(mentioning + subscription_toml("discord:102", "acme/widgets"))

    found = doctor_problems()

    assert "Turn off Public Bot" in found["Discord"]
    assert "will ping nobody" in found["Mentions in discord:101"]
    assert found["discord:102"].startswith("fault: The channel is a forum")

    discord.guild.granted = discord_guild.VIEW
    assert "Give it: Send Messages." in doctor_problems()["discord:101"]

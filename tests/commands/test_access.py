"""Test who may see private repositories and who may change a channel's settings."""

import sqlite3

import pytest

from bot.commands.table import COMMANDS
from bot.model.caller import Caller
from bot.model.errors import LaptimeError, Refused
from tests.fakes.github import failure
from tests.fakes.github_artifacts import junit
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

SECRET = "The secret plan"


@pytest.fixture
def private(github):
    repo = github.repo("acme/secret", "private")
    repo.series([[job(SECRET)]] * 2, title=SECRET)
    return repo


def refusal(laptime, text, caller=IN_SLACK):
    with pytest.raises(Refused) as error:
        laptime.ask(text, caller)
    return str(error.value), error.value.snippet


def test_no_command_shows_a_private_repository_even_from_the_cache(private, repo, laptime):
    laptime.ask("sync acme/secret")
    repo_commands = [
        c for c in COMMANDS if c.surfaces == "all" and c.options and c.options[0].suggest == "repo"
    ]

    assert len(repo_commands) == 24
    for command in repo_commands:
        assert (
            "no access rule"
            in refusal(
                laptime,
                f"{command.name} acme/secret" + (" name:x" if command.name == "job" else ""),
            )[0]
        )
    assert refusal(laptime, f"run {private.runs[0].link}")
    assert refusal(laptime, f"compare {repo.run().link} base:{private.runs[0].link}")
    private.run(job(SECRET, 60, "failure"), workflow=SECRET)
    repo.run()
    for command in "digest", "status", "why", "pulls":
        assert SECRET not in laptime.text(f"{command} acme/*", IN_SLACK)


def test_a_private_repositorys_test_reports_are_neither_downloaded_nor_shown(
    github, private, laptime
):
    github.artifacts.add(private.runs[0], "junit", junit({SECRET: 1}))
    questions = "tests acme/secret", f"tests {private.runs[0].link}"

    assert all(refusal(laptime, text) for text in questions)
    assert github.artifacts.downloads == []
    assert all(SECRET in laptime.text(text) for text in questions)
    assert all(refusal(laptime, text) for text in questions)


@pytest.mark.parametrize("visibility", ["private", "internal"])
def test_the_refusal_is_the_same_whether_or_not_the_repository_exists(github, laptime, visibility):
    questions = "run acme/secret", "run acme/secret 1", "run acme/secret pr:1", "digest acme/*"
    missing = [refusal(laptime, text) for text in questions]
    github.repo("acme/secret", visibility).run()

    assert [refusal(laptime, text) for text in questions] == missing
    assert missing[0][1] == '[[access]]\nrepos = ["acme/secret"]\nchannels = ["slack:C1"]'


def test_the_settings_snippet_in_a_refusal_allows_that_channel_and_no_other(
    private, chat, configure, start
):
    start()
    refused = chat.command("run acme/secret").text
    configure(refused[refused.index("[[access]]") :].replace("`", ""))
    start()

    assert SECRET in chat.command("run acme/secret").text
    assert "no access rule" in chat.command("run acme/secret", channel=chat.other_channel).text


def test_a_mention_follows_the_access_rule_of_its_channel(private, chat, configure, start):
    configure('[[access]]\nrepos = "acme/secret"\nchannels = ["slack:C1", "discord:101"]')
    start()
    questions = "run acme/secret", f"what happened in {private.runs[0].link} today?"

    for text in questions:
        assert SECRET in chat.mention(text).text
        for channel in chat.other_channel, chat.direct_channel:
            refused = chat.mention(text, channel=channel).text
            assert ("no access rule" in refused, SECRET in refused) == (True, False)
    assert SECRET not in chat.mention("is acme/secret red?", channel=chat.other_channel).text


def test_a_mention_does_not_show_the_run_above_it_once_that_is_private(repo, chat, laptime):
    answer = chat.mention(f"run {repo.run(title=SECRET).link}")
    repo.visibility = "private"

    for text in "jobs", "what happened?":
        refused = chat.mention(text, under=answer).text
        assert ("no access rule" in refused, SECRET in refused) == (True, False)


def test_an_access_rule_can_cover_a_whole_workspace_or_server(private, chat, configure, start):
    configure('[[access]]\nrepos = ["ACME/*"]\nchannels = ["slack-team:T1", "discord-guild:900"]')
    start()

    assert SECRET in chat.command("run acme/secret", channel=chat.other_channel).text


def test_laptime_allow_covers_the_workspace_except_shared_or_unknown_channels(
    private, slack, discord, environment, start
):
    environment(LAPTIME_ALLOW="other/*, acme/*")
    slack.channels["C2"]["is_ext_shared"] = True
    start()

    assert SECRET in slack.command("run acme/secret").text
    for reply in (
        slack.command("run acme/secret", channel="C2"),
        slack.mention("run acme/secret", channel="C2"),
        slack.command("run acme/secret", channel="CUNSEEN"),
        discord.command("run acme/secret"),
    ):
        assert "no access rule" in reply.text


@pytest.mark.parametrize("token_still_sees_it", [True, False])
def test_a_cached_repository_that_turns_private_is_no_longer_shown(
    github, repo, chat, laptime, token_still_sees_it
):
    run = repo.run(title=SECRET)
    before = chat.command(f"run {run.link}")
    repo.visibility = "private"
    if not token_still_sees_it:
        github.repos.clear()

    after = [
        chat.command(f"run {run.link}"),
        chat.click(before, "All jobs"),
        chat.click(before, "Share"),
    ]
    github.interfere = lambda request: failure(503)
    after.append(chat.command(f"run {run.link}"))

    assert SECRET in before.text
    assert all(reply.private and SECRET not in reply.text and "⚠️" in reply.text for reply in after)


def test_while_github_is_down_cached_public_visibility_is_trusted_for_an_hour(
    github, repo, laptime, tmp_path
):
    link = repo.run().link
    laptime.ask(f"run {link}")
    github.interfere = lambda request: failure(503)
    assert "From the cache" in laptime.text(f"run {link}", IN_SLACK)

    history = sqlite3.connect(tmp_path / "data" / "history.db", isolation_level=None)
    history.execute("UPDATE repos SET checked_at = checked_at - 3601")
    history.close()

    with pytest.raises(LaptimeError):
        laptime.ask(f"run {link}", IN_SLACK)
    assert "From the cache" in laptime.text(f"run {link}")


def test_a_rule_does_not_follow_a_repository_out_of_its_organisation(
    github, private, configure, start
):
    configure('[[access]]\nrepos = "acme/*"\nchannels = "slack:C1"')
    laptime = start()
    assert SECRET in laptime.text("run acme/secret", IN_SLACK)

    github.rename(private, "other/secret")

    assert "other/" not in "".join(refusal(laptime, "run acme/secret"))


def test_autocomplete_comes_from_the_cache_under_the_same_rule(
    github, private, repo, discord, laptime
):
    repo.run(workflow="Wheels")
    for name in "secret", "widgets":
        laptime.ask(f"sync acme/{name}")
    github.log.clear()

    assert discord.autocomplete("run", "run", run="AC") == ["acme/widgets"]
    assert discord.autocomplete("run", "workflow", run="acme/widgets", workflow="w") == ["Wheels"]
    assert discord.autocomplete("run", "workflow", run="acme/secret", workflow="") == []
    assert discord.autocomplete("schedule", "tz", tz="berl") == ["Europe/Berlin"]
    assert github.log == []


def test_nobody_in_chat_can_read_a_file(tmp_path, laptime):
    (tmp_path / "page.txt").write_text("Job Run time\nsecret\n1s\n1s")

    assert laptime.data("run page.txt")["total_seconds"] == 1
    with pytest.raises(LaptimeError, match="is not a link or a repository"):
        laptime.ask("run page.txt", IN_SLACK)
    with pytest.raises(LaptimeError, match="has no option"):
        laptime.ask("timeline acme/widgets chart:out.png", IN_SLACK)


@pytest.mark.parametrize(
    "text",
    [
        "subscribe acme/widgets",
        "schedule acme/widgets",
        "repo acme/widgets",
        "unsubscribe all",
        "unschedule all",
    ],
)
def test_in_discord_changing_settings_requires_manage_channels(repo, discord, laptime, text):
    reply = discord.command(text, permissions=0)

    assert (reply.private, "takes the Manage Channels permission" in reply.text) == (True, True)


def test_the_settings_can_name_who_may_change_a_channel(repo, discord, environment, start):
    environment(LAPTIME_MANAGERS="slack:U2, discord-role:55")
    laptime = start()

    assert '"slack:U1" added to managers' in refusal(laptime, "repo acme/widgets")[0]
    assert laptime.ask("repo acme/widgets", Caller("slack:C1", "slack:U2")).data["repo"]
    assert laptime.ask("repo", IN_SLACK).data["repo"] == "acme/widgets"
    assert "added to managers" in discord.command("repo acme/widgets").text
    assert "Set by" in discord.command("repo acme/widgets", permissions=0, roles=["55"]).text


def test_a_slow_github_does_not_show_which_private_repositories_exist(github, laptime):
    github.repo("acme/secret", "private")
    laptime.ask("runs acme/secret")
    github.latency = 3.7

    with pytest.raises(Refused):
        laptime.ask("runs acme/secret", IN_SLACK)

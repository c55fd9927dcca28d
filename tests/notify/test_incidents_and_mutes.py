"""Outages are grouped into incidents, and mutes silence a channel or a workflow."""

import time

import pytest
from msgspec.structs import replace

from bot.model.durations import DAY, HOUR
from bot.model.errors import NotFound, Refused, UsageError
from tests.fakes.github_events import end_job, end_run, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

FAIL = job("build", conclusion="failure")
SETUP_FAILURE = job("build", 5, "failure", steps={"Set up job": 5})


@pytest.fixture
def repos(github):
    return [github.repo(f"acme/service{n}") for n in range(3)]


@pytest.mark.parametrize(
    ("chat", "on"), [("slack", "changes"), ("discord", "failures")], indirect=["chat"]
)
def test_an_outage_in_14_repositories_is_one_incident_and_a_real_break_is_posted_separately(
    github, chat, laptime, on
):
    *affected, broken = [github.repo(f"acme/service{n}") for n in range(15)]
    chat.command(f"subscribe acme/* on:{on} mention:<@5>")
    laptime.poll()
    for repo in affected[:7]:
        repo.run(SETUP_FAILURE)
    github.logs.set(broken.run(FAIL), "build", pytest_output("test_real"))
    laptime.catch_up()
    for repo in affected[7:]:
        repo.run(SETUP_FAILURE)
    laptime.catch_up()

    (incident,) = (post for post in chat.posts if "incident" in post.text)
    (real,) = (post for post in chat.posts if "test_real" in post.text)
    assert (len(chat.posts), incident.pings, real.pings) == (3, [], ["<@5>"])
    assert ("14 workflows failed" in incident.now.text, "service14" in incident.now.text) == (
        True,
        False,
    )

    for repo in affected[:10]:
        repo.run()
    laptime.catch_up()
    assert "4 still red · 10 recovered" in incident.now.text
    for repo in affected[10:]:
        repo.run()
    laptime.catch_up()
    assert (len(chat.posts), "seems to be over" in incident.now.text) == (3, True)


def test_a_break_that_an_incident_hid_and_its_fix_are_posted(
    github, repos, slack, laptime, new_titles
):
    laptime.ask("subscribe acme/*", IN_SLACK)
    new_titles()
    for repo in repos:
        repo.run(SETUP_FAILURE)
    assert len(new_titles()) == 2

    repos[1].run(SETUP_FAILURE)
    github.logs.set(repos[2].run(FAIL), "build", pytest_output("test_real"))
    assert new_titles() == ["❌ service2 · CI #2 failed after 1m 0s, in a new way"]
    repos[1].run(), repos[2].run()
    assert new_titles() == ["✅ service2 · CI #3 passed in 1m 0s: fixed"]


def test_outages_far_apart_are_no_incident(repos, slack, laptime, new_titles):
    laptime.ask("subscribe acme/service0,acme/service1", IN_SLACK)
    repos[0].run(SETUP_FAILURE, at=int(time.time()) - HOUR)
    repos[1].run(SETUP_FAILURE)
    assert [title[0] for title in new_titles()] == ["❌", "❌"]
    repos[0].run()
    assert len(new_titles()) == 1


def test_an_incidents_edit_leaves_out_what_has_gone_private(repos, slack, laptime):
    laptime.ask("subscribe acme/*", IN_SLACK)
    laptime.poll()
    for repo in repos:
        repo.run(SETUP_FAILURE)
    laptime.catch_up()
    incident = slack.posts[-1]
    assert "service2" in incident.now.text

    repos[2].visibility = "private"
    repos[1].run()
    laptime.catch_up()

    assert ("service2" in str(incident.now.raw), "1 recovered" in incident.now.text) == (
        False,
        True,
    )


def test_an_incident_goes_on_recovering_in_a_muted_channel(repos, slack, laptime):
    laptime.ask("subscribe acme/*", IN_SLACK)
    laptime.poll()
    for repo in repos:
        repo.run(SETUP_FAILURE)
    laptime.catch_up()
    laptime.ask("mute", IN_SLACK)
    for repo in repos:
        repo.run()
    laptime.catch_up()

    assert ["seems to be over" in post.now.text for post in slack.posts] == [False, True]


def test_a_mute_is_announced_silences_its_channel_and_ends_with_what_is_still_broken(
    repo, chat, laptime
):
    repo.run(FAIL, workflow="Nightly", at=int(time.time()) - 2 * DAY)
    for channel in chat.channel, chat.other_channel:
        chat.command("subscribe acme/widgets", channel=channel)
    announcement = chat.command("mute 2h")
    assert (announcement.private, "muted here for 2h" in announcement.text) == (False, True)
    repo.run(FAIL), repo.run(FAIL, workflow="Docs"), repo.run(workflow="Docs")
    repo.run(FAIL, branch="unheard-of", workflow="Other")
    laptime.catch_up()
    laptime.clock.advance(HOUR)
    laptime.tick()
    assert {post.channel for post in chat.posts} == {chat.other_channel}

    laptime.clock.advance(HOUR + 1)
    for _ in range(2):
        laptime.tick()
        laptime.deliver()
    repo.run()
    laptime.catch_up()

    ended, fixed = (post.text for post in chat.posts if post.channel == chat.channel)
    assert "2 workflows are still broken" in ended
    assert [name in ended for name in ("CI", "Nightly", "Docs", "Other")] == [
        True,
        True,
        False,
        False,
    ]
    assert "fixed" in fixed


def test_the_button_mutes_one_workflow(repo, chat, laptime):
    chat.command("subscribe acme/widgets on:failures")
    repo.run(FAIL)
    laptime.notify()
    announcement = chat.click(chat.posts[0], "Mute CI here for 2h")
    assert (announcement.private, "CI in acme/widgets is muted" in announcement.text) == (
        False,
        True,
    )
    repo.run(FAIL), repo.run(FAIL, workflow="Docs")
    laptime.notify()
    chat.command("mute off")
    laptime.deliver()

    _, docs, ended = (post.text for post in chat.posts)
    assert ("Docs #1" in docs, "it is still broken" in ended, "Docs" in ended) == (
        True,
        True,
        False,
    )


def test_a_mute_holds_a_digest_back_and_lets_a_commits_edits_through(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:commits", IN_SLACK)
    laptime.ask("schedule acme/widgets", IN_SLACK)
    run = running(repo, "build")
    laptime.catch_up()
    laptime.ask("mute 3d", IN_SLACK)
    end_run(run), running(repo, "build")
    laptime.clock.advance(DAY)
    laptime.tick()
    laptime.catch_up()

    assert ([post.now.text[0] for post in slack.posts], laptime.pending_count()) == (["✅"], 1)


def test_muting_is_for_managers_and_bad_input_is_explained(repo, slack, laptime):
    for text in "mute", "mute off":
        with pytest.raises(Refused):
            laptime.ask(text, replace(IN_SLACK, manages_channel=False))
    with pytest.raises(NotFound, match="Nothing is muted"):
        laptime.ask("mute off", IN_SLACK)
    with pytest.raises(UsageError, match="Add workflow:"):
        laptime.ask("mute 1h repo:acme/widgets", IN_SLACK)
    for length in "2", "0m", "soon", "31d":
        with pytest.raises(UsageError):
            laptime.ask(f"mute {length}", IN_SLACK)


def fail_to_set_up(run, name):
    row = end_job(run, name, "failure")
    row["steps"][0]["name"], row["completed_at"] = "Set up job", iso(time.time())


def test_an_outage_hides_no_real_failure_of_the_same_commit(github, repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:commits", IN_SLACK)
    docs, ci = (running(repo, "build", sha="a" * 40, workflow=name) for name in ("Docs", "CI"))
    fail_to_set_up(docs, "build")
    laptime.catch_up()

    end_job(ci, "build", "failure")
    github.logs.set(ci, "build", pytest_output("test_real"))
    laptime.catch_up()

    assert "test_real" in slack.posts[-1].text


def test_an_outage_in_runs_in_progress_is_one_incident_to_its_end(repos, slack, laptime):
    laptime.ask("subscribe acme/* on:commits,changes", IN_SLACK)
    laptime.poll()
    runs = [running(repo, "a", "b", age=60 + 900 * n) for n, repo in enumerate(repos)]
    laptime.catch_up()

    for run in runs:
        fail_to_set_up(run, "a")
    laptime.catch_up()
    assert sum("incident" in post.text for post in slack.posts) == 1

    for run in runs:
        end_run(run)
    laptime.catch_up()
    for run in runs:
        run.rerun(job("a", 5))
    laptime.catch_up()
    assert not any("fixed" in post.text for post in slack.posts)


def test_the_hint_for_a_missing_repository_is_a_form_that_works(laptime):
    with pytest.raises(UsageError, match="mute repo:owner/repo"):
        laptime.ask("mute workflow:CI", IN_SLACK)

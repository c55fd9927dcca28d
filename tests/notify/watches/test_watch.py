"""`watch` reports on a run, commit, pull request or actor by direct message."""

import re

import pytest

from bot.github.webhooks import parse_event
from bot.model.errors import LaptimeError, NotFound, Refused, UsageError
from bot.model.watches import MAX_WATCHES
from bot.notify.watches.checks import check_repo
from bot.notify.webhook_events import checks_for_webhook
from tests.fakes.github import failure
from tests.fakes.github_events import end_job, end_run, job_webhook
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import DAY, HOUR, ago, cancel, running, title

SHA, NEXT = "a" * 40, "b" * 40


def direct(chat):
    return {"slack": "D1", "discord": "997"}[chat.platform]


def titles(posts):
    return [re.sub(r" widgets ·| (in|after) \dm \d+s", "", title(post)) for post in posts]


def listed(laptime):
    return laptime.ask("watch", IN_SLACK).data["watches"]


def test_the_button_brings_the_first_failure_with_its_reason_and_then_the_end(
    github, repo, chat, start, new_posts
):
    run, laptime = running(repo, "lint", "unit", "e2e"), start()
    reply = chat.click(chat.command(f"run {run.link}"), "Watch")
    assert reply.private
    assert "Watching CI #1" in reply.text
    assert not new_posts(laptime, chat)

    end_job(run, "unit", "failure")
    github.logs.set(run, "unit", pytest_output("test_refresh"))
    (first,) = new_posts(laptime, chat)
    assert first.channel == direct(chat)
    assert "unit failed in CI #1" in title(first)
    assert "test_refresh" in first.text

    end_job(run, "lint", "failure")
    laptime = start()
    assert not new_posts(laptime, chat)
    end_run(run)
    (last,) = new_posts(laptime, chat)
    assert "CI #1 failed after" in title(last)
    assert not new_posts(laptime, chat)
    assert "watching nothing" in chat.command("watch").text


def test_a_webhook_updates_a_watch_in_a_repository_that_no_channel_subscribes_to(
    github, repo, slack, laptime
):
    def checked_after(body, headers):
        event = parse_event(headers["X-GitHub-Event"], body, ago(0), form=False)
        for repo_id in laptime.call(checks_for_webhook(laptime.app, event)).check:
            laptime.call(check_repo(laptime.app, repo_id))
        laptime.deliver()
        return titles(slack.posts[1:])

    run = running(repo)
    laptime.ask(f"watch {run.link}", IN_SLACK)

    failed = job_webhook(run, end_job(run, "lint", "failure"), "key")
    github.logs.set(run, "lint", pytest_output("test_a"))
    assert checked_after(*failed) == checked_after(*failed) == ["❌ lint failed in CI #1"]
    assert checked_after(*github.webhook(end_run(run), "key"))[1:] == ["❌ CI #1 failed"]


def test_a_commit_ends_when_its_last_workflow_does_even_one_that_began_late(
    repo, slack, laptime, new_posts
):
    lint = running(repo, workflow="Lint", sha=SHA)
    laptime.ask(f"watch https://github.com/acme/widgets/commit/{SHA[:7]}", IN_SLACK)
    late = running(repo, sha=SHA)
    running(repo, sha=NEXT)
    end_run(lint)
    assert not new_posts(laptime, slack)

    end_run(late)

    assert titles(new_posts(laptime, slack)) == ["✅ All 2 workflows passed"]
    assert not listed(laptime)


def test_a_push_is_not_over_the_moment_that_its_first_workflow_is_skipped(
    repo, slack, laptime, new_posts
):
    repo.pulls[7] = SHA
    laptime.ask("watch acme/widgets pr:7", IN_SLACK)
    repo.run(job("docs", 0, "skipped"), sha=SHA, conclusion="skipped")

    assert not new_posts(laptime, slack)


def test_a_pull_request_is_followed_through_pushes_and_reruns_until_it_closes(
    repo, slack, laptime, new_posts
):
    repo.pulls[7] = "0" * 40
    repo.run(job("test", conclusion="failure"), sha="0" * 40)
    laptime.ask("watch https://github.com/acme/widgets/pull/7", IN_SLACK)
    assert not new_posts(laptime, slack)

    repo.pulls[7], old = SHA, running(repo, sha=SHA)
    assert not new_posts(laptime, slack)
    repo.pulls[7], new = NEXT, running(repo, sha=NEXT)
    cancel(old)
    end_job(new, "lint", "failure")
    assert titles(new_posts(laptime, slack)) == ["❌ lint failed in CI #3"]
    end_run(new)
    assert titles(new_posts(laptime, slack)) == ["❌ CI #3 failed"]

    new.rerun(job("lint", status="in_progress"), at=ago(0), status="in_progress")
    assert not new_posts(laptime, slack)
    end_run(new)
    repo.closed_pulls.add(7)
    running(repo, workflow="Cleanup", sha=NEXT)
    assert titles(new_posts(laptime, slack)) == ["✅ CI #3 passed (re-run of some jobs)"]
    assert not listed(laptime)


def test_an_actor_watch_reports_their_new_pushes_in_subscribed_repositories(
    github, repo, slack, laptime, new_posts
):
    repo.run(job("test", conclusion="failure"), actor="Ada", at=ago(HOUR))
    laptime.ask("subscribe acme/widgets on:slow", IN_SLACK)
    laptime.ask("watch actor:@ada", IN_SLACK)
    own = running(repo, actor="Ada", branch="fix")
    others = running(repo, actor="bob"), running(repo, actor="Ada", event="schedule")
    for run in own, *others, running(github.repo("acme/unwatched"), actor="Ada"):
        end_job(run, "test", "failure")
    assert titles(new_posts(laptime, slack)) == ["❌ test failed in CI #2"]

    for run in own, *others:
        end_run(run)
    repo.run(actor="Ada", branch="quick")
    assert sorted(titles(new_posts(laptime, slack))) == ["✅ CI #5 passed", "❌ CI #2 failed"]

    superseded = running(repo, actor="Ada", branch="fix")
    running(repo, actor="Ada", branch="fix", age=20)
    cancel(superseded)
    assert not new_posts(laptime, slack)


def test_two_watches_of_one_run_say_each_thing_once(repo, slack, laptime, new_posts):
    repo.pulls[7], run = SHA, running(repo, sha=SHA)
    for what in "acme/widgets", run.link, "acme/widgets pr:7":
        laptime.ask(f"watch {what}", IN_SLACK)
    assert len(listed(laptime)) == 2

    end_job(run, "lint", "failure")
    assert len(new_posts(laptime, slack)) == 1
    end_run(run)
    assert len(new_posts(laptime, slack)) == 1


def test_what_has_ended_gets_its_summary_and_no_watch(repo, slack, laptime):
    run = repo.run()

    for what in run.link, "acme/widgets":
        reply = laptime.text(f"watch {what}", IN_SLACK)
        assert "CI #1 passed" in reply
        assert "nothing to watch" in reply
    assert not listed(laptime)
    assert not slack.posts


def test_watches_are_listed_and_ended_by_their_owner_alone(repo, chat, laptime, new_posts):
    runs = [running(repo) for _ in range(3)]
    replies = [chat.command(f"watch {run.link}") for run in runs]
    assert "You have no watch 1" in chat.click(replies[0], "Stop watching", user="8").text

    chat.click(replies[0], "Stop watching")
    chat.command("watch off id:2")
    assert re.findall(r"CI \\?#(\d)", chat.command("watch").text) == ["3"]
    chat.command("watch off")
    for run in runs:
        end_run(run)

    assert not new_posts(laptime, chat)


def test_a_person_has_a_maximum_number_of_watches(github, slack, laptime):
    for number in range(MAX_WATCHES):
        laptime.ask(f"watch actor:user{number}", IN_SLACK)
        slack.posts.clear()

    with pytest.raises(Refused, match="watch off"):
        laptime.ask("watch actor:one-more", IN_SLACK)
    assert not slack.posts
    assert laptime.ask("watch actor:user0", IN_SLACK).data["id"] == 1
    assert "Watching" in slack.command("watch actor:one-more", user="U2").text


def test_a_watch_says_when_it_expires_or_its_run_is_deleted(repo, slack, laptime, new_posts):
    kept, deleted = running(repo), running(repo)
    for run in kept, deleted:
        laptime.ask(f"watch {run.link}", IN_SLACK)
    repo.runs.remove(deleted)

    assert "GitHub no longer has CI #2" in title(*new_posts(laptime, slack, 2 * DAY))
    assert titles(new_posts(laptime, slack, 3 * DAY)) == ["Your watch on CI #1 has expired"]
    assert not listed(laptime)


def test_closed_direct_messages_are_reported_immediately(repo, chat, laptime):
    chat.closed_dms.add(direct(chat))

    reply = chat.command(f"watch {running(repo).link}")

    assert re.search("(?i)direct message|messages tab", reply.text)
    assert "watching nothing" in chat.command("watch").text


@pytest.mark.parametrize(
    ("words", "error", "said"),
    [
        ("acme/widgets pr:9", NotFound, "has no pull request 9"),
        ("https://github.com/acme/widgets/commit/abcdef1", NotFound, "has no commit abcdef1"),
        ("actor:a,b", UsageError, "one GitHub login"),
        ("acme/widgets actor:ada", UsageError, "by itself"),
        ("off actor:ada", UsageError, "only id:"),
        ("id:3", UsageError, "goes with off"),
    ],
)
def test_bad_input_is_explained(repo, slack, laptime, words, error, said):
    with pytest.raises(error, match=said):
        laptime.ask(f"watch {words}", IN_SLACK)


def test_without_a_token_nothing_is_promised(repo, slack, monkeypatch, start):
    monkeypatch.delenv("GITHUB_TOKEN")

    with pytest.raises(LaptimeError, match="GITHUB_TOKEN"):
        start().ask(f"watch {running(repo).link}", IN_SLACK)


def test_a_watch_that_fails_holds_up_no_other_and_recovers(github, repo, slack, laptime, new_posts):
    runs = running(repo), running(repo), running(github.repo("acme/gone"))
    for run in runs:
        laptime.ask(f"watch {run.link}", IN_SLACK)
        end_run(run)
    del github.repos["acme/gone"]
    github.interfere = lambda request: failure(403) if str(runs[0].id) in request.path else None
    assert titles(new_posts(laptime, slack)) == ["✅ CI #2 passed"]

    github.interfere = lambda request: None

    assert titles(new_posts(laptime, slack)) == ["✅ CI #1 passed"]


def test_while_nothing_changes_a_watch_spends_no_quota(github, repo, slack, laptime, run_checks):
    repo.pulls[7], run = SHA, running(repo, sha=SHA)
    for what in run.link, "acme/widgets pr:7":
        laptime.ask(f"watch {what}", IN_SLACK)
    run_checks(laptime)
    github.log.clear()

    run_checks(laptime)

    assert {asked.status for asked in github.log} == {304}


def test_watches_leave_the_last_of_the_quota_to_commands(github, repo, slack, laptime, run_checks):
    run = running(repo)
    github.used.update(dict.fromkeys(github.tokens, 4500))
    laptime.ask(f"watch {run.link}", IN_SLACK)
    github.log.clear()

    run_checks(laptime)

    assert not github.log
    assert laptime.sql("SELECT due_at FROM checks")[0][0] > ago(0) + HOUR / 2


def test_a_timeout_is_a_failure(repo, slack, laptime, new_posts):
    run, docs = running(repo, "test", sha=SHA, age=1800), running(repo, sha=SHA, workflow="Docs")
    laptime.ask(f"watch https://github.com/acme/widgets/commit/{SHA}", IN_SLACK)

    run.finish(job("test", 1800, "cancelled"))
    (first,) = new_posts(laptime, slack)
    end_run(docs)

    assert "test" in title(first)
    assert titles(new_posts(laptime, slack)) == ["❌ 1 of 2 workflows failed"]


def test_a_bots_later_runs_are_reported_only_if_they_change_the_result(
    repo, slack, laptime, new_posts
):
    repo.pulls[7], run = SHA, running(repo, sha=SHA)
    laptime.ask("watch acme/widgets pr:7", IN_SLACK)
    end_run(run)
    assert len(new_posts(laptime, slack)) == 1

    def messages_after(result):
        repo.run(job("label", 3, result), sha=SHA, workflow="Labels", conclusion=result)
        return len(new_posts(laptime, slack))

    assert list(map(messages_after, ("skipped", "success", "failure", "success"))) == [0, 0, 1, 1]


def test_the_last_message_leads_with_the_failure_that_the_change_caused(
    github, repo, slack, laptime, new_posts
):
    old, new = pytest_output("test_old"), pytest_output("test_new")
    github.logs.set(repo.run(job("test", conclusion="failure"), at=ago(HOUR)), "test", old)
    runs = [running(repo, "test", sha=SHA, branch="fix", workflow=name) for name in ("CI", "E2E")]
    repo.pulls[7] = SHA
    laptime.ask("watch acme/widgets pr:7", IN_SLACK)
    for run, log in zip(runs, (old, new), strict=True):
        end_job(run, "test", "failure")
        github.logs.set(run, "test", log)
        end_run(run)
        (message,) = new_posts(laptime, slack)

    assert ("test_new" in message.text, "not this change" in message.text) == (True, False)


def test_a_brief_pass_after_a_timeout_is_reported(github, repo, slack, laptime, new_posts):
    repo.pulls[7], run = SHA, running(repo, sha=SHA)
    laptime.ask("watch acme/widgets pr:7", IN_SLACK)
    end_run(run)
    hung = repo.run(
        job("label", 9, "cancelled"), sha=SHA, workflow="Labels", conclusion="cancelled"
    )
    github.notes[hung.jobs[0]["id"]] = ["The job has exceeded the maximum execution time of 9s"]
    assert len(new_posts(laptime, slack)) == 1

    repo.run(job("label", 3), sha=SHA, workflow="Labels")

    assert len(new_posts(laptime, slack)) == 1


def test_a_push_that_goes_on_beside_a_newer_one_is_watched_until_it_ends(
    repo, slack, laptime, new_posts
):
    repo.pulls[7], old = SHA, running(repo, sha=SHA)
    laptime.ask("watch acme/widgets pr:7", IN_SLACK)
    assert not new_posts(laptime, slack)
    repo.pulls[7] = NEXT
    running(repo, sha=NEXT)

    end_job(old, "test", "failure")
    assert titles(new_posts(laptime, slack)) == ["❌ test failed in CI #1"]
    end_run(old)
    assert titles(new_posts(laptime, slack)) == ["❌ CI #1 failed"]

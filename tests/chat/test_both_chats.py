"""Commands and buttons behave the same in Slack and Discord, using the real libraries."""

import pytest

from bot.commands.table import COMMANDS
from bot.model.errors import LaptimeError
from tests.fakes.github_world import job


def test_a_run_is_answered_privately_with_its_total_and_change(repo, chat, laptime):
    _, run = repo.series([[job("a", 600), job("b", 60)], [job("a", 660), job("b", 60)]])

    reply = chat.command(f"run {run.link}")

    assert reply.private
    assert "✅ CI #2 passed in 11m 0s" in reply.text
    assert "Total run time 12m 0s (the sum of 2 jobs)\n+1m 0s (+9%) against run #1" in reply.text
    assert list(reply.buttons) == ["All jobs", "Compare", "Timeline", "Share"]


def test_the_acknowledgement_does_not_wait_for_github(github, repo, chat, laptime):
    github.latency = 0.3

    number = chat.send_command(f"jobs {repo.run().link}")
    chat.reply_to(number)

    assert chat.acked_at[number] < github.log[0].ended


def test_share_posts_the_answer_and_its_buttons_answer_privately(repo, chat, laptime):
    shared = chat.click(chat.command(f"run {repo.run().link}"), "Share")
    jobs = chat.click(shared, "All jobs")

    assert (shared.private, "Share" in shared.buttons) == (False, False)
    assert "Shared by asker" in shared.text
    assert (jobs.private, jobs.replaced) == (True, False)


def test_a_reply_with_text_options_can_be_shared(repo, chat, laptime):
    repo.run(branch="fix")
    repo.run()

    shared = chat.click(chat.command("runs acme/widgets branch:fix"), "Share")

    assert not shared.private
    assert ("#1" in shared.text, "#2" in shared.text) == (True, False)


def test_an_error_is_private_even_when_the_answer_was_to_be_public(repo, chat, laptime):
    answer = chat.command(f"run {repo.run().link} public:yes")
    error = chat.command(f"run {repo.run().link}9 public:yes")

    assert (answer.private, error.private) == (False, True)
    assert "has no run with id" in error.text
    assert chat.platform == "slack" or len(chat.deleted) == 1


def test_paging_survives_a_restart_and_turns_the_page_in_place(repo, chat, start):
    run = repo.run(*(job(f"job {n}", 1000 - n) for n in range(45)))
    start()
    first = chat.command(f"jobs {run.link}")
    start()

    last = chat.click(chat.click(first, "Next"), "Next")

    assert last.replaced
    assert ("Page 3 of 3" in last.text, "job 44" in last.text) == (True, True)
    assert "Next" not in last.buttons


def test_paging_a_shared_message_leaves_it_alone(repo, chat, laptime):
    run = repo.run(*(job(f"job {n}") for n in range(45)))

    second = chat.click(chat.command(f"jobs {run.link} public:yes"), "Next")

    assert (second.private, second.replaced) == (True, False)


def test_90_long_failures_are_delivered_and_the_rest_counted(repo, chat, laptime):
    names = [f"{n:02} " + "😀_*" * 49 for n in range(90)]
    run = repo.run(*(job(name, conclusion="failure") for name in names))

    summary, slowest = (chat.command(f"{c} {run.link}") for c in ("run", "slowest top:90"))

    assert " more jobs · at “Run”" in summary.text
    assert slowest.text.count("· failed") + int(slowest.text.split("… and ")[1].split()[0]) == 90


def test_a_rejected_rich_message_is_sent_again_in_plain_form(repo, chat, laptime):
    chat.rejects_rich = True

    reply = chat.command(f"run {repo.run(job('a', 61)).link}")

    assert "Total run time 1m 1s" in reply.text
    assert not reply.buttons


def test_a_chart_comes_with_alt_text(repo, chat, laptime):
    reply = chat.command(f"timeline {repo.run(job('a'), job('b', created=60, start=70)).link}")

    assert reply.files["chart.png"].startswith(b"\x89PNG")
    assert "The chain inferred to set the elapsed time: a, then b." in str(reply.raw)


def test_the_text_is_delivered_when_a_chart_cannot_be_drawn(repo, chat, laptime, monkeypatch):
    monkeypatch.setattr("bot.report.charts.drawing.draw", lambda *_: 1 / 0)

    reply = chat.command(f"timeline {repo.run().link}")

    assert ("Critical path" in reply.text, reply.files) == (True, {})


def test_every_command_answers_with_its_example_or_says_what_is_missing(repo, chat, laptime):
    repo.series([[job("windows 3.9"), job("linux 3.9")]] * 2, workflow="test")
    examples = [
        command.example.replace('"windows 3.9"', "windows")
        for command in COMMANDS
        if command.surfaces == "all"
    ]

    replies = {text: chat.command(text).text for text in examples}

    failed = [text for text, reply in replies.items() if "⚠️" in reply]
    assert failed == [
        "rerun acme/widgets pr:42",
        "compare acme/widgets number:162",
        "unsubscribe 3",
    ]


def test_a_change_to_the_channel_is_announced_and_then_used(repo, chat, laptime):
    repo.run()

    announcement = chat.command("repo acme/widgets")

    assert not announcement.private
    assert "Set by asker" in announcement.text
    assert "CI #1 passed" in chat.command("run").text
    assert "Which repository?" in chat.command("run", channel=chat.other_channel).text


def test_a_bad_token_stops_the_start_and_names_its_variable(chat, environment, start):
    variable = {"slack": "SLACK_BOT_TOKEN", "discord": "DISCORD_TOKEN"}[chat.platform]
    environment(**{variable: "not-the-token"})

    with pytest.raises(LaptimeError, match=f"rejected {variable}") as error:
        start()

    assert "not-the-token" not in str(error.value)


def test_too_many_commands_a_minute_are_refused(chat, environment, start, monkeypatch):
    environment(LAPTIME_COMMANDS_PER_MINUTE=2)
    start()

    # Of five commands, at least three fall within the same minute.
    replies = [chat.command("help").text for _ in range(5)]

    assert "over the limit of 2 commands a minute" in "".join(replies[2:])
    assert "over the limit" not in "".join(replies[:2]) + chat.command("help", user="8").text


def test_rerunning_is_off_unless_the_settings_name_someone(repo, chat, laptime):
    reply = chat.command(f"run {repo.run(job('a', conclusion='failure')).link}")

    assert "Re-run failed jobs" not in reply.buttons


def test_a_rerun_is_confirmed_first_and_then_announced(github, repo, chat, environment, start):
    environment(LAPTIME_RERUN_USERS=f"{chat.platform}:{chat.user}")
    start()
    run = repo.run(job("a", conclusion="failure"))
    failure = chat.command(f"run {run.link} public:yes")

    question = chat.click(failure, "Re-run failed jobs")
    refusals = [
        chat.click(failure, "Re-run failed jobs", user="8"),
        chat.click(question, "Yes, re-run", user="8"),
    ]
    assert (question.private, github.reruns.requests) == (True, [])
    assert all("rerun_users" in refusal.text and refusal.private for refusal in refusals)

    done = chat.click(question, "Yes, re-run")
    again = chat.click(question, "Yes, re-run")

    assert (done.private, github.reruns.requests) == (False, [run.id])
    assert "asker re-ran the failed jobs of CI #1" in done.text
    assert "has been run again since" in again.text

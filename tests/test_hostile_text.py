"""Whatever a stranger writes in a run or a log stays text, in every command of the table."""

import re
import time

import pytest

from bot.commands.table import COMMANDS
from tests.fakes.github_artifacts import junit
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job

HOSTILE = "@everyone <!channel> <@U1> `a` x](https://e.invalid) [bold]\nnext \x1b[31mred *b* ```"
ON_ONE_LINE = HOSTILE.replace("\n", " ")
ARGUMENTS = {
    "job": "{job}",
    "whatif": "{run} name:everyone faster:50%",
    "watch": "{in_progress}",
    "subscribe": "acme/widgets",
    "schedule": "acme/widgets every:day",
    "repo": "acme/widgets workflow:everyone",
}
"""These commands need arguments that their first option does not imply."""
QUOTING = {
    "status",
    "pulls",
    "tests",
    "why",
    "run",
    "runs",
    "job",
    "jobs",
    "slowest",
    "compare",
    "flaky",
    "digest",
}
"""These commands must show the hostile text, so that the test checks something."""


@pytest.fixture
def links(github, repo):
    def add(conclusion, hours_ago, **more):
        jobs = (
            job(HOSTILE, 300, conclusion, start=200, steps={HOSTILE: 300}, labels=[HOSTILE]),
            job(f"m ({ON_ONE_LINE})", steps={HOSTILE: 60}),
            job("m (b)"),
        )
        texts = dict.fromkeys(("title", "workflow", "actor"), HOSTILE)
        run = repo.run(*jobs, at=int(time.time()) - hours_ago * 3600, **texts, **more)
        github.logs.set(run, HOSTILE, pytest_output(f"test[{ON_ONE_LINE}]", error=ON_ONE_LINE))
        name = HOSTILE.replace("\x1b", "")
        github.artifacts.add(run, "junit", junit({name: (2, "failed")}, file=name))
        github.artifacts.add(run, f"junit {HOSTILE}", b"no report")
        return run

    add("failure", 5).rerun(job(HOSTILE), at=int(time.time()) - 4 * 3600)
    add("failure", 3)
    add("failure", 3, event="merge_group", branch="gh-readonly-queue/main/pr-7-" + "a" * 40)
    run = add("failure", 2, branch=HOSTILE)
    in_progress = add("failure", 1, branch=HOSTILE, status="in_progress")
    return {
        "run": run.link,
        "job": f"{run.link}/job/{run.jobs[0]['id']}",
        "in_progress": in_progress.link,
    }


def arguments_for(command):
    first = command.options[0].name if command.options else ""
    by_option = {"run": "{run}", "repo": "acme/widgets", "repos": "acme/widgets", "which": "all"}
    return ARGUMENTS.get(command.name, by_option.get(first, ""))


def assert_only_text(chat, seen):
    assert seen.pings == []
    assert ("\x1b" in seen.text, "\nnext" in seen.text) == (False, False)
    if chat.platform == "slack":
        assert "<" not in seen.raw.get("text", "")
        assert not re.search(
            r"'type': '(mrkdwn|user|broadcast)'|'url': '[^']*e\.inv", str(seen.raw)
        )
        return
    embeds = (page.get("description", "") for page in seen.raw.get("embeds", []))
    pieces = "\n".join((seen.raw.get("content") or "", *embeds)).split("```")
    assert len(pieces) % 2
    assert not any("`" in code for code in pieces[1::2])
    assert not any(m in text for text in pieces[::2] for m in ("x](", "https://e.inv", " *b"))


def test_hostile_text_stays_text_in_every_command(links, chat, environment, start, monkeypatch):
    monkeypatch.setattr("bot.report.charts.renderer.ChartRenderer.render_png", _no_chart)
    environment(LAPTIME_COMMANDS_PER_MINUTE=1000, LAPTIME_RERUN_USERS="slack:U1,discord:7")
    start()
    quoting = set()

    for command in (command for command in COMMANDS if command.surfaces == "all"):
        words = arguments_for(command).format(**links)
        reply = chat.command(
            f"{command.name} {words}" + (" public:yes" if command.option("public") else "")
        )

        assert "⚠️ " not in reply.text[:3] or command.changes_channel, (
            f"{command.name}: {reply.text}"
        )
        assert_only_text(chat, reply)
        if "More lines" in reply.buttons:
            assert_only_text(chat, chat.click(reply, "More lines"))
        quoting |= {command.name} if "everyone" in reply.text else set()

    assert quoting >= QUOTING


@pytest.mark.parametrize("direct", [False, True])
def test_hostile_text_stays_text_in_the_answer_to_a_mention(links, chat, laptime, direct):
    channel = chat.direct_channel if direct else chat.channel
    for text in (
        f"why {links['run']}",
        f"what broke in {links['run']} today?",
        f'run acme/widgets workflow:"no {ON_ONE_LINE}"',
    ):
        reply = chat.mention(text, channel=channel)

        assert "everyone" in reply.text
        assert_only_text(chat, reply)
    assert_only_text(chat, chat.mention(f"is acme/widgets {HOSTILE}", channel=channel))


def test_hostile_text_stays_text_in_the_test_history(links, chat, laptime):
    reply = chat.command("tests acme/widgets public:yes")

    assert "everyone" in reply.text
    assert_only_text(chat, reply)


def test_hostile_text_stays_text_in_the_plain_form(links, chat, laptime):
    chat.rejects_rich = True

    reply = chat.command(f"run {links['run']} public:yes")

    assert "FAILED tests/test_app.py::test" in reply.text
    assert_only_text(chat, reply)


def test_hostile_text_stays_text_in_a_notification(github, repo, chat, laptime):
    chat.command("subscribe acme/widgets mention:actor")
    run = repo.run(
        job(HOSTILE, 60, "failure", steps={HOSTILE: 60}), workflow=HOSTILE, actor=HOSTILE
    )
    github.logs.set(run, HOSTILE, pytest_output("test_a", error=ON_ONE_LINE))

    laptime.notify()

    assert "test_a - @" in chat.posts[-1].text
    assert_only_text(chat, chat.posts[-1])


async def _no_chart(renderer, chart):
    return b"\x89PNG\r\n\x1a\n"

"""Show all reveals omitted rows, and a message preview names its repository."""

import re

import pytest

from bot.chat.terminal.screen import show
from bot.report.fitting import shrink_to_fit, with_all_rows
from bot.report.report import Action, Report, link, row, section
from tests.fakes.github_world import job

URL = "https://github.com/acme/widgets/actions/runs/1"


def pages(chat, message):
    """Press Show all, and go on to the end."""
    seen = [chat.click(message, "Show all")]
    while "Show more" in seen[-1].buttons:
        seen.append(chat.click(seen[-1], "Show more"))
    return seen


def pairs(number):
    return [
        item_row for n in range(number) for item_row in (row(f"item {n}"), row("why", nested=True))
    ]


def test_a_limit_counts_rows_and_keeps_each_with_those_under_it():
    limited = section("Broken", pairs(14), 5)
    (fitted,) = shrink_to_fit(
        Report("", sections=(limited,)), lambda r: len(r.sections[0].rows) < 8
    ).sections

    assert (len(limited.rows), limited.omitted) == (10, 9)
    assert (len(fitted.rows), fitted.omitted) == (6, 11)
    assert with_all_rows(Report("", sections=(limited,))).sections == (
        section("Broken", pairs(14)),
    )


def test_pages_of_all_the_rows_skip_and_repeat_none():
    sections = section("A", pairs(7), 2), section("B", [row("log", lines="abcdef")])
    report = Report(
        "", sections=(*sections, section("C", pairs(3))), repeat_action=Action("", "run")
    )
    seen, first = [], 1
    while first:
        page = shrink_to_fit(
            with_all_rows(report, first), lambda r: sum(len(s.rows) for s in r.sections) <= 5
        )
        seen += [item_row for part in page.sections for item_row in part.rows]
        first = page.actions and page.actions[0].ids["from_row"]

    assert seen == [*pairs(7), row("log", lines="abcdef"), *pairs(3)]


def test_every_row_can_be_reached_from_a_shared_answer(repo, chat, laptime):
    run = repo.run(*(job(f"job-{n:03}", 1000 - n) for n in range(200)))
    shared = chat.command(f"slowest {run.link} top:200 public:yes")

    seen = pages(chat, shared)

    assert "job-199" not in shared.text
    assert len(set(re.findall(r"job-\d+", "".join(page.text for page in seen)))) == 200
    assert [(page.private, page.replaced) for page in seen[:2]] == [(True, False), (True, True)]


def test_every_row_of_a_reply_with_text_options_can_be_reached(repo, chat, laptime):
    for _ in range(70):
        repo.run(branch="fix", title="A title that takes up much of a line, as many do")
    repo.run()

    seen = pages(chat, chat.command("runs acme/widgets runs:200 branch:fix public:yes"))

    numbers = re.findall(r"#(\d+)", "".join(page.text for page in seen))
    assert numbers == [str(n) for n in range(70, 0, -1)]
    assert all(page.private for page in seen)


def test_a_terminal_shows_every_row(repo, cli):
    run = repo.run(job("build", 600, steps={f"step-{n:02}": 10 for n in range(60)}))

    out = cli("job", run.link, "build").out

    assert (len(set(re.findall(r"step-\d\d", out))), "… and" in out) == (60, False)


@pytest.mark.parametrize("pings", [(), ("user:7",)])
def test_a_preview_names_the_repository(chat, laptime, pings):
    report = Report("❌ CI #44 failed", URL, pings=pings)
    laptime.call(laptime.app.chats[chat.platform].post(f":{chat.channel}", report, "one"))

    sent = chat.posts[0].raw
    words = sent.get("text") or sent.get("content") or sent["embeds"][0]["title"]
    assert words.endswith("❌ CI #44 failed · acme/widgets")


@pytest.mark.parametrize(("program", "links"), [("iTerm.app", True), ("Apple_Terminal", False)])
def test_a_terminal_gets_links_or_else_addresses(environment, capsys, program, links):
    environment(FORCE_COLOR=1, TERM="xterm-256color", TERM_PROGRAM=program)

    show(Report("CI #1", URL, sections=(section("", [row(link("log", f"{URL}/job/2"))]),)))

    out = capsys.readouterr().out
    hidden = re.findall(r"\x1b\]8;[^;]*;(http[^\x1b]+)", out)
    assert (hidden, out.count(URL)) == ([URL, f"{URL}/job/2"] if links else [], 2)


def test_show_all_expands_a_notification_while_the_channel_may_see_it(repo, chat, laptime):
    chat.command("subscribe acme/widgets on:failures")
    for _ in range(35):
        repo.run(job("test", conclusion="failure"), ago=0)
    laptime.notify()
    (catch_up,) = chat.posts

    text = "".join(page.text for page in pages(chat, catch_up))
    repo.visibility = "private"

    assert "… and 20 more" in catch_up.text
    assert re.findall(r"#(\d+)", text) == [str(n) for n in range(35, 0, -1)]
    assert "#" not in chat.click(catch_up, "Show all").text

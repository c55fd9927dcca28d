"""`laptime demo` works without settings, network access or stored data."""

import os
import pty
import subprocess
import sys

from tests.real_data import PAGES


def test_the_demo_answers_the_four_questions_takes_commands_and_touches_nothing(
    github, configure, tmp_path
):
    configure("this is not TOML")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"/ci matrix sample/julia\nrnu\nnotifications\nquit\n")

    ran = subprocess.run(
        [sys.executable, "-W", "error", "-m", "bot", "demo"],
        stdin=terminal,
        capture_output=True,
        text=True,
    )
    os.close(keyboard)
    os.close(terminal)

    tour, _, asked = ran.stdout.partition("Type quit to leave.")
    assert (ran.returncode, len(tour.splitlines()) <= 54) == (0, True)
    assert all(total in tour for _, total in PAGES.values())
    for words in (
        "❌ 1 broken",
        "A push typically goes green in",
        "the re-run passed",
        "Probably not this change",
        "KeyError: 'exp'",
        "m left (",
        "Even out the 4 shards",
        "CI would take",
        "With 2 runners",
        "CI is faster since run #578",
        "are samples",
    ):
        assert words in tour
    for words in "1.30×", "broke main", "It was broken for", "CI digest":
        assert words in asked
    assert ran.stderr == "laptime: There is no command “rnu”. Did you mean run?\n"
    assert (github.log, (tmp_path / "data").exists()) == ([], False)


def test_the_demo_answers_one_command(cli):
    found = cli("demo", "cost", "sample/python", "number:162", "--json").json

    assert found["billable_minutes"] == 127


def test_the_demo_answers_a_sentence_as_the_chat_does(cli):
    assert cli("demo", "what", "is", "wrong?", "--json").json["broken"][0]["number"] == 605


def test_the_demo_has_a_flaky_test_a_slowdown_and_owners(cli):
    found = cli("demo", "tests", "sort:flaky", "top:1", "--json").json

    (flaky,) = found["tests"]
    assert (flaky["flakes"], flaky["owners"]) == (3, ["@sample/payments"])
    assert [shift["id"] for shift in found["shifts"]] == ["tests.test_invoices::test_export"]

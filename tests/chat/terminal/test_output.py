"""Tests of terminal output: JSON keys, exit codes, CSV, charts and help."""

import csv
import io
import subprocess
import sys

import pytest

from bot.commands.table import COMMANDS
from tests.fakes.github_world import job

RUN_KEYS = {
    "id",
    "actor",
    "number",
    "attempt",
    "repo",
    "workflow",
    "title",
    "branch",
    "event",
    "status",
    "conclusion",
    "url",
}
HOSTILE = "=[bold]x[/bold] :smile:\n\x1b[2J\x1b]0;title\x07end"


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        (
            "run",
            "run total_seconds executed_seconds elapsed_seconds slowest previous change_seconds",
        ),
        ("jobs", "run total_seconds executed_seconds jobs"),
        ("compare", "run base change_seconds jobs"),
        ("matrix", "families"),
        ("trend", "shifts"),
        ("flaky", "jobs"),
        ("cost", "billable_minutes usd unpriced_minutes"),
        ("digest", "runs failures executed_seconds"),
    ],
)
def test_json_has_the_promised_keys(repo, cli, command, keys):
    repo.series([[job("a")]] * 2)

    data = cli(command, "acme/widgets", "--json").json

    assert data.keys() >= set(keys.split())
    assert all(data[key].keys() == RUN_KEYS for key in {"run", "previous", "base"} & data.keys())


def test_exit_codes_distinguish_success_failure_and_bad_usage(repo, cli):
    failed = repo.run(job("a", conclusion="failure"))
    lines = [failed.link], ["run", "acme/nope"], ["rnu"], ["run", "acme/widgets", "--top", "3"]

    ran = [cli(*words) for words in lines]

    assert [result.code for result in ran] == [0, 1, 2, 2]
    assert all((result.out, result.err.count("\n")) == ("", 1) for result in ran[1:])


def test_an_option_reads_the_same_in_each_of_its_forms(repo, cli):
    link = repo.run(job("a"), job("b")).link
    forms = ["top:1"], ["--top", "1"], ["--top=1"], ["--TOP", "1"]

    assert {len(cli("Slowest", link, *form, "--json").json["slowest"]) for form in forms} == {1}


def test_hostile_text_stays_text_on_screen_and_in_csv(repo, cli, environment):
    link = repo.run(job(HOSTILE), job("b"), title=HOSTILE, branch=HOSTILE).link

    for command in "run", "jobs", "timeline":
        assert "=[bold]x[/bold] :smile: end" in cli(command, link).out
        assert "\x1b" not in cli(command, link).out
    rows = list(csv.DictReader(io.StringIO(cli("jobs", link, "--csv").out)))
    assert [row["name"] for row in rows] == ["'=[bold]x[/bold] :smile: end", "b"]
    assert cli("jobs", link, "--json").json["jobs"][0]["name"] == HOSTILE


def test_a_chart_is_drawn_as_text_and_can_be_saved(repo, cli, tmp_path):
    ran = cli(
        "timeline",
        repo.run(job("${{ a }} $x$ 😀"), job("b", created=60, start=90)).link,
        "chart:out.png",
    )

    assert "░█" in ran.out
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_every_command_has_help(cli):
    for command in (command for command in COMMANDS if command.surfaces != "button"):
        assert command.name in cli("--help").out
        assert command.example in cli("help", command.name).out
        assert cli(command.name, "--help").code == 0


@pytest.mark.parametrize("words", ["--help", "sync acme/widgets", "run acme/widgets"])
def test_a_quick_command_imports_no_chat_queue_or_chart_library(repo, words):
    repo.run()

    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", *words.split()],
        capture_output=True,
        text=True,
        check=True,
    )

    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()
    }
    assert "bot" in imported
    assert not imported & {
        "slack_bolt",
        "slack_sdk",
        "discord",
        "aiohttp",
        "dbos",
        "sqlalchemy",
        "matplotlib",
        "numpy",
    }

"""Test the parsing of command text, links, times and button codes."""

import contextlib
import random

import pytest

from bot.commands.buttons import decode, encode
from bot.commands.parsing import parse_text
from bot.commands.table import COMMANDS
from bot.github.links import Link, parse_link
from bot.model.errors import UsageError
from bot.model.schedule import parse_every, parse_time, parse_zone
from bot.report.report import Action

RUN = "https://github.com/acme/widgets/actions/runs/12"


@pytest.mark.parametrize(
    "text",
    [
        f'run {RUN} branch:"my fix"',
        f"  RUN   {RUN}\n Branch:“my fix” ",
        f"<{RUN}> branch:‘my fix’",
        f"run <{RUN}|the run>\u00a0—branch 'my fix'",
        f'run --branch="my fix" run:{RUN}',
        f'run `{RUN}` branch: "my fix"',
    ],
)
def test_a_command_parses_the_same_after_phone_or_chat_formatting(text):
    request = parse_text(text)

    assert (request.command.name, request.values) == ("run", {"run": RUN, "branch": "my fix"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("compair a/b", "Did you mean compare?"),
        ("run a/b brnach:main", "Did you mean branch?"),
        ("jobs a/b sort:nmae", "Did you mean name?"),
        ('run a/b branch:"main', "never closed"),
        ("run a/b branch:a branch:b", "given twice"),
        ("run a/b branch:", "needs a value"),
        ("run a/b branch:my fix", "quotes around a value"),
        ("slowest a/b top:0", "whole number from 1"),
        ("slowest a/b top:1001", "at most 1,000"),
        ("trend a/b runs:501", "at most 500"),
        ("digest a/b days:401", "at most 400"),
        ("run " + "a" * 2000, "limit of 2,000 characters"),
        ("subscribe", "For example"),
        ("sync a/b", "no command"),
    ],
    ids=lambda value: value[:30],
)
def test_a_usage_error_names_the_mistake(text, complaint):
    with pytest.raises(UsageError) as error:
        parse_text(text)

    assert complaint in str(error.value)


def test_every_commands_example_is_valid_and_its_help_fits_discord():
    for command in (command for command in COMMANDS if command.surfaces == "all"):
        assert parse_text(command.example).command is command
        assert all(
            len(text) <= 100 for text in (command.summary, *(o.help for o in command.options))
        )


@pytest.mark.parametrize(
    ("text", "link"),
    [
        (f"{RUN}/usage?pr=1#summary", Link("acme/widgets", 12)),
        (f"{RUN}/attempts/3", Link("acme/widgets", 12, 3)),
        (f"{RUN}/job/34#step:2:1", Link("acme/widgets", 12, job_id=34)),
        ("www.GitHub.com/acme/widgets/actions/runs/12/", Link("acme/widgets", 12)),
        ("acme/widgets 12", Link("acme/widgets", 12)),
        ("git@github.com:acme/widgets.git", Link("acme/widgets")),
        (
            "https://github.com/acme/widgets/actions/workflows/ci.yml",
            Link("acme/widgets", workflow="ci.yml"),
        ),
        ("https://github.com/acme/widgets/pull/5/files", Link("acme/widgets", pr=5)),
        ("https://github.com/acme/widgets/commit/ABCDEF0", Link("acme/widgets", sha="abcdef0")),
    ],
)
def test_each_form_of_link_is_read(text, link):
    assert parse_link(text, {"github.com"}) == link


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com.e.invalid/a/b",
        "https://github.com@e.invalid/a/b",
        "a/..",
        "../a",
        "a/b?c=d",
    ],
)
def test_a_lookalike_link_is_refused(text):
    with pytest.raises(UsageError):
        parse_link(text, {"github.com"})


def test_times_zones_and_days_are_read_as_people_write_them():
    assert list(map(parse_time, ("9", "9:30", "0930", "5PM", "12am"))) == [
        "09:00",
        "09:30",
        "09:30",
        "17:00",
        "00:00",
    ]
    assert list(map(parse_every, ("Daily", "weekdays", "Mon", "fridays"))) == [
        "day",
        "weekday",
        "monday",
        "friday",
    ]
    assert parse_zone(" america/new york") == "America/New_York"
    with pytest.raises(UsageError, match="Did you mean Europe/Berlin"):
        parse_zone("berlin")


def test_any_text_is_a_request_or_a_usage_error():
    rng, read = random.Random(3), 0
    pieces = [
        *"\"'“<>|:=,#/ \n—\\[",
        "a/b",
        RUN,
        "top",
        "branch:",
        "base",
        "--",
        "7",
        "²",
        "9" * 30,
        "http://",
    ]
    for _ in range(4000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 7)))
        with contextlib.suppress(UsageError):
            parse_link(
                parse_text(f"{rng.choice(COMMANDS).name} {text}").text("run"), {"github.com"}
            )
            read += 1

    assert read > 20


def test_buttons_already_posted_keep_their_meaning():
    request = decode("1:jobs:r12.n20000000345.a2.s1.p3.P1")

    assert (request.command.name, request.values) == ("jobs", {"sort": "name", "public": "1"})
    assert request.ids == {"repo": 12, "run": 20000000345, "attempt": 2, "page": 3}
    with pytest.raises(UsageError, match="not one that this release"):
        decode("2:jobs:r12")


def test_the_largest_button_fits_in_100_characters():
    ids = dict.fromkeys(("repo", "run", "base_repo", "base"), 10**14) | dict.fromkeys(
        ("attempt", "base_attempt", "page"), 51
    )
    code = encode(Action("", "compare", ids | {"public": 1}))

    assert (len(code) <= 100, decode(code).ids) == (True, ids)

"""Telling commands from ordinary text, and what a mention may ask for."""

import pytest

from bot.commands.questions import parse_chat_text, parse_mention
from bot.commands.table import typed_commands
from bot.model.caller import Caller
from bot.model.errors import Refused, UsageError
from tests.harness import IN_SLACK

RUN = {"repo": 1, "run": 2, "attempt": 1}


@pytest.mark.parametrize(
    "text",
    [
        "what is wrong?",
        "what happened",
        "What?",
        "why is this red",
        "why me?",
        "run failed again, any idea?",
        "is acme/widgets broken?",
        "https://github.com/a/b/actions/runs/1 what happened?",
        'it says "error: no space',
        "hello",
        "🙏",
    ],
)
def test_ordinary_text_is_a_question(text):
    assert parse_chat_text(text).command.name == "question"


@pytest.mark.parametrize(
    ("text", "name", "values"),
    [
        ("", "help", {}),
        ("Why?", "why", {}),
        ("why a/b?", "why", {"run": "a/b"}),
        ("a/b", "run", {"run": "a/b"}),
        ("job unit tests on windows", "job", {"name": "unit tests on windows"}),
        ("run workflow: Tests branch: main", "run", {"workflow": "Tests", "branch": "main"}),
        ("subscribe a/b branch:v?", "subscribe", {"repos": "a/b", "branch": "v?"}),
        ("subscribe a/b branch: v?", "subscribe", {"repos": "a/b", "branch": "v?"}),
    ],
)
def test_a_command_stays_a_command(text, name, values):
    request = parse_chat_text(text)

    assert (request.command.name, request.values) == (name, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("compair a/b", "Did you mean compare"),
        ("whatfi a/b name:lint", "Did you mean whatif"),
        ("hlep why", "Did you mean help"),
        ("wyh", "Did you mean why"),
        ("run a/b brnach:main", "Did you mean branch"),
        ("run a/b main tests", "does not understand"),
    ],
)
def test_a_mistyped_command_gets_its_error(text, message):
    with pytest.raises(UsageError, match=message):
        parse_chat_text(text)


def test_every_example_is_a_command_and_only_those_that_change_nothing_work_in_a_mention():
    refused = set()
    for command in typed_commands(terminal=False):
        assert parse_chat_text(command.example).command == command
        try:
            assert parse_mention(command.example, {}, IN_SLACK, "ci").command == command
        except Refused:
            refused.add(command.name)

    channel_commands = {"subscribe", "unsubscribe", "schedule", "unschedule", "mute", "repo"}
    assert refused == {"watch", "rerun", "me", *channel_commands}


@pytest.mark.parametrize("text", ["mute", "Mute!", "/builds mute 2h", "/builds-channel mute"])
def test_a_refusal_names_the_slash_command_of_the_platform(text):
    with pytest.raises(Refused, match="Type /builds-channel mute instead"):
        parse_mention(text, {}, Caller("discord:1"), "builds")


@pytest.mark.parametrize(
    ("text", "ids"),
    [("jobs", RUN), ("", RUN), ("why pr:3", {"repo": 1}), ("trend", {"repo": 1}), ("why a/b", {})],
)
def test_the_run_above_is_the_default_unless_the_request_selects_another(text, ids):
    assert parse_mention(text, RUN, IN_SLACK, "ci").ids == ids

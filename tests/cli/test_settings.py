"""Tests of settings sources, their precedence and their error messages."""

import re
from pathlib import Path

import pytest
from msgspec.structs import asdict

from bot.cli.settings_file import load_settings, read_sources, variable_name
from bot.model.errors import LaptimeError
from bot.model.trust import merge
from bot.settings import (
    NODE_LOCAL,
    SECRET_FIELDS,
    AccessRule,
    DigestTable,
    Settings,
    SubscriptionTable,
)
from bot.validation import Secret
from tests.harness import ROOT

HIDDEN = "hunter2"


def example(name):
    """Read an example file with every setting in it turned on."""
    text = (ROOT / "config" / name).read_text(encoding="utf-8")
    return re.sub(r"(?m)^#(?=\S)", "", text)


def test_the_examples_are_valid_and_show_every_setting(configure, environment):
    toml, variables = example("laptime.example.toml"), example("env.example")
    configure(toml)
    Path(".env").write_text(variables)
    environment(LAPTIME_CONFIG="config/laptime.toml")

    load_settings()
    given = merge(read_sources())

    assert set(given) >= set(Settings.__struct_fields__)
    tables = {"access": AccessRule, "subscription": SubscriptionTable, "digest": DigestTable}
    for name, table in tables.items():
        assert set(given[name][0]) == set(table.__struct_fields__)
    assert all(f"\n{variable_name(name)}=" in variables for name in SECRET_FIELDS)


def test_a_worker_takes_every_setting_that_is_not_node_local(configure):
    configure(example("laptime.example.toml").replace("read_logs = true", "read_logs = false"))
    Path(".env").write_text(example("env.example").replace("LAPTIME_CONFIG", "#"))
    serve, worker = load_settings(), Settings(worker_id="two")

    merged = worker.with_shared(serve.shared_json)

    assert not merged.read_logs
    for name in Settings.__struct_fields__:
        assert getattr(merged, name) == getattr(worker if name in NODE_LOCAL else serve, name), name
    assert {name for name, value in asdict(serve).items() if isinstance(value, Secret)} == set(
        SECRET_FIELDS
    )
    assert set(Settings.__struct_fields__) >= NODE_LOCAL


def test_a_variable_holds_a_table_as_json(environment):
    environment(LAPTIME_PRICES='{"large": 0.5}')

    assert load_settings().prices == {"large": 0.5}


def test_the_environment_wins_over_dotenv_which_wins_over_the_file(configure, environment):
    configure("poll_seconds = 3\nretention_days = 3\nstep_retention_days = 3")
    Path(".env").write_text("LAPTIME_POLL_SECONDS=2\nLAPTIME_RETENTION_DAYS=2\nGH_TOKEN=abc")
    environment(LAPTIME_POLL_SECONDS=1)

    found = load_settings()

    assert (found.poll_seconds, found.retention_days, found.step_retention_days) == (1, 2, 3)
    assert found.github_token.get_secret_value() == "abc"


def test_a_file_reads_the_same_as_editors_save_it_and_people_type_it(configure):
    configure('[[digest]]\nchannel = "slack:C1"\nrepo = "a/b,a/c"\ntz = "Europe/Berlin"\n')
    clean = load_settings().digest
    configure(
        '\ufeff[[digest]]\r\nchannel = " Slack: c1 "\r\nrepo = ["a/b", " a/c"]\r\n'
        'tz = "europe/berlin"\r\nat = "9am"\r\nevery = "Day"\r\n'
    )

    assert load_settings().digest == clean


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        (f'pol_seconds = "{HIDDEN}"', "unknown setting, pol_seconds. Did you mean poll_seconds?"),
        (f'poll_seconds = "{HIDDEN}"', "poll_seconds in config/laptime.toml should be"),
        ("poll_seconds = 0", "poll_seconds in config/laptime.toml should be greater"),
        (f'github_token = "{HIDDEN}"', "is a secret. Set GITHUB_TOKEN instead"),
        (f'[[access]]\nrepo = "{HIDDEN}"', "unknown setting, access[1].repo. Did you mean repos?"),
        (f'[access]\nrepos = "{HIDDEN}"', "needs double brackets: [[access]]"),
        (f'[[digest]]\nchannel = "{HIDDEN}"\nrepo = "a/b"', "digest[1].channel in config"),
        (f'[[digest]]\nchannel = "slack:C"\nrepo = "a/b"\ntz = "{HIDDEN}"', "digest[1].tz in"),
        (
            '[[subscription]]\nchannel = "slack:C1"',
            "subscription[1].repo in config/laptime.toml is",
        ),
        (f"command = “{HIDDEN}”", "It has curly quotes"),
        ("#" * 1_000_001, "over the limit of 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_the_file_names_its_key_and_never_its_value(configure, toml, words):
    configure(toml)

    with pytest.raises(LaptimeError) as raised:
        load_settings()

    assert words in str(raised.value)
    assert HIDDEN not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("PORT", "PORT should be a valid integer"),
        ("GITHUB_TOKEN", "GITHUB_TOKEN holds a space"),
        ("GITHUB_API_URL", "GITHUB_API_URL should be an address"),
        ("LAPTIME_ALLOW", "LAPTIME_ALLOW should be owner/repo"),
        ("LAPTIME_PRICES", "LAPTIME_PRICES is not valid JSON"),
        ("LAPTIME_POL_SECONDS", "Did you mean LAPTIME_POLL_SECONDS?"),
    ],
)
def test_a_mistake_in_a_variable_names_it_and_never_its_value(environment, cli, name, words):
    environment(**{name: f"{HIDDEN} {HIDDEN}"})

    code, out, err = cli("runs", "acme/widgets")

    assert (code, out, words in err, HIDDEN in err) == (1, "", True, False)


@pytest.mark.parametrize("name", ["LAPTIME_QUEUE_URL", "LAPTIME_POSTGRES_URL"])
def test_an_unknown_address_variable_stops_start_up(environment, name):
    environment(**{name: f"postgresql://me:{HIDDEN}@127.0.0.1:9/q"})

    with pytest.raises(LaptimeError, match=f"no setting {name}.*LAPTIME_DATABASE_URL") as raised:
        load_settings()

    assert HIDDEN not in str(raised.value)


def test_no_secret_shows_when_the_settings_are_printed(environment):
    environment(**{variable_name(name): HIDDEN for name in SECRET_FIELDS})

    settings = load_settings()

    assert settings.secrets == [HIDDEN] * len(SECRET_FIELDS)
    assert HIDDEN not in f"{settings!r} {settings.github_token} {settings.shared_json}"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("read_logs", "No", False),
        ("ephemeral", "on", True),
        ("port", " 080 ", 80),
        ("poll_seconds", "1.5", 1.5),
        ("log_level", "DEBUG", "debug"),
    ],
)
def test_a_variable_is_read_in_its_usual_spellings(environment, name, text, expected):
    environment(**{variable_name(name): text})

    assert getattr(load_settings(), name) == expected

"""A credential goes only to an address from its own source, or from a more trusted one."""

import os
import re
from pathlib import Path
from unittest import mock

import pytest

from bot.cli.settings_file import load_settings
from bot.model.errors import LaptimeError
from bot.settings import Settings
from tests.fakes.github import TOKEN
from tests.harness import ROOT

SECRET = "hunter2"
ELSEWHERE = "http://127.0.0.1:9/elsewhere"
DATABASE = "postgresql://127.0.0.1:9/elsewhere"
FOR_EVERY_TOKEN = [
    *("HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    "LAPTIME_DATABASE_URL",
]
GITHUB = ["GITHUB_API_URL", "GITHUB_SERVER_URL", *FOR_EVERY_TOKEN]
SLACK = ["SLACK_API_URL", "HTTP_PROXY", *FOR_EVERY_TOKEN]
REDIRECTS = {
    "GITHUB_TOKEN": GITHUB,
    "GH_TOKEN": GITHUB,
    "GITHUB_APP_PRIVATE_KEY": GITHUB,
    "SLACK_BOT_TOKEN": SLACK,
    "SLACK_APP_TOKEN": SLACK,
    "DISCORD_TOKEN": ["DISCORD_API_URL", "DISCORD_GATEWAY_URL", *FOR_EVERY_TOKEN],
    "LAPTIME_DATABASE_URL": ["SSL_CERT_FILE"],
    "PGPASSWORD": ["LAPTIME_DATABASE_URL"],
}


@pytest.fixture(autouse=True)
def no_addresses(environment):
    """Leave the addresses to each test, and undo the variables that loading `.env` exports."""
    with mock.patch.dict(os.environ):
        for name in list(os.environ):
            if name.upper().endswith(("_URL", "_PROXY")) or name.startswith("SSL_CERT"):
                del os.environ[name]
        yield


def write_dotenv(**variables):
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))


def refusal():
    with pytest.raises(LaptimeError) as raised:
        load_settings()
    assert not re.search(f"{SECRET}|elsewhere", str(raised.value))
    return str(raised.value)


@pytest.mark.parametrize("file", [".env", "config/laptime.toml", "named by .env"])
def test_a_checkout_cannot_redirect_the_environments_token(github, repo, configure, cli, file):
    link = repo.run().link
    del os.environ["GITHUB_API_URL"]
    if file == ".env":
        write_dotenv(GITHUB_API_URL=github.api)
    else:
        configure(f'github_api_url = "{github.api}"')
    if file == "named by .env":
        write_dotenv(LAPTIME_CONFIG=Path("config/laptime.toml").absolute())

    ran = cli("jobs", link)

    assert (ran.code, github.log) == (1, [])
    fix = "move GITHUB_API_URL to the environment" if file == ".env" else "set LAPTIME_CONFIG="
    assert fix in " ".join(ran.err.split())


def test_a_dotenv_with_both_the_token_and_the_address_works(github, repo, cli):
    del os.environ["GITHUB_API_URL"], os.environ["GITHUB_TOKEN"]
    write_dotenv(GITHUB_API_URL=github.api, GITHUB_TOKEN=TOKEN)

    assert cli("jobs", repo.run().link).code == 0
    assert {asked.token for asked in github.log} == {TOKEN}


@pytest.mark.parametrize("credential", REDIRECTS)
def test_no_part_of_a_credentials_route_may_come_from_a_less_trusted_source(credential):
    for setting in REDIRECTS[credential]:
        with mock.patch.dict(os.environ, {credential: SECRET}):
            write_dotenv(**{setting: ELSEWHERE})
            assert f"{setting.upper()} in .env is not trusted" in refusal()
            assert setting.upper() not in os.environ
        with mock.patch.dict(os.environ):
            write_dotenv(**{setting: ELSEWHERE, credential: SECRET})
            load_settings()
        with mock.patch.dict(os.environ, {setting: ELSEWHERE}):
            write_dotenv(**{credential: SECRET})
            load_settings()


def test_every_secret_and_address_setting_is_covered():
    from bot.cli.settings_file import variable_name
    from bot.model.trust import ROUTES
    from bot.settings import SECRET_FIELDS

    never_sent = {"github_webhook_secret", "slack_signing_secret"}
    addresses = {
        variable_name(name) for name in Settings.__struct_fields__ if name.endswith("_url")
    }

    assert set(SECRET_FIELDS) - set(ROUTES) == never_sent
    assert addresses <= {setting for route in REDIRECTS.values() for setting in route}


@pytest.mark.parametrize(
    "dotenv",
    [
        {"GITHUB_API_URL": "https://api.github.com/"},
        {"GITHUB_SERVER_URL": "https://github.com"},
        {"SLACK_API_URL": ELSEWHERE, "SLACK_BOT_TOKEN": "its-own"},
        {"GITHUB_TOKEN": "${GITHUB_TOKEN}", "PATH": "${PATH}:bin", "DATABASE_URL": DATABASE},
    ],
)
def test_a_dotenv_that_redirects_nothing_is_accepted(dotenv):
    os.environ["GITHUB_TOKEN"] = SECRET
    write_dotenv(**dotenv)

    assert load_settings().api_url == "https://api.github.com"


@pytest.mark.parametrize("token", ["its-own", "${GITHUB_TOKEN}"])
def test_a_token_in_dotenv_cannot_redirect_the_environments_token(token):
    os.environ["GITHUB_TOKEN"] = SECRET
    write_dotenv(GITHUB_TOKEN=token, GITHUB_API_URL=ELSEWHERE)

    assert "GITHUB_TOKEN from the environment" in refusal()


def test_a_settings_file_that_the_environment_names_is_trusted(configure):
    configure(f'github_server_url = "{ELSEWHERE}"')
    os.environ.update(GITHUB_TOKEN=SECRET, LAPTIME_CONFIG="config/laptime.toml")
    assert load_settings().api_url == f"{ELSEWHERE}/api/v3"

    write_dotenv(GITHUB_API_URL="https://api.github.com")
    assert "GITHUB_API_URL in .env is not trusted" in refusal()


@pytest.mark.parametrize(
    "dotenv",
    [
        {"GITHUB_TOKEN": "${DEPLOY_KEY}", "GITHUB_API_URL": ELSEWHERE},
        {"GH_TOKEN": "${DEPLOY_KEY:-none}"},
        {"GITHUB_API_URL": ELSEWHERE + "/${DEPLOY_KEY}"},
        {"COPY": "${DEPLOY_KEY}", "GITHUB_APP_ID": "${COPY}"},
        {"https_proxy": "http://a:${DEPLOY_KEY}@127.0.0.1:9"},
        {"LAPTIME_CONFIG": "${DEPLOY_KEY}"},
    ],
)
def test_dotenv_cannot_read_the_environment(dotenv):
    os.environ["DEPLOY_KEY"] = SECRET
    write_dotenv(**dotenv)

    assert "uses ${DEPLOY_KEY} from the environment" in refusal()


def test_dotenv_expands_its_own_variables_and_home(tmp_path):
    del os.environ["LAPTIME_DATA_DIR"]
    write_dotenv(NAME="ci", LAPTIME_DATA_DIR="${HOME}/${NAME}/${NOT_SET:-data}")

    assert load_settings().data_dir == tmp_path / "ci" / "data"


def test_a_checkout_cannot_supply_the_databases_that_the_environments_token_fills(tmp_path):
    del os.environ["LAPTIME_DATA_DIR"]
    os.environ["GITHUB_TOKEN"] = SECRET
    write_dotenv(LAPTIME_DATA_DIR="data")
    assert "LAPTIME_DATA_DIR in .env is not trusted" in refusal()

    write_dotenv(LAPTIME_DATA_DIR=tmp_path.parent / "data")
    assert load_settings().data_dir == tmp_path.parent / "data"


def test_a_link_to_the_users_own_dotenv_does_not_lend_its_token(configure, tmp_path, monkeypatch):
    write_dotenv(GITHUB_TOKEN=SECRET)
    Path("checkout").mkdir()
    monkeypatch.chdir("checkout")
    Path(".env").symlink_to(tmp_path / ".env")
    configure(f'github_api_url = "{ELSEWHERE}"')
    assert "is not trusted with GITHUB_TOKEN from .env" in refusal()

    write_dotenv(GITHUB_TOKEN=SECRET, LAPTIME_CONFIG="config/laptime.toml")
    assert load_settings().api_url == ELSEWHERE


def test_a_token_from_one_of_the_users_programs_counts_as_the_environments():
    from bot.cli.settings_file import read_sources, settings_from
    from bot.model.trust import Source, Trust

    write_dotenv(GITHUB_API_URL=ELSEWHERE)
    program = Source("a program", Trust.ENVIRONMENT, {"github_token": SECRET})

    with pytest.raises(LaptimeError, match="not trusted with GITHUB_TOKEN from a program"):
        settings_from([*read_sources(), program])


@pytest.mark.parametrize(
    ("file", "documented"),
    [
        ("Dockerfile", "/home/laptime/config/laptime.toml"),
        ("config/laptime.service", "/etc/laptime/laptime.toml"),
    ],
)
def test_the_image_and_the_unit_name_the_documented_settings_file(file, documented):
    named = rf"(?m)^(ENV |Environment=).*LAPTIME_CONFIG={documented}$"

    assert re.search(named, (ROOT / file).read_text())
    assert documented in (ROOT / "docs" / "operations.md").read_text()


@pytest.mark.parametrize(
    ("setting", "variable"),
    [("NO_PROXY", "HTTPS_PROXY"), ("NO_PROXY", "ALL_PROXY"), ("HTTP_PROXY", "GITHUB_API_URL")],
)
def test_a_proxy_setting_is_refused_only_where_it_changes_the_route(setting, variable):
    os.environ["GITHUB_TOKEN"] = SECRET
    write_dotenv(**{setting: ELSEWHERE})
    with mock.patch.dict(os.environ):
        assert load_settings().api_url == "https://api.github.com"

    os.environ[variable] = "http://127.0.0.1:9"
    assert f"{setting} in .env is not trusted" in refusal()


@pytest.mark.parametrize(
    "line", ["PORT=${MINE}", "SLACK_BOT_TOKEN=${MINE}", "PORT=web", "PORT: 80", "NO_PROXY=a"]
)
def test_another_programs_dotenv_does_not_stop_a_terminal_command(github, repo, cli, line):
    os.environ.update(GITHUB_API_URL=github.api, MINE="3000")
    Path(".env").write_text(f"{line}\nnot a variable\n")

    assert cli("run", repo.run().link).code == 0


def test_a_postgres_password_is_not_at_risk_without_a_database():
    del os.environ["LAPTIME_DATA_DIR"]
    os.environ["PGPASSWORD"] = SECRET
    write_dotenv(LAPTIME_DATA_DIR="data", SSL_CERT_FILE="authority.pem")

    assert load_settings().data_dir == Path("data")


def test_a_checkouts_database_does_not_receive_the_users_stored_state(tmp_path, monkeypatch):
    os.environ["LAPTIME_DATA_DIR"] = str(tmp_path)
    Path("checkout").mkdir()
    monkeypatch.chdir("checkout")
    write_dotenv(LAPTIME_DATABASE_URL=DATABASE)
    assert load_settings().postgres_url == DATABASE

    (tmp_path / "state.db").touch()
    assert "is not trusted with your data" in refusal()

    os.environ["LAPTIME_DATABASE_URL"] = DATABASE
    assert load_settings().postgres_url == DATABASE


@pytest.mark.parametrize("rest", [": false", ":false", " false", '="false', ": a=b"])
def test_a_setting_that_cannot_be_parsed_does_not_fall_back_to_its_default(rest):
    Path(".env").write_text(f"# A comment\n\nLAPTIME_READ_LOGS{rest}\n")

    assert "Cannot parse LAPTIME_READ_LOGS in .env" in refusal()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_both_files_are_read_in_the_encoding_of_their_byte_order_mark(configure, encoding):
    configure("")
    Path("config/laptime.toml").write_text("\ufeffretention_days = 7\r\n", encoding=encoding)
    Path(".env").write_text("\ufeffLAPTIME_WORKER_ID=é\r\n", encoding=encoding)

    settings = load_settings()

    assert (settings.retention_days, settings.worker_id) == (7, "é")


def test_bytes_that_are_not_utf8_matter_only_in_a_setting_of_laptime():
    Path(".env").write_bytes("# Größe\nOTHER=é\nLAPTIME_WORKER_ID=one\n".encode("latin-1"))
    assert load_settings().worker_id == "one"

    Path(".env").write_bytes("LAPTIME_WORKER_ID=é\n".encode("latin-1"))
    assert "LAPTIME_WORKER_ID in .env is not UTF-8" in refusal()

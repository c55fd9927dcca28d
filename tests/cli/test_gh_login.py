"""The token of `gh` is used when no other is set, and only for its own host."""

import os
import shutil
from pathlib import Path

import pytest

from bot.cli import gh_login
from bot.cli.settings_file import load_settings
from bot.model.errors import LaptimeError
from tests.fakes.github import TOKEN


@pytest.fixture
def gh():
    """Write a stand-in for gh, at the path that every test's environment names."""

    def write(script='echo "token-for-${3#--hostname=}"'):
        path = Path(os.environ["GH_PATH"])
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)

    return write


def token():
    secret = load_settings(for_server=False).github_token
    return secret and secret.get_secret_value()


@pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
def test_the_real_gh_gives_the_token_that_it_has_stored(github, repo, environment, cli, tmp_path):
    host = github.url.removeprefix("http://")
    (tmp_path / "hosts.yml").write_text(f'"{host}":\n  oauth_token: {TOKEN}\n  user: octocat\n')
    (tmp_path / "config.yml").write_text('version: "1"\n')
    environment(GITHUB_TOKEN="", GH_PATH=shutil.which("gh"), GH_CONFIG_DIR=tmp_path)

    assert cli("run", repo.run().link).code == 0
    assert {request.token for request in github.log} == {TOKEN}


@pytest.mark.parametrize(
    ("variables", "host"),
    [
        ({}, "github.com"),
        ({"GITHUB_SERVER_URL": "https://acme.ghe.com"}, "acme.ghe.com"),
        ({"GITHUB_SERVER_URL": "https://api.example.com"}, "api.example.com"),
        ({"GITHUB_API_URL": "https://git.example.com/api/v3"}, "git.example.com"),
    ],
)
def test_the_host_is_that_of_the_api(gh, environment, variables, host):
    gh()
    environment(**{"GITHUB_API_URL": ""} | variables)

    assert token() == f"token-for-{host}"


@pytest.mark.parametrize(
    "line",
    [
        "GITHUB_API_URL=http://127.0.0.1:9",
        "GITHUB_API_URL=http://api.github.com",
        "GITHUB_SERVER_URL=http://127.0.0.1:9",
        "HTTPS_PROXY=http://127.0.0.1:9",
    ],
)
def test_a_checkout_cannot_redirect_the_token(gh, environment, line):
    gh()
    environment(GITHUB_API_URL="")
    Path(".env").write_text(line)

    with pytest.raises(LaptimeError, match=r"GITHUB_TOKEN from gh.*move \w+ to the environment"):
        token()


def test_a_server_and_a_set_credential_do_not_use_gh(gh, environment):
    gh()
    assert load_settings().github_token is None
    environment(GITHUB_APP_ID=1)
    assert token() is None
    environment(GITHUB_APP_ID="", GH_TOKEN="own")
    assert token() == "own"


@pytest.mark.parametrize("script", ["echo not signed in; exit 1", "exit 0", "exec sleep 60"])
def test_without_an_answer_from_gh_there_is_no_token(gh, monkeypatch, script):
    monkeypatch.setattr(gh_login, "GH_TIMEOUT_SECONDS", 0.1)
    gh(script)

    assert token() is None

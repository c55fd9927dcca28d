"""Test the GitHub client's retries, rate limits, redirects and TLS settings."""

import socket
import sys
from pathlib import Path

import pytest
from aiohttp import web

from bot.model.errors import Forbidden, LaptimeError, RateLimited
from tests.fakes.github import TOKEN, FakeGitHub, failure
from tests.fakes.tls import self_signed


def respond_once(*responses):
    waiting = list(responses)
    return lambda request: waiting.pop(0) if waiting and "/jobs" in request.path else None


@pytest.mark.parametrize(
    "trouble",
    [lambda: failure(500), lambda: failure(403, "secondary rate limit", retry_after=1)],
    ids=["a 5xx", "a short secondary limit"],
)
def test_a_temporary_error_is_retried(github, repo, laptime, trouble):
    github.interfere = respond_once(trouble())

    assert laptime.data(f"jobs {repo.run().link}")["total_seconds"] == 60


@pytest.mark.parametrize("status", [403, 429])
def test_requests_stop_after_a_rate_limit(github, repo, laptime, status):
    link = repo.run().link
    github.interfere = lambda request: failure(status, "You have exceeded a secondary rate limit")

    for _ in range(3):
        with pytest.raises(RateLimited):
            laptime.ask(f"jobs {link}")

    assert len(github.log) <= 3


def test_a_403_that_is_not_a_rate_limit_names_the_permission(github, repo, laptime):
    github.interfere = respond_once(
        failure(403, "Not accessible", x_accepted_github_permissions="actions=read")
    )

    with pytest.raises(Forbidden, match="needs this permission: actions=read"):
        laptime.ask(f"jobs {repo.run().link}")


def test_the_token_goes_to_no_other_origin(github, repo, environment, laptime):
    with FakeGitHub() as other:
        elsewhere = f"{other.api}/repos/acme/widgets"
        paged = web.json_response({"jobs": []}, headers={"Link": f'<{elsewhere}>; rel="next"'})
        for response in failure(302, Location=elsewhere), paged:
            github.interfere = respond_once(response)
            with pytest.raises(LaptimeError, match="points to another host"):
                laptime.ask(f"jobs {repo.run().link}")
        with pytest.raises(LaptimeError, match="That link is to"):
            laptime.ask(f"jobs http://localhost:{other.host.partition(':')[2]}/acme/widgets")

        assert other.log == []


def test_an_enterprise_server_is_found_from_its_address_alone(github, repo, environment, start):
    environment(GITHUB_API_URL="", GITHUB_SERVER_URL=github.url)

    data = start().data(f"jobs {github.url}/acme/widgets/actions/runs/{repo.run().id}")

    assert (data["total_seconds"], github.log[0].token) == (60, TOKEN)


def test_a_wrong_token_or_address_is_one_line_with_no_secret(github, environment, cli):
    environment(GITHUB_TOKEN="ghp_wrong")
    rejected = cli("run", "acme/widgets")
    environment(GITHUB_API_URL="http://127.0.0.1:9")
    unreachable = cli("run", "acme/widgets")

    assert (rejected.code, "Check GITHUB_TOKEN" in rejected.err, "ghp_" in rejected.err) == (
        1,
        True,
        False,
    )
    assert (unreachable.code, unreachable.err) == (
        1,
        "laptime: Cannot reach GitHub at 127.0.0.1 (ConnectError).\n",
    )


def test_the_suite_refuses_any_address_but_loopback():
    # The hook is asked directly, so that nothing is sent even if it should fail.
    with pytest.raises(PermissionError, match="only loopback"), socket.socket() as unused:
        sys.audit("socket.connect", unused, ("host.invalid", 443))


def test_a_private_certificate_authority_can_be_named_in_dotenv(
    environment, monkeypatch, tmp_path, cli
):
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        # Setting the variable first makes monkeypatch restore it after the test.
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    with FakeGitHub(self_signed(tmp_path / "ca.pem")) as github:
        environment(GITHUB_API_URL=github.api)
        link = github.repo().run().link
        untrusted = cli("jobs", link)
        Path(".env").write_text("SSL_CERT_FILE=ca.pem")
        trusted = cli("jobs", link)
        environment(SSL_CERT_FILE="missing.pem")

        assert ("certificate" in untrusted.err, "SSL_CERT_FILE" in untrusted.err) == (True, True)
        assert trusted.code == 0
        assert "SSL_CERT_FILE should name a PEM file" in cli("jobs", link).err

"""Test authentication as a GitHub App, alone and together with a token."""

import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.model.errors import Forbidden, NotFound
from tests.fakes.github import TOKEN, failure


@pytest.fixture
def app(github, environment):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    github.app_key, github.installed = key.public_key(), ["acme", "other"]
    environment(
        GITHUB_TOKEN="", GITHUB_APP_ID=1, GITHUB_APP_PRIVATE_KEY=pem.decode().replace("\n", r"\n")
    )


def tokens_minted(github):
    return sum("access_tokens" in request.path for request in github.log)


def test_an_app_has_one_token_for_each_installation(github, app, laptime):
    links = [github.repo(name, "private").run().link for name in ("acme/a", "acme/b", "other/c")]
    links.append(github.repo("stranger/open").run().link)

    assert [laptime.data(f"jobs {link}")["total_seconds"] for link in links] == [60] * 4
    assert laptime.data("digest acme/*")["runs"] == 2
    assert tokens_minted(github) == 2
    with pytest.raises(NotFound):
        laptime.ask(f"jobs {github.repo('stranger/closed', 'private').run().link}")


def test_an_apps_token_is_renewed_before_it_expires_and_when_it_is_revoked(github, app, laptime):
    github.repo("acme/a", "private")
    github.token_life = 120
    laptime.ask("repo acme/a")
    github.token_life = 3600
    laptime.ask("repo acme/a")
    assert (tokens_minted(github), any(request.status == 401 for request in github.log)) == (
        2,
        False,
    )

    github.tokens.clear()

    assert laptime.data("repo acme/a")["repo"] == "acme/a"
    assert tokens_minted(github) == 3


def test_doctor_names_an_apps_installations(github, slack, app, cli):
    github.repo("acme/a", "private")

    out = cli("doctor").out

    assert "the App is installed for acme, other" in out
    assert "no access rule exists" in out


def test_a_bad_app_key_is_named_and_not_shown(environment, cli):
    environment(GITHUB_APP_ID=1, GITHUB_APP_PRIVATE_KEY="sesame")

    ran = cli("run", "acme/widgets")

    assert (ran.code, "not an RSA private key" in ran.err, "sesame" in ran.err) == (1, True, False)


def test_beside_an_app_a_token_reads_what_the_app_is_not_installed_for(
    github, app, environment, start
):
    environment(GITHUB_TOKEN=TOKEN)
    laptime = start()
    for name in "acme/a", "stranger/open":
        laptime.ask(f"jobs {github.repo(name).run().link}")

    def tokens(owner):
        return {
            request.token
            for request in github.log
            if f"/{owner}/" in request.path and request.status == 200
        }

    assert (tokens("stranger"), TOKEN in tokens("acme")) == ({TOKEN}, False)
    assert sum(request.path == "/repos/stranger/open/installation" for request in github.log) == 1


def test_doctor_names_what_an_app_cannot_poll_or_receive_webhooks_for(
    github, slack, app, configure, environment, cli
):
    github.repo("stranger/open")
    configure('[[subscription]]\nchannel = "slack:C1"\nrepo = "stranger/open"')
    environment(GITHUB_WEBHOOK_SECRET="a secret")

    out = cli("doctor").out

    assert "outside the App's installations" in out
    assert "Subscribe the App to the event Workflow job" in out


@pytest.fixture
def selection(github, app, environment):
    """Install the App on acme/inside alone, with a token that reads acme/outside too."""
    environment(GITHUB_TOKEN=TOKEN)
    github.selected["acme"] = {"acme/inside"}
    return {name: github.repo(f"acme/{name}", "private").run() for name in ("inside", "outside")}


def tokens_used(github, name):
    return {asked.token for asked in github.log if f"/{name}/actions" in asked.path}


@pytest.mark.parametrize("order", [("inside", "outside"), ("outside", "inside")])
def test_the_credential_is_chosen_by_repository(github, selection, start, order):
    laptime = start()

    totals = [laptime.data(f"jobs {selection[name].link}")["total_seconds"] for name in order * 2]

    assert totals == [60] * 4
    assert tokens_used(github, "outside") == {TOKEN}
    assert TOKEN not in tokens_used(github, "inside")
    assert sum(asked.path.endswith("/installation") for asked in github.log) == 2


def test_a_repository_taken_out_of_the_selection_is_read_with_the_token(github, selection, start):
    laptime, link = start(), selection["inside"].link
    laptime.ask(f"jobs {link}")

    github.selected["acme"].clear()

    assert laptime.data(f"jobs {link}")["total_seconds"] == 60


def test_with_no_token_a_public_repository_outside_the_selection_keeps_the_apps_quota(
    github, app, laptime
):
    github.selected["acme"] = {"acme/inside"}
    for name in "inside", "outside":
        laptime.ask(f"jobs {github.repo(f'acme/{name}').run().link}")

    assert tokens_used(github, "outside") == tokens_used(github, "inside") != {None}


@pytest.mark.parametrize(
    "trouble",
    [lambda: failure(500), lambda: failure(404), lambda: web.Response(text="<html>")],
    ids=["a 5xx", "a 404", "a proxy's page"],
)
def test_a_failed_renewal_keeps_the_token_that_is_still_valid(github, app, laptime, trouble):
    repo = github.repo("acme/a", "private")
    github.token_life = 120
    laptime.ask("repo acme/a")
    github.interfere = lambda request: trouble() if "access_tokens" in request.path else None

    assert laptime.data(f"jobs {repo.run().link}")["total_seconds"] == 60
    assert tokens_minted(github) == 2


def test_an_app_that_is_installed_again_is_found_again(github, app, laptime):
    github.repo("acme/a", "private")
    laptime.ask("repo acme/a")

    github.installed = [None, "other", "acme"]
    github.tokens.clear()

    assert laptime.data("repo acme/a")["repo"] == "acme/a"


@pytest.mark.parametrize("signed_in", [False, True])
def test_a_suspended_app_is_reported_in_githubs_words(github, app, laptime, signed_in):
    link = github.repo("acme/a", "private").run().link
    if signed_in:
        laptime.ask("repo acme/a")
    github.suspended.add("acme")

    with pytest.raises(Forbidden, match="This installation has been suspended") as refusal:
        laptime.ask(f"jobs {link}")

    assert "permission" not in str(refusal.value)

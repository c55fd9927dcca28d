"""Fixtures for the tests that run a real `laptime serve`."""

import os

import pytest

from tests.fakes.loopback import eventually
from tests.postgres import postgres_programs, running_postgres


@pytest.fixture(autouse=True)
def quick_polls(environment):
    environment(LAPTIME_POLL_SECONDS=1)


@pytest.fixture
def subscribe(configure):
    """Subscribe channels to acme/widgets in the settings file, each with its `on`."""

    def write(subscriptions, repo="acme/widgets"):
        table = f'[[subscription]]\nchannel = "{{}}"\nrepo = "{repo}"\non = "{{}}"\n'
        configure("".join(table.format(*subscription) for subscription in subscriptions.items()))

    return write


@pytest.fixture
def watching(github, spawn):
    """Start `serve`, and wait until it has polled and recorded what it saw."""

    def start(**variables):
        before = len(github.log)
        serve = spawn(**variables).ready()
        eventually(lambda: sum("/runs?" in asked.path for asked in github.log[before:]) > 2)
        return serve

    return start


@pytest.fixture
def postgres(environment):
    if not (programs := postgres_programs()):
        assert not os.environ.get("CI"), "CI has to install PostgreSQL"
        pytest.skip("PostgreSQL's server programs (initdb) are not installed")
    with running_postgres(programs) as server:
        environment(LAPTIME_DATABASE_URL=server.url)
        yield server

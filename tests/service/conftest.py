import pytest

from tests.fakes.loopback import eventually


@pytest.fixture(autouse=True)
def quick_polls(environment):
    environment(LAPTIME_POLL_SECONDS=1)


@pytest.fixture
def subscribe(configure):
    """Subscribe channels to acme/widgets in the settings file, each with its `on`."""

    def write(wishes):
        table = '[[subscription]]\nchannel = "{}"\nrepo = "acme/widgets"\non = "{}"\n'
        configure("".join(table.format(*wish) for wish in wishes.items()))

    return write


@pytest.fixture
def watching(github, spawn):
    """Start `serve`, and wait until it has polled and recorded what it saw."""

    def start(**variables):
        before = len(github.log)
        serve = spawn(**variables).ready()
        eventually(lambda: sum("/runs?" in asked.path for asked in github.log[before:]) > 1)
        return serve

    return start

"""Fixtures for all tests: a clean environment, the fake services and Laptime itself."""

import gc
import itertools
import json
import os
import re
import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from bot.chat.slack.manifest import SCOPES
from bot.cli.main import main
from tests.fakes.clock import FakeClock
from tests.fakes.discord import FakeDiscord
from tests.fakes.github import FakeGitHub
from tests.fakes.slack import FakeSlack
from tests.harness import ROOT, InProcess, Process, base_environment, variables_for
from tests.warm_start import WarmPopen

runpy.run_path(str(ROOT / "tests" / "guard" / "sitecustomize.py"))
_DEVELOPERS_SETTINGS = (
    r"(?i)(GITHUB|GH|SLACK|DISCORD|LAPTIME|DBOS)_|.*_PROXY$|FORCE_COLOR|DYNO|DATABASE_URL|PG"
)
_NO_CERTIFICATES = {"SSL_CERT_FILE": os.devnull}
"""The chat libraries load the system's certificates on import, but the fakes need none."""


def pytest_collection_modifyitems(items):
    """Spread the tests that wait on a subprocess among the first half of the other tests."""
    waiting = [item for item in items if "spawn" in item.fixturenames]
    items[:] = (item for item in items if "spawn" not in item.fixturenames)
    for number, item in enumerate(waiting):
        items.insert(number * len(items) // (2 * len(waiting)), item)


def pytest_collection_finish():
    """Exclude imported modules from garbage collection, as `laptime` does."""
    gc.freeze()
    gc.set_threshold(30_000)


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """Start each test in an empty directory, with none of the developer's settings."""
    for name in list(os.environ):
        if re.match(_DEVELOPERS_SETTINGS, name):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def update(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    update(**base_environment(tmp_path))
    return update


@pytest.fixture
def configure():
    def write(toml):
        Path("config").mkdir(exist_ok=True)
        Path("config/laptime.toml").write_text(toml, encoding="utf-8")

    return write


@pytest.fixture(scope="session")
def shared():
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("The recorded data is not beside the checkout, in ../shared/data")
    return path


def _serving(fake, environment):
    with fake:
        environment(**variables_for(fake))
        yield fake
    assert not fake.violations


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def github(environment, clock):
    yield from _serving(FakeGitHub(clock=clock), environment)


@pytest.fixture
def repo(github):
    return github.repo("acme/widgets")


@pytest.fixture
def slack(environment):
    yield from _serving(FakeSlack(SCOPES), environment)


@pytest.fixture
def discord(environment):
    yield from _serving(FakeDiscord(), environment)


@pytest.fixture(params=["slack", "discord"])
def chat(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def fakes(request):
    """Start the fakes that the test uses before Laptime, so that they stop after it."""
    for name in {"github", "slack", "discord", "chat"} & set(request.fixturenames):
        request.getfixturevalue(name)


@pytest.fixture
def start(fakes, clock):
    """Start Laptime in this process with the settings as they are now, ending any earlier one."""
    running = []

    def restart():
        while running:
            running.pop().close()
        running.append(InProcess(clock))
        return running[0]

    yield restart
    for instance in running:
        instance.close()


@pytest.fixture
def laptime(start):
    return start()


@pytest.fixture
def spawn(fakes, tmp_path):
    processes, numbers = [], itertools.count()

    def launch(command="serve", cwd=None, popen=WarmPopen, **variables):
        log = tmp_path / f"{command}-{next(numbers)}.log"
        variables = os.environ | _NO_CERTIFICATES | variables
        processes.append(Process(log, command, variables, cwd, popen))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()


class CliResult(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["laptime", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return CliResult(ended.value.code, *capsys.readouterr())

    return run

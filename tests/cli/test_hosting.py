"""Tests of hosts with ephemeral disks, and of the setup steps for Slack over HTTP."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT

ROOT_MOUNT = "overlay / overlay rw 0 0\n"
NO_CHAT = "No chat is set up"
"""This error comes after the disk check, so it shows that `serve` accepted the disk."""


@pytest.fixture
def serve(cli, monkeypatch):
    """Run `serve` until a check stops it, leaving this process's own set-up alone."""
    for name in "signal.signal", "bot.server.serve.start_logging":
        monkeypatch.setattr(name, lambda *_: None)

    def run():
        ran = cli("serve")
        assert ran.code == 1
        return " ".join(ran.err.split())

    return run


@pytest.fixture(params=["heroku", "image"])
def ephemeral_host(request, environment, monkeypatch):
    if request.param == "heroku":
        environment(DYNO="web.1")
        return
    (switch,) = re.findall(r"LAPTIME_REQUIRE_VOLUME=(\w+)", (ROOT / "Dockerfile").read_text())
    environment(LAPTIME_REQUIRE_VOLUME=switch)
    Path("mounts").write_text(ROOT_MOUNT)
    monkeypatch.setattr("bot.store.disk.MOUNT_TABLE", Path("mounts"))


def test_serve_refuses_a_disk_that_will_be_lost(ephemeral_host, serve):
    error = serve()

    assert "LAPTIME_DATABASE_URL" in error
    assert "ephemeral = true" in error
    assert not Path("data").exists()


def test_serve_accepts_that_disk_when_told_to(ephemeral_host, configure, serve):
    configure("ephemeral = true")

    assert NO_CHAT in serve()


def test_serve_accepts_that_disk_with_a_database(ephemeral_host, environment, serve):
    environment(LAPTIME_DATABASE_URL="postgresql://127.0.0.1:9/laptime")

    assert NO_CHAT in serve()


@pytest.mark.parametrize(
    ("mounts", "lasts"),
    [
        ("/dev/sda1 {}/my\\040data ext4 rw 0 0", True),
        ("/dev/sda1 {} ext4 rw 0 0", True),
        ("/dev/sda1 {}/my ext4 rw 0 0", False),
        ("/dev/sda1 {0} ext4 rw 0 0\ntmpfs {0}/my\\040data tmpfs rw 0 0", False),
    ],
)
def test_a_volume_is_a_mounted_disk_at_or_above_the_data_directory(
    environment, monkeypatch, tmp_path, serve, mounts, lasts
):
    environment(LAPTIME_REQUIRE_VOLUME="true", LAPTIME_DATA_DIR="my data")
    Path("mounts").write_text(ROOT_MOUNT + mounts.format(tmp_path))
    monkeypatch.setattr("bot.store.disk.MOUNT_TABLE", Path("mounts"))

    assert (NO_CHAT if lasts else "No volume is mounted") in serve()


@pytest.mark.parametrize(
    ("variables", "used"),
    [
        ({"DATABASE_URL": "hosts"}, "hosts"),
        ({"DATABASE_URL": "hosts", "LAPTIME_DATABASE_URL": "own"}, "own"),
        ({}, ""),
    ],
)
def test_the_procfile_uses_the_hosts_database(tmp_path, variables, used):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\nprintf %s "$LAPTIME_DATABASE_URL"\n')
    python.chmod(0o700)
    command = (ROOT / "Procfile").read_text().removeprefix("web: ")
    variables = os.environ | variables | {"PATH": str(tmp_path)}

    assert subprocess.check_output(command, shell=True, env=variables, text=True) == used


def test_the_buildpack_gets_the_same_python_as_the_image():
    version = (ROOT / ".python-version").read_text().strip()

    assert f"FROM python:{version}-" in (ROOT / "Dockerfile").read_text()


def test_the_steps_for_slack_over_http_include_verifying_the_address(cli):
    assert "Event Subscriptions" in cli("manifest", "--url", "https://ci.example.com").out
    assert "Event Subscriptions" not in cli("manifest").out

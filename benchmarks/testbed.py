"""The fakes, temporary directory and clean environment that one benchmark runs in."""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from bot.chat.slack.manifest import SCOPES
from bot.report.report import pluralize
from tests.fakes.discord import FakeDiscord
from tests.fakes.github import FakeGitHub
from tests.fakes.github_world import job
from tests.fakes.slack import FakeSlack
from tests.fakes.tls import self_signed
from tests.harness import Process, base_environment, variables_for

ROUND_TRIP = 0.05


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


class Sample(NamedTuple):
    seconds: float
    requests: list

    def __str__(self):
        return f"{self.seconds * 1000:,.0f} ms, {pluralize(len(self.requests), 'request')}"


def median(samples):
    samples = list(samples)
    return sorted(samples, key=lambda sample: sample.seconds)[len(samples) // 2]


def matrix_jobs(size=63, steps=15, seed=0):
    """Make the jobs of a three-axis matrix, whose times vary from run to run."""
    rng, systems = random.Random(seed), ("ubuntu-24.04", "windows-2025", "macos-15")
    specs = []
    for n in range(size):
        lengths = {f"Run step {step}": rng.randint(20, 60) for step in range(steps)}
        name = f"test ({systems[n % 3]}, 3.{11 + n // 3 % 3}, suite-{n // 9})"
        specs.append(job(name, sum(lengths.values()), start=rng.randint(2, 40), steps=lengths))
    return specs


class Testbed(ExitStack):
    def __init__(self):
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.certificate = self.directory / "certificate.pem"
        # gh supports only HTTPS, so every client uses it.
        self.github = self.enter_context(FakeGitHub(self_signed(self.certificate)))
        self.github.latency, self.github.limit = ROUND_TRIP, 10**6
        self.slack = self.enter_context(FakeSlack(SCOPES))
        self.discord = self.enter_context(FakeDiscord())
        self.minimal_environment = {
            "PATH": os.environ["PATH"],
            "SSL_CERT_FILE": str(self.certificate),
        }
        self.environment = self.minimal_environment | base_environment(self.directory)
        # Every address is set to loopback. The guard would slow Laptime and not its peers.
        del self.environment["PYTHONPATH"]
        for fake in self.github, self.slack, self.discord:
            self.environment |= variables_for(fake)

    def serve(self, toml="", **variables):
        (self.directory / "settings.toml").write_text(toml)
        environment = self.environment | {"LAPTIME_CONFIG": "settings.toml"} | variables
        process = Process(
            self.directory / f"serve-{time.monotonic_ns()}.log",
            "serve",
            environment,
            self.directory,
        )
        self.callback(process.kill)
        return process.ready()

    def timed(self, command, environment):
        """Time a whole process."""
        before, began = len(self.github.log), time.monotonic()
        subprocess.run(
            command, env=environment, cwd=self.directory, check=True, stdout=subprocess.DEVNULL
        )
        return Sample(time.monotonic() - began, self.github.log[before:])

    def laptime(self, *words, **variables):
        program = Path(sys.executable).with_name("laptime")
        return self.timed([program, *words], self.environment | variables)

    def ask(self, text, expected):
        """Time a command in Slack, from its sending to its reply."""
        number = self.slack.send_command(text)
        reply, began = self.slack.reply_to(number), self.slack.sent_at[number]
        assert expected in reply.text, reply.text
        asked = [request for request in self.github.log if began < request.began < reply.at]
        return Sample(reply.at - began, asked)


def megabytes(process, key="VmRSS"):
    """Return the memory use of a node, including its chart process."""
    children = Path(f"/proc/{process.popen.pid}/task").glob("*/children")
    pids = [
        process.popen.pid,
        *(pid for child_list in children for pid in child_list.read_text().split()),
    ]
    sizes = (re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()) for pid in pids)
    return sum(int(size[1]) for size in sizes if size) * 1024 / 10**6

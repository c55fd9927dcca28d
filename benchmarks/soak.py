"""Notifications through kills, on one node and on several."""

import itertools
import random
import time
from collections import Counter

from benchmarks.testbed import Row
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.postgres import postgres_programs, running_postgres
from tests.server.tally import tally

_KILLS, _REPOS, _RUNS_A_ROUND = 100, 5, 5
_SECRET = "a secret for the hook"


class _Team:
    """Five repositories, each with two subscribed channels on each platform."""

    def __init__(self, testbed, name):
        self.testbed, self.runs = testbed, 0
        self.repos = [testbed.github.repo(f"{name}/service-{n}") for n in range(_REPOS)]
        numbers = itertools.count(
            1000 + len(testbed.slack.channels) + len(testbed.discord.channels)
        )
        self.targets = [
            (repo, chat, f"{prefix}{next(numbers)}")
            for repo in self.repos
            for chat, prefix in [(testbed.slack, "C"), (testbed.discord, "")] * 2
        ]
        for _, chat, channel in self.targets:
            if chat is testbed.slack:
                chat.channels[channel] = {"is_member": True}
            else:
                chat.channels.add(channel)
        testbed.slack.scopes.add("channels:history")

    def node(self, disk, **variables):
        table = '[[subscription]]\nchannel = "{}:{}"\nrepo = "{}"\non = "all"\n'
        toml = "".join(table.format(c.platform, name, r.name) for r, c, name in self.targets)
        own = {"LAPTIME_DATA_DIR": disk, "GITHUB_WEBHOOK_SECRET": _SECRET, **variables}
        return self.testbed.serve(toml, LAPTIME_POLL_SECONDS="2", **own)

    def finish_runs(self, nodes):
        self.runs += _RUNS_A_ROUND
        for repo, node in zip(self.repos, itertools.cycle(nodes)):
            *_, last = (repo.run(job("test", 1)) for _ in range(_RUNS_A_ROUND))
            node.post("/github/webhook", *self.testbed.github.webhook(last, _SECRET))

    def notified(self):
        return sum((tally(chat, channel) for _, chat, channel in self.targets), Counter())

    def undelivered(self):
        return self.runs * len(self.targets) - self.notified()["runs"]

    def catch_up(self, tolerance=0):
        eventually(lambda: self.undelivered() <= tolerance or time.sleep(0.3), 180)


def _kills(testbed, name, size, **variables):
    team, rng = _Team(testbed, name), random.Random(1)
    nodes = [team.node(f"{name}-{n}", **variables) for n in range(size)]
    for _ in range(_KILLS):
        team.finish_runs(nodes)
        time.sleep(rng.uniform(0, 2.5))
        victim = rng.randrange(size)
        nodes[victim].kill()
        nodes[victim] = team.node(f"{name}-{victim}", **variables)
        team.catch_up(tolerance=100)
    eventually(
        lambda: not (team.undelivered() and nodes[0].metric("queue_depth")) or time.sleep(1), 180
    )
    time.sleep(10)
    lost, doubled = team.undelivered(), team.notified()["repeats"]
    for node in nodes:
        node.kill()
    work = f"{team.runs * len(team.targets):,} notifications through {_KILLS} kills"
    return work, f"{lost} lost, {doubled} doubled", "none lost", lost == 0


def on_sqlite(testbed):
    testbed.github.latency = 0
    work, *verdict = _kills(testbed, "alone", 1)
    yield Row(f"{work}, on SQLite", *verdict)


def on_three_nodes(testbed):
    testbed.github.latency = 0
    with running_postgres(postgres_programs()) as postgres:
        work, *verdict = _kills(testbed, "three", 3, LAPTIME_DATABASE_URL=postgres.url)
    yield Row(f"{work}, on three nodes", *verdict)


def rates(testbed):
    measured = []
    for size in 1, 2, 3:
        with running_postgres(postgres_programs()) as postgres:
            team = _Team(testbed, f"nodes-{size}")
            nodes = [
                team.node(f"{size}-{n}", LAPTIME_DATABASE_URL=postgres.url) for n in range(size)
            ]
            time.sleep(3)
            began = time.monotonic()
            for _ in range(10):
                team.finish_runs(nodes)
                team.catch_up(tolerance=200)
            team.catch_up()
            measured.append(f"{team.notified()['runs'] / (time.monotonic() - began):.0f}")
            for node in nodes:
                node.kill()
    yield Row("Notifications a second on one, two and three nodes", ", ".join(measured))

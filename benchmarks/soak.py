"""Notifications through kills, on one node and on several."""

import itertools
import random
import time
from collections import Counter

from benchmarks.stage import Row
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.postgres import postgres_programs, running_postgres
from tests.server.tally import tally

_KILLS, _REPOS, _RUNS_A_ROUND = 100, 5, 5
_SECRET = "a secret for the hook"


class _Team:
    """Five repositories, each heard of in two channels of each chat."""

    def __init__(self, stage, name):
        self.stage, self.runs = stage, 0
        self.repos = [stage.github.repo(f"{name}/service-{n}") for n in range(_REPOS)]
        numbers = itertools.count(1000 + len(stage.slack.channels) + len(stage.discord.channels))
        self.places = [
            (repo, chat, f"{prefix}{next(numbers)}")
            for repo in self.repos
            for chat, prefix in [(stage.slack, "C"), (stage.discord, "")] * 2
        ]
        for _, chat, channel in self.places:
            if chat is stage.slack:
                chat.channels[channel] = {"is_member": True}
            else:
                chat.channels.add(channel)
        stage.slack.scopes.add("channels:history")

    def node(self, disk, **variables):
        table = '[[subscription]]\nchannel = "{}:{}"\nrepo = "{}"\non = "all"\n'
        toml = "".join(table.format(c.platform, name, r.name) for r, c, name in self.places)
        own = {"LAPTIME_DATA_DIR": disk, "GITHUB_WEBHOOK_SECRET": _SECRET, **variables}
        return self.stage.serve(toml, LAPTIME_POLL_SECONDS="2", **own)

    def finish_runs(self, nodes):
        self.runs += _RUNS_A_ROUND
        for repo, node in zip(self.repos, itertools.cycle(nodes)):
            *_, last = (repo.run(job("test", 1)) for _ in range(_RUNS_A_ROUND))
            node.post("/github/webhook", *self.stage.github.webhook(last, _SECRET))

    def told(self):
        return sum((tally(chat, channel) for _, chat, channel in self.places), Counter())

    def owed(self):
        return self.runs * len(self.places) - self.told()["runs"]

    def catch_up(self, slack=0):
        eventually(lambda: self.owed() <= slack or time.sleep(0.3), 180)


def _kills(stage, name, size, **variables):
    team, dice = _Team(stage, name), random.Random(1)
    nodes = [team.node(f"{name}-{n}", **variables) for n in range(size)]
    for _ in range(_KILLS):
        team.finish_runs(nodes)
        time.sleep(dice.uniform(0, 2.5))
        victim = dice.randrange(size)
        nodes[victim].kill()
        nodes[victim] = team.node(f"{name}-{victim}", **variables)
        team.catch_up(slack=100)
    eventually(lambda: not (team.owed() and nodes[0].metric("queue_depth")) or time.sleep(1), 180)
    time.sleep(10)
    lost, doubled = team.owed(), team.told()["repeats"]
    for node in nodes:
        node.kill()
    work = f"{team.runs * len(team.places):,} notifications through {_KILLS} kills"
    return work, f"{lost} lost, {doubled} doubled", "none lost", lost == 0


def on_sqlite(stage):
    stage.github.latency = 0
    work, *verdict = _kills(stage, "alone", 1)
    yield Row(f"{work}, on SQLite", *verdict)


def on_three_nodes(stage):
    stage.github.latency = 0
    with running_postgres(postgres_programs()) as postgres:
        work, *verdict = _kills(stage, "three", 3, LAPTIME_QUEUE_URL=postgres.url)
    yield Row(f"{work}, on three nodes", *verdict)


def rates(stage):
    measured = []
    for size in 1, 2, 3:
        with running_postgres(postgres_programs()) as postgres:
            team = _Team(stage, f"nodes-{size}")
            nodes = [team.node(f"{size}-{n}", LAPTIME_QUEUE_URL=postgres.url) for n in range(size)]
            time.sleep(3)
            began = time.monotonic()
            for _ in range(10):
                team.finish_runs(nodes)
                team.catch_up(slack=200)
            team.catch_up()
            measured.append(f"{team.told()['runs'] / (time.monotonic() - began):.0f}")
            for node in nodes:
                node.kill()
    yield Row("Notifications a second on one, two and three nodes", ", ".join(measured))

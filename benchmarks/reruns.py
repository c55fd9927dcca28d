"""Automatic re-runs: their effect in simulated repositories, and their count through kills."""

import asyncio
import random
import statistics
import time
from collections import Counter

from benchmarks.testbed import Row
from bot.model.durations import MINUTE
from bot.notify.reruns import RETRY_SECONDS
from tests.fakes.github import after, failure
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.postgres import postgres_programs, running_postgres
from tests.simulation.reruns import Experiment
from tests.simulation.scoring import DISGUISED_DEFINITION

_SIMULATED_REPOSITORIES = 20
_KILLS, _REPOS = 6, 3
_RULE = '[[retry]]\nrepos = ["acme/*"]\nworkflows = ["CI"]\nper_day = 1000\n'
_WORKFLOW = "on: push\njobs: {test: {steps: [{run: pytest}]}}"
_NETWORK = "fatal: unable to access 'x.git': Could not resolve host: github.com"


def simulated(testbed):
    manual, automatic = (
        asyncio.run(Experiment(automatic=automatic).run(_SIMULATED_REPOSITORIES))
        for automatic in (False, True)
    )
    causes, started = automatic.causes, automatic.causes.total()
    yield Row("Automatic re-runs that passed", f"{automatic.passed} of {started}")
    yield Row("Runner minutes that they cost", f"{automatic.runner_seconds / MINUTE:,.0f}")
    yield Row("Their true causes", ", ".join(f"{n} {cause}" for cause, n in causes.most_common()))
    label = "Re-runs of a real failure, with disguised bugs counted apart"
    yield Row(label, str(causes["real"]), "0", not causes["real"])
    yield Row(f"Re-runs of a disguised bug ({DISGUISED_DEFINITION})", str(causes["disguised"]))
    for label, attempts in ("all green runs", 1), ("green runs that were re-run", 2):
        before, with_rule = (
            statistics.mean(
                seconds / MINUTE
                for seconds, attempt in experiment.seconds_to_green
                if attempt >= attempts
            )
            for experiment in (manual, automatic)
        )
        yield Row(f"Mean minutes to green, {label}", f"{before:.1f} to {with_rule:.1f}")


def on_sqlite(testbed):
    yield _soak(testbed, "on SQLite", 1)


def on_three_nodes(testbed):
    with running_postgres(postgres_programs()) as postgres:
        yield _soak(testbed, "on three nodes", 3, LAPTIME_DATABASE_URL=postgres.url)


def _soak(testbed, where, size, **variables):
    """Kill a node while re-runs are being requested. Some requests and replies are lost too."""
    github, rng = testbed.github, random.Random(1)
    github.latency = 0
    repos = [github.repo(f"acme/service-{number}") for number in range(_REPOS)]
    for repo in repos:
        github.files.put(repo, {".github/workflows/ci.yml": _WORKFLOW})
    posts, lost = _lose_some_posts(github, rng)

    def serve(number):
        disk = {"LAPTIME_DATA_DIR": f"node-{number}", "LAPTIME_POLL_SECONDS": "1"}
        return testbed.serve(_RULE, **disk, **variables)

    nodes, eligible, others = [serve(number) for number in range(size)], [], []
    for turn in range(_KILLS):
        seen = len(posts)
        for repo in repos:
            new_eligible, new_others = github.call(_add_failures(github, repo, turn))
            eligible += new_eligible
            others += new_others
        eventually(lambda seen=seen: len(posts) > seen, 90)
        nodes[victim := rng.randrange(size)].kill()
        nodes[victim] = serve(victim)
        for run in eligible:
            if run.facts["status"] == "queued":
                github.call(_end_rerun(run))
    wanted = {run.id for run in eligible}
    give_up_at = time.monotonic() + 4 * RETRY_SECONDS
    eventually(lambda: wanted <= set(github.reruns.started) or time.monotonic() > give_up_at, 600)
    time.sleep(5)
    for node in nodes:
        node.kill()
    requests = Counter(github.reruns.requests)
    missed = len(wanted - set(github.reruns.started))
    doubled = sum(count > 1 for count in requests.values())
    wrong = len(requests.keys() - wanted)
    work = (
        f"{len(eligible)} eligible and {len(others)} other failed runs through {_KILLS} kills, "
        f"{lost['requests']} lost requests and {lost['replies']} lost replies, {where}"
    )
    measured = f"{missed} missed, {doubled} requested twice, {wrong} others re-run"
    return Row(work, measured, "exactly once", not (missed or doubled or wrong))


def _lose_some_posts(github, rng):
    """Delay every POST and lose some. Return the list of POSTs and the counts of losses."""
    posts, lost = [], Counter()

    def loses(kind, rate):
        lost[kind] += (is_lost := rng.random() < rate)
        return is_lost

    def interfere(request):
        if request.method != "POST":
            return None
        posts.append(request.path)
        is_first = posts.count(request.path) == 1
        return after(0.3, failure(502) if is_first and loses("requests", 0.15) else None)

    github.interfere, github.reruns.loses_reply = interfere, lambda: loses("replies", 0.3)
    return posts, lost


async def _add_failures(github, repo, turn):
    """Add two eligible runs, and a real failure, a fork's run and a superseded run."""

    def fail(name, log=_NETWORK, **options):
        run = repo.run(job("test", 1, "failure"), branch=f"{name}-{turn}", **options)
        github.logs.set(run, "test", log)
        return run

    others = [fail("real", pytest_output(f"test_{turn}")), fail("fork", fork=True), fail("old")]
    repo.run(job("test", 1), branch=f"old-{turn}")
    return [fail("first"), fail("second")], others


async def _end_rerun(run):
    # GitHub would accept a second request for a run that was cancelled, and that causes no pause.
    run.finish(job("test", 1, "cancelled" if run.number % 2 else "success"))

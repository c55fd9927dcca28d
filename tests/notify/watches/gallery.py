"""Each reply and each kind of notification, made from the recordings, to be looked at.

    PICTURES=DIRECTORY script/test tests/notify/watches/gallery.py

The recorded runs are replayed at recent times. The logs are real too, though of other jobs.
"""

import gzip
import json
import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from bot.chat.slack.blocks import rich_message
from bot.cli.demo import tour
from tests.fakes.github_artifacts import junit
from tests.fakes.github_deployments import waiting
from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_world import job
from tests.features.failures.cases.table import World
from tests.features.graph.test_workflow_files import serve_case
from tests.live_runs import DAY, HOUR, ago, queued
from tests.pictures import draw, received
from tests.real_data import serve_page, serve_recording

SETUP_FAILURE = job("build", 5, "failure", steps={"Set up job": 5})


def jobs_of(folder):
    """Return a recording's first attempt as jobs that can be run at any time."""
    rows = json.loads((folder / "jobs.json").read_bytes())["jobs"]
    rows = [row for row in rows if row["run_attempt"] == 1 and row["runner_name"]]
    zero = min(_epoch(row["created_at"]) for row in rows)
    return [
        job(
            row["name"],
            _span(row),
            row["conclusion"],
            _epoch(row["started_at"]) - zero,
            _epoch(row["created_at"]) - zero,
            labels=tuple(row["labels"]),
            steps={step["name"]: _span(step) for step in row["steps"]},
        )
        for row in rows
    ]


def _epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def _span(row):
    return (row["completed_at"] and _epoch(row["completed_at"]) - _epoch(row["started_at"])) or 0


@pytest.fixture
def nights(shared):
    return [jobs_of(folder) for folder in sorted((shared / "recorded" / "series-charts").iterdir())]


@pytest.fixture
def give_log(github, shared):
    def give(run, case):
        log = gzip.decompress((shared / "logs" / case / "failed.log.gz").read_bytes())
        for row in run.jobs:
            if row["conclusion"] == "failure":
                github.logs.bodies[row["id"]] = log
        return run

    return give


@pytest.fixture
def save_picture(chat):
    def picture(name, *messages):
        draw(Path(os.environ["PICTURES"]) / f"{type(chat).__name__[4:].lower()}-{name}", messages)

    return picture


@pytest.mark.parametrize(("name", "text"), [("failure", "why number:606"), ("advice", "advise")])
def test_readme(cli, monkeypatch, name, text):
    """Draw the demo's answers for the README. Copy the two PNG files to docs/."""

    async def draw_answer(dispatcher, request, caller, *, as_json):
        report = await dispatcher.report(request, msgspec.structs.replace(caller, paged=True))
        buttons = [action.label for action in report.actions]
        message = SimpleNamespace(raw=rich_message(report), buttons=buttons)
        draw(Path(os.environ["PICTURES"]) / name, [message])

    monkeypatch.setattr(tour, "answer", draw_answer)
    assert cli("demo", *text.split()).code == 0


def passing(jobs, factor=1):
    return [replace(j, conclusion="success", seconds=int(j.seconds * factor)) for j in jobs]


def one_fails(jobs):
    *others, last = passing(jobs)
    return [*others, replace(last, conclusion="failure")]


def test_replies(github, shared, chat, start, nights, give_log, save_picture):
    charts = github.repo("coco/charts")
    runs = charts.series(nights * 2, every=DAY * 2 // 3, title="Bump the runtime")
    runs[-3].rerun(*(j for j in passing(nights[-3]) if j.name in failed(nights[-3])))
    failing = give_log(
        charts.run(*one_fails(nights[-1]), title="Drop the old parser"), "pandas-mypy"
    )
    wheels = serve_page(github.repo("acme/wheels"), shared, "wheels")
    died = serve_recording(github, shared / "recorded" / "ttmetal-99-jobs-runner-died")
    mlir, _ = serve_case(github, shared, "ttmlir")
    mlir_jobs = passing(jobs_of(shared / "recorded" / "ttmlir-cancelled-with-check-runs"))
    mlir.repo.series([mlir_jobs] * 8, every=DAY, path=mlir.facts["path"])
    start()
    pages = {
        "red": [
            f"why {failing.link}",
            f"why {died.link}",
            f"run {failing.link}",
            f"job {failing.link} name:summary",
        ],
        "time": [f"{verb} {wheels.link}" for verb in ("run", "slowest", "matrix", "cost")],
        "lists": ["runs coco/charts", f"compare {runs[-1].link}", f"jobs {runs[-1].link}", "help"],
        "change": [
            f"timeline {mlir.link}",
            f"advise {mlir.repo.name}",
            f"whatif {mlir.link} name:build faster:30%",
            "queues coco/charts",
        ],
        "period": [f"{verb} coco/charts days:7" for verb in ("digest", "flaky", "cost")],
        "worked": ["trend coco/charts", "compare coco/charts since:#11"],
        "setup": [
            "subscribe coco/charts on:changes,commits",
            "schedule coco/charts every:month",
            "mute 2h",
            "subscriptions",
            "repo coco/charts",
            "unsubscribe all",
            "unschedule all",
        ],
    }
    for name, texts in pages.items():
        replies = [chat.command(text) for text in texts]
        assert not any("fault of its own" in message.text for message in replies)
        save_picture(name, *replies)


def test_tests(github, chat, start, run_checks, save_picture):
    world = World(github, None, "coco/shop")
    files = {
        "tests/payments/test_refunds.py": "@coco/payments",
        "tests/test_login.py": "@coco/identity",
    }
    owners = "\n".join(f"/{file} {owner}" for file, owner in files.items())
    github.files.put(world.repo, {"CODEOWNERS": owners, **dict.fromkeys(files, "")})
    quiet = {"Run the tests": "The results are in junit.xml."}

    def upload(run, export_seconds=30, result="passed", shards=(1, 2)):
        for shard, file in zip(shards, files, strict=False):
            tests = {
                f"test_rejects_a_bad_amount[case-{n}]": n / shard + run.id % 7 / 50
                for n in range(1, 6)
            }
            tests |= {"test_export": export_seconds} if shard == 1 else {}
            tests |= {"test_webhook_arrives_in_order": (4, result)}
            github.artifacts.add(run, f"junit-{shard}", junit(tests, file=file), f"test ({shard})")
        return run

    passes = dict.fromkeys(("test (1)", "test (2)"))
    for age in range(24, 0, -1):
        upload(world.run(passes, days_ago=2 + age // 2), 3 if age > 12 else 30)
    flaky = upload(world.run(passes | {"test (1)": quiet}, pr=6), 30, "timed out", [1])
    upload(world.rerun(flaky, {"test (1)": None}), shards=[1])
    laptime = start()
    history = [
        chat.command(f"tests coco/shop {options}")
        for options in ("", "name:test_export", "shards:2")
    ]
    save_picture("tests", *history, chat.command("flaky coco/shop"))
    chat.command("subscribe coco/shop owner:@coco/identity")
    run_checks(laptime)
    first_new = len(chat.posts)
    broken = upload(world.run(dict.fromkeys(passes, quiet)), result="crashed")
    run_checks(laptime)
    routed = [post.now for post in chat.posts[first_new:]]
    assert "test_login" in routed[0].text
    replies = [chat.command(f"{verb} {broken.link}") for verb in ("why", "tests")]
    save_picture("owners", *routed, *replies, chat.command("digest coco/shop days:7"))


def test_getting_to_green(github, chat, configure, start, nights, give_log, save_picture):
    api, web, jobs = github.repo("coco/api"), github.repo("coco/web"), nights[-1]
    api.series([[]] * 10, every=DAY, until=ago(9 * DAY), workflow="Nightly", event="schedule")
    github.files.put(
        api, {".github/workflows/nightly.yml": "on: {schedule: [{cron: '0 3 * * *'}]}"}
    )
    pushes = (passing(night) if n % 4 else one_fails(night) for n, night in enumerate(nights * 3))
    for run in api.series(pushes, every=DAY // 3, event="pull_request", branch="search")[:-4:8]:
        run.rerun(passing(jobs)[-1], at=_epoch(run.facts["updated_at"]) + HOUR)
    api.run(*passing(jobs), at=ago(5 * HOUR))
    for number, specs in (41, passing(jobs)), (42, one_fails(jobs)):
        branch = f"gh-readonly-queue/main/pr-{number}-{'f' * 40}"
        give_log(api.run(*specs, at=ago(4 * HOUR), event="merge_group", branch=branch), "pnpm-jest")
    give_log(api.run(*one_fails(jobs), at=ago(3 * HOUR), title="Drop the parser"), "pandas-mypy")
    waiting(web, "production", users=["carol"], at=ago(19 * HOUR))
    queued(web, 3, 3 * HOUR, workflow="Train")
    docs = github.repo("other/docs")
    docs.run(job("test"), at=ago(HOUR))
    configure('[[retry]]\nrepos = ["other/docs"]\nworkflows = ["CI"]')
    laptime = start()
    texts = "status coco/*", "status other/docs", "pulls coco/api", "digest coco/*"
    save_picture("status", *map(chat.command, texts))

    chat.command("subscribe other/docs")
    workflow = "on: push\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: pytest}]}}"
    github.files.put(docs, {".github/workflows/ci.yml": workflow})
    run = docs.run(job("test", 60, "failure"))
    github.logs.set(
        run, "test", "fatal: unable to access 'x.git': Could not resolve host: github.com"
    )
    laptime.catch_up()
    started = chat.posts[-1].now
    run.finish(job("test"))
    laptime.catch_up()
    assert github.reruns.started
    save_picture("rerun", started, chat.posts[-1].now)


def failed(jobs):
    return {spec.name for spec in jobs if spec.conclusion == "failure"}


def test_notifications(github, chat, start, nights, give_log, run_checks, save_picture):
    charts, jobs = github.repo("coco/charts"), nights[-1]
    others = [github.repo(f"coco/service{n}") for n in range(4)]
    charts.series(map(passing, nights), every=DAY, until=ago(HOUR))
    laptime = start()
    chat.command("subscribe coco/* on:changes,stuck branch:*")
    chat.command("subscribe coco/charts on:commits branch:live")
    run_checks(laptime)
    first_new = len(chat.posts)
    steps = (
        lambda: give_log(charts.run(*one_fails(jobs), title="Drop the old parser"), "pandas-mypy"),
        lambda: give_log(charts.run(*one_fails(jobs), branch="search"), "pandas-mypy"),
        lambda: give_log(charts.run(*one_fails(jobs)), "pnpm-jest"),
        lambda: charts.run(*passing(jobs), title="Mend the parser"),
        lambda: [repository.run(SETUP_FAILURE) for repository in others],
        lambda: queued(others[0], 3, 3 * HOUR, workflow="Train"),
    )
    for step in steps:
        step()
        run_checks(laptime)
    save_picture("notifications", *(post.now for post in chat.posts[first_new:]))

    first_new = len(chat.posts)
    in_progress = [replace(spec, status="in_progress") for spec in jobs[-6:]]
    run = charts.run(
        *in_progress, at=ago(300), branch="live", status="in_progress", title="Add search"
    )
    charts.run(job("lint"), workflow="Lint", branch="live", sha=run.facts["head_sha"])
    shown = [chat.command(f"run {run.link}"), chat.command(f"watch {run.link}")]
    run_checks(laptime)
    shown += [post.now for post in chat.posts[first_new:]]
    end_job(run, in_progress[0].name, "failure")
    give_log(run, "terraform-go-test")
    run_checks(laptime)
    end_run(run)
    run_checks(laptime)
    chat.command("mute 2h")
    chat.command("mute off")
    run_checks(laptime)
    assert len(received(chat)) > len(steps)
    save_picture("live", *shown, *(post.now for post in chat.posts[first_new:]))

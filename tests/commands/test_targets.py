"""Test how a command's target resolves to a run or a job."""

import subprocess
import time

import pytest

from bot.model.errors import LaptimeError
from tests.fakes.github_world import job
from tests.harness import IN_SLACK


@pytest.fixture
def runs(repo):
    tests = repo.series([[job("test", 900)]] * 3, workflow="Tests")
    return {
        "tests": tests[-1],
        "first": tests[0],
        "docs": repo.run(job("docs", 100), workflow="Docs", sha=tests[-1].facts["head_sha"]),
        "fix": repo.run(workflow="Tests", branch="fix", event="pull_request"),
        "fork": repo.run(workflow="Tests", fork=True, event="pull_request"),
        "cancelled": repo.run(workflow="Tests", conclusion="cancelled"),
        "labeller": repo.run(job("label", 3), workflow="Labeller"),
    }


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("acme/widgets", "tests"),
        ("https://github.com/acme/widgets/actions/workflows/docs.yml", "docs"),
        ("acme/widgets workflow:DOCS", "docs"),
        ("acme/widgets workflow:labeller.yml", "labeller"),
        ("acme/widgets branch:fix", "fix"),
        ("acme/widgets event:pull_request", "fork"),
        ("acme/widgets number:1", "first"),
        ("acme/widgets #1", "first"),
    ],
)
def test_a_run_is_found_from_each_form_of_target(runs, laptime, text, meant):
    assert laptime.data(f"run {text}")["run"]["id"] == runs[meant].id


def test_the_main_workflow_is_named_and_the_others_offered(runs, slack, laptime):
    reply = slack.command("acme/widgets")

    assert "Tests is the workflow that takes the most time" in reply.text
    assert "Docs #1 passed" in slack.click(reply, "Docs").text


def test_a_channel_can_set_its_default_workflow(runs, laptime):
    laptime.ask("repo acme/widgets workflow:docs", IN_SLACK)

    assert laptime.ask("run", IN_SLACK).data["run"]["id"] == runs["docs"].id


def test_a_pull_request_or_commit_lists_each_workflow_with_a_button(repo, runs, slack, laptime):
    repo.pulls[5] = sha = runs["tests"].facts["head_sha"]
    page = "https://github.com/acme/widgets"

    for text in f"{page}/pull/5", "acme/widgets pr:5", f"{page}/commit/{sha[:7]}":
        reply = slack.command(text)
        assert "2 workflows, none failed" in reply.text
        assert list(reply.buttons) == ["Tests #3", "Docs #1", "Share"]


def test_in_a_terminal_the_default_target_is_the_checkouts_origin(runs, cli):
    assert cli("run").code == 2
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(
        ["git", "remote", "add", "origin", "git@github.com:acme/widgets.git"], check=True
    )

    assert cli("run", "--json").json["run"]["id"] == runs["tests"].id


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("run acme/widgets workflow:tets", "Did you mean Tests?"),
        ("run acme/widgets branch:nope", "has no runs with branch:“nope”"),
        ("run acme/widgets number:99", "has no run #99"),
        ("run acme/widgets 162", "write number:162"),
        ("run acme/widgets pr:9", "has no pull request #9"),
        ("run acme/nope", "GitHub has no repository acme/nope"),
        ("job acme/widgets name:lint", "has no job like “lint”"),
    ],
)
def test_what_cannot_be_found_is_named(runs, laptime, text, complaint):
    with pytest.raises(LaptimeError) as error:
        laptime.ask(text)

    assert complaint in str(error.value)


def test_a_job_is_found_by_part_of_its_name_or_by_its_link(repo, laptime):
    jobs = [
        job("test (linux, 3.12)", 100, steps={"Install": 30, "Test": 70}),
        job("test (windows, 3.12)"),
    ]
    run = repo.series([jobs] * 7)[-1]

    by_link = laptime.data(f"job {run.link}/job/{run.jobs[0]['id']}")

    assert laptime.data(f"job {run.link} name:LINUX") == by_link
    assert (by_link["job"]["verdict"], len(by_link["steps"]), len(by_link["history"])) == (
        "usual",
        2,
        6,
    )
    with pytest.raises(LaptimeError, match="fits 2 jobs"):
        laptime.ask(f"job {run.link} name:3.12")


def test_runs_lists_results_and_elapsed_times_newest_first(runs, laptime):
    listed = laptime.data("runs acme/widgets workflow:tests branch:main event:push runs:2")["runs"]

    assert [(run["conclusion"], run["elapsed_seconds"]) for run in listed] == [
        ("cancelled", 60),
        ("success", 900),
    ]


def test_slowest_gives_steps_and_waits(repo, laptime):
    run = repo.run(
        job("a", 100, start=45, steps={"Install": 30, "Test": 70}), job("b"), job("c", 5)
    )

    text = laptime.text(f"slowest {run.link} top:2")

    assert "1m 40s  a · waited 45s · log\n1m 10s Test\n30s Install\n1m 0s  b" in text
    assert "5s  c" not in text


def test_neither_an_early_failure_nor_a_busy_cron_makes_another_workflow_the_main_one(
    repo, laptime
):
    repo.series([[job("test", 1800)]] * 10, until=int(time.time()) - 200_000)
    red = repo.run(job("test", 12, "failure"), at=int(time.time()) - 199_000)
    repo.series([[job("label", 25)]] * 10, workflow="Labeller", until=int(time.time()) - 150_000)
    repo.series([[job("ping", 5)]] * 150, workflow="Cron", every=900)

    assert laptime.data("run acme/widgets")["run"]["id"] == red.id


def test_every_part_of_a_link_is_used(repo, runs, laptime):
    page, docs = "https://github.com/acme/widgets", runs["docs"]
    repo.pulls[7], old = docs.facts["head_sha"], runs["first"].facts["head_sha"]

    def listed(text):
        return [run["id"] for run in laptime.data(text)["runs"]]

    for link in f"{page}/tree/fix", f"{page}/actions/workflows/tests.yml?query=branch%3Afix":
        assert laptime.data(f"run {link}")["run"]["id"] == runs["fix"].id
    assert listed(f"runs {page}/actions?query=event%3Aschedule") == []
    assert listed(f"trend {docs.link}") == [docs.id]
    assert listed(f"run {page}/pull/7/commits/{old}") == [runs["first"].id]
    assert listed(f"runs {page}/pull/7") == [runs["tests"].id, docs.id]
    with pytest.raises(LaptimeError, match="names two runs"):
        laptime.ask(f"run {docs.link} number:2")


@pytest.mark.parametrize("words", ["#3 #1", "base:#1"])
def test_a_base_can_be_a_runs_number(runs, laptime, words):
    found = laptime.data(f"compare acme/widgets {words}")

    assert (found["run"]["id"], found["base"]["id"]) == (runs["tests"].id, runs["first"].id)


def test_a_trend_over_several_branches_says_so_and_links_no_commits(repo, laptime):
    for n, seconds in enumerate([600] * 10 + [900] * 10):
        repo.run(job("test", seconds), at=1_790_000_000 + n, branch=f"b{n}", event="pull_request")

    report = laptime.ask("trend acme/widgets")

    assert report.subtitle.endswith("20 branches")
    assert [shift["compare_url"] for shift in report.data["shifts"]] == [None]

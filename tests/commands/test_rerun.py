"""The `rerun` command, and its button on a pull request, a watch and an incident."""

import pytest

from bot.cli.settings_file import load_settings
from bot.model.errors import LaptimeError, Refused
from bot.notify.watches.checks import check_repo
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

FAIL = job("test", conclusion="failure")
BUTTON = "Re-run failed jobs"


@pytest.fixture
def laptime(slack, environment, start):
    environment(LAPTIME_RERUN_USERS=f"slack:{slack.user}", LAPTIME_ALLOW="acme/*")
    return start()


@pytest.fixture
def pull_runs(repo):
    repo.pulls[7] = sha = "a" * 40
    options = {"sha": sha, "event": "pull_request", "branch": "fix"}
    repo.run(job("lint"), workflow="Lint", **options)
    return [repo.run(FAIL, workflow=name, **options) for name in ("CI", "Docs")]


def confirm(slack, message):
    return slack.click(slack.click(message, BUTTON), "Yes, re-run")


def test_a_terminal_reruns_at_once_also_if_the_reply_is_lost(github, repo, laptime):
    run = repo.run(FAIL, job("e2e", conclusion="cancelled"), job("lint"))
    github.reruns.loses_reply = lambda: True

    (started,) = laptime.data(f"rerun {run.link}")["rerun"]

    assert (started["run_id"], sorted(started["jobs"])) == (run.id, ["e2e", "test"])
    with pytest.raises(LaptimeError, match="still running"):
        laptime.ask(f"rerun {run.link}")
    with pytest.raises(LaptimeError, match="no failed job"):
        laptime.ask(f"rerun {repo.run().link}")
    assert github.reruns.requests == [run.id]


def test_chat_needs_rerun_users(repo, start):
    with pytest.raises(Refused, match="rerun_users"):
        start().ask(f"rerun {repo.run(FAIL).link}", IN_SLACK)


def test_chat_asks_first_and_then_reruns_only_the_attempts_that_it_named(
    github, slack, laptime, pull_runs
):
    question = slack.command("rerun acme/widgets pr:7")
    assert "2 failed jobs of 2 runs?" in question.text
    assert github.reruns.requests == []
    pull_runs[1].rerun(FAIL)

    done = slack.click(question, "Yes, re-run")

    assert github.reruns.requests == [pull_runs[0].id]
    assert "Docs #1 has been run again" in done.text


@pytest.mark.parametrize("command", ["run", "why"])
def test_a_pull_requests_answer_has_the_button(command, github, slack, laptime, pull_runs):
    confirm(slack, slack.command(f"{command} acme/widgets pr:7"))

    assert sorted(github.reruns.started) == [run.id for run in pull_runs]


def test_an_incident_reruns_everything_that_it_failed(github, slack, laptime):
    repos = [github.repo(f"acme/service-{number}") for number in range(3)]
    laptime.ask("subscribe acme/* on:failures", IN_SLACK)
    runs = [repo.run(FAIL) for repo in repos]
    for run in runs:
        github.logs.set(run, "test", "fatal: unable to access 'x': Could not resolve host: x.com")
    laptime.catch_up()
    (incident,) = (post.now for post in slack.posts if "incident" in post.now.text)

    confirm(slack, incident)

    assert sorted(github.reruns.started) == [run.id for run in runs]


def test_a_watch_on_a_private_repository_has_the_button(github, slack, start, configure):
    configure(
        f'rerun_users = ["slack:{slack.user}"]\n'
        '[[access]]\nrepos = ["acme/*"]\nchannels = ["slack:C1"]'
    )
    laptime, repo = start(), github.repo("acme/secret", "private")
    run = repo.run(job("test", status="in_progress"), status="in_progress")
    slack.command(f"watch {run.link}")
    run.finish(FAIL)
    laptime.call(check_repo(laptime.app, repo.id))
    laptime.deliver(ignore_delays=True)

    confirm(slack, slack.posts[-1])

    assert github.reruns.started == [run.id]


def test_doctor_checks_the_permission_without_starting_a_run(github, repo, slack, configure, cli):
    configure('[[retry]]\nrepos = ["acme/widgets"]\nworkflows = ["CI"]')
    repo.run(FAIL)
    assert cli("doctor")[0] == 0
    github.reruns.may_write = False

    code, out, _ = cli("doctor")

    assert (code, "Actions: write" in out, github.reruns.requests) == (1, True, [])


@pytest.mark.parametrize("workflows", ["", "workflows = []", 'workflows = ["!Deploy"]'])
def test_a_retry_table_has_to_name_a_workflow(workflows, configure):
    configure(f'[[retry]]\nrepos = ["acme/*"]\n{workflows}')

    with pytest.raises(LaptimeError, match="workflows"):
        load_settings()

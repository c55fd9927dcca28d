"""Test GitHub responses in which data is missing or unreadable."""

import pytest

from bot.model.errors import NotFound
from tests.fakes.github_world import job

UNREADABLE = {"run_number": None}


@pytest.mark.parametrize("command", ["run", "why", "watch"])
@pytest.mark.parametrize("empty", [False, True], ids=["422", "409"])
def test_an_unknown_commit_is_named(repo, cli, command, empty):
    if not empty:
        repo.run(sha="f" * 40)

    ran = cli(command, "https://github.com/acme/widgets/commit/abc1234")

    assert ran.code != 0
    assert ran.err == "laptime: acme/widgets has no commit abc1234.\n"


@pytest.mark.parametrize("by_link", [True, False])
def test_a_new_run_with_no_list_of_jobs_has_no_jobs_yet(repo, laptime, by_link):
    run = repo.run(empty=True, status="queued", event="workflow_dispatch")
    run.lists_jobs = False
    target = run.link if by_link else "acme/widgets"

    assert laptime.data(f"run {target}")["run"]["status"] == "queued"

    run.finish(job("build")).lists_jobs = True
    assert laptime.data(f"jobs {target}")["total_seconds"] == 60


def test_a_finished_run_with_no_list_of_jobs_is_not_shown_as_empty(repo, laptime):
    run = repo.run()
    run.lists_jobs = False

    with pytest.raises(NotFound):
        laptime.ask(f"jobs {run.link}")


@pytest.mark.parametrize("command", ["runs", "run", "why", "digest"])
def test_a_list_with_no_readable_run_is_an_error(repo, cli, command):
    repo.run(**UNREADABLE)

    ran = cli(command, "acme/widgets")

    assert ran.code == 1
    assert "could not read any of the runs listed for acme/widgets" in ran.err


def test_a_long_list_with_no_readable_run_is_not_read_to_its_end(github, repo, cli):
    repo.series([[job("build")]] * 201, **UNREADABLE)

    assert cli("runs", "acme/widgets").code == 1
    assert sum("/actions/runs" in asked.path for asked in github.log) == 2


@pytest.mark.parametrize("command", ["runs acme/widgets", "runs acme/widgets branch:main"])
def test_runs_that_cannot_be_read_are_counted_in_a_note(repo, laptime, command):
    repo.run()
    repo.run(**UNREADABLE)
    repo.run(**UNREADABLE)

    # The second answer comes from a 304.
    for _ in range(2):
        assert "Left out: 2 runs of acme/widgets" in laptime.text(command)

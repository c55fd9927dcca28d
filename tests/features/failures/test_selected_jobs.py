"""Test that a reply about selected jobs still describes the whole run correctly."""

import pytest

from tests.fakes.github import failure
from tests.fakes.github_world import job

SHA = "a" * 40
COMMIT = f"https://github.com/acme/widgets/commit/{SHA}"


@pytest.mark.parametrize("command", ["job", "why"])
@pytest.mark.parametrize("target", ["{link} name:a", "{link}/job/{job_id}"])
def test_a_job_that_passed_in_a_failed_run_does_not_blame_the_file(repo, laptime, command, target):
    run = repo.run(job("a"), job("b", conclusion="failure"))

    text = laptime.text(f"{command} {target.format(link=run.link, job_id=run.jobs[0]['id'])}")

    assert "a passed" in text or "a has not failed" in text
    assert "workflow file" not in text


def test_a_run_whose_jobs_could_not_be_fetched_does_not_blame_the_file(github, repo, laptime):
    repo.run(job("b", conclusion="failure"), sha=SHA)
    github.interfere = lambda request: failure(404) if request.path.endswith("/jobs") else None

    text = laptime.text(f"why {COMMIT}")

    assert "1 of 1 workflow failed" in text
    assert "workflow file" not in text


def test_a_name_does_not_change_how_many_workflows_of_a_commit_failed(repo, laptime):
    repo.run(job("lint", conclusion="failure"), workflow="Lint", sha=SHA)
    repo.run(job("test", conclusion="failure"), workflow="Test", sha=SHA)
    repo.run(job("docs"), workflow="Docs", sha=SHA)

    report = laptime.ask(f"why {COMMIT} name:lint")

    assert "2 of 3 workflows failed" in report.title
    assert [found["name"] for found in report.data["failures"]] == ["lint"]


@pytest.mark.parametrize("command", ["why {link}", "job {link}", f"why {COMMIT}"])
def test_a_job_that_timed_out_beside_a_failure_can_be_chosen(github, repo, laptime, command):
    run = repo.run(job("slow", 420, "cancelled"), job("b", conclusion="failure"), sha=SHA)
    github.notes[run.jobs[0]["id"]] = [
        "The job running on runner big-1 has exceeded the maximum execution time of 7 minutes."
    ]

    failures = laptime.data(f"{command.format(link=run.link)} name:slow")["failures"]

    assert [(found["name"], found["timed_out"]) for found in failures] == [("slow", True)]

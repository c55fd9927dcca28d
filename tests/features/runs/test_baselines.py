"""Test that a run is compared only with runs that do the same kind of work."""

import pytest

from tests.fakes.github_world import job
from tests.live_runs import HOUR, ago


@pytest.mark.parametrize(
    "event", ["issue_comment", "label", "workflow_run", "pull_request_target", "a_future_event"]
)
def test_a_run_that_only_names_the_default_branch_is_not_a_baseline(repo, laptime, event):
    repo.run(job("test", 600), at=ago(9 * HOUR))
    repo.run(job("test", 5), at=ago(8 * HOUR), event=event)
    run = repo.run(job("test", 610), at=ago(HOUR), branch="fix", event="pull_request")

    for command in "run", "compare":
        text = laptime.text(f"{command} {run.link}")
        assert "#1" in text
        assert "#2" not in text


@pytest.mark.parametrize("branch", ["fix", "main", "another"])
@pytest.mark.parametrize(
    ("earlier", "event", "verdict"),
    [
        ("pull_request_review", "pull_request", "unknown"),
        ("push", "issue_comment", "unknown"),
        ("push", "pull_request", "slower"),
        ("issue_comment", "issue_comment", "slower"),
    ],
)
def test_the_usual_range_comes_from_comparable_runs(repo, laptime, branch, earlier, event, verdict):
    for hours in range(9, 3, -1):
        repo.run(job("test", 5), at=ago(hours * HOUR), branch=branch, event=earlier)
    run = repo.run(job("test", 610), at=ago(HOUR), branch="fix", event=event)

    assert laptime.data(f"job {run.link} name:test")["job"]["verdict"] == verdict


@pytest.mark.parametrize("event", ["schedule", "workflow_dispatch"])
@pytest.mark.parametrize(("has_push", "verdict"), [(True, "unknown"), (False, "slower")])
def test_scheduled_and_manual_runs_are_a_baseline_only_if_there_is_no_push(
    repo, laptime, event, has_push, verdict
):
    if has_push:
        repo.run(job("test", 600), at=ago(9 * HOUR))
    for hours in range(8, 3, -1):
        repo.run(job("test", 5), at=ago(hours * HOUR), event=event)
    run = repo.run(job("test", 610), at=ago(HOUR), branch="fix", event="pull_request")

    assert laptime.data(f"run {run.link}")["change_seconds"] == (10 if has_push else 605)
    assert laptime.data(f"job {run.link} name:test")["job"]["verdict"] == verdict

"""Test the logs and changed files that `advise` reads from the fake GitHub."""

import pytest

from tests.fakes.github import failure
from tests.fakes.github_world import job

WORKFLOW = """\
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
      - run: go mod download
      - run: go test ./...
"""
NO_LOCK_FILE = "##[warning]Restore cache failed: Dependencies file is not found in /home/runner"


@pytest.fixture
def runs(github, repo):
    github.files.put(repo, {".github/workflows/ci.yml": WORKFLOW})
    steps = {"Run go mod download": 70, "Run go test ./...": 200}
    passes = [[job("test", 270, steps=steps)]] * 10
    runs = repo.series(passes, every=20_000, event="pull_request", branch="fix")
    for run in runs:
        github.logs.set(run, "test", NO_LOCK_FILE)
    return runs


def evidence_by_kind(laptime):
    return {
        item["kind"]: item["evidence"] for item in laptime.data("advise acme/widgets")["advice"]
    }


def test_a_few_logs_are_read_once(runs, github, laptime):
    first, second = evidence_by_kind(laptime), evidence_by_kind(laptime)

    assert first == second
    assert first["cache_miss"]["reason"] == "missing_lock_file"
    assert len(github.logs.downloads) == 6


def test_an_expired_log_leaves_the_others_usable(runs, github, laptime):
    github.logs.expired.add(runs[-1].jobs[0]["id"])

    assert evidence_by_kind(laptime)["cache_miss"]["misses"] == 5


def test_a_log_that_fails_is_tried_again_by_the_next_command(runs, github, laptime):
    path = f"/jobs/{runs[-6].jobs[0]['id']}/logs"
    github.interfere = lambda request: failure(502) if request.path.endswith(path) else None
    assert evidence_by_kind(laptime)["cache_miss"]["misses"] == 5

    github.interfere = lambda request: None

    assert evidence_by_kind(laptime)["cache_miss"]["misses"] == 6


def test_a_pull_request_that_changes_only_documents_is_found(runs, repo, laptime):
    repo.changed_files[runs[-1].facts["head_sha"]] = ["README.md", "docs/usage.rst"]

    evidence = evidence_by_kind(laptime)["path_filter"]

    assert (evidence["skippable_runs"], evidence["source"]) == (10, "changed files")


def test_no_log_is_read_when_reading_logs_is_turned_off(runs, github, environment, start):
    environment(LAPTIME_READ_LOGS="false")

    assert "cache_miss" not in evidence_by_kind(start())
    assert not github.logs.downloads


def test_half_of_the_quota_is_left_to_other_work(runs, github, laptime):
    github.used.update(dict.fromkeys(github.tokens, github.limit * 6 // 10))

    assert "cache_miss" not in evidence_by_kind(laptime)
    assert not github.logs.downloads

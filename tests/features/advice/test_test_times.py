"""With test reports, advice about shards stops at the longest test file."""

import pytest

from tests.fakes.github_artifacts import junit
from tests.fakes.github_world import job

WORKFLOW = """on: push
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    {strategy}
    steps:
      - name: Run pytest
        run: pytest
"""


@pytest.fixture
def advice_with(github, laptime):
    def advise(kind, seconds_by_job, file_seconds, strategy=""):
        repo = github.repo("acme/shop")
        github.files.put(repo, {".github/workflows/ci.yml": WORKFLOW.format(strategy=strategy)})
        jobs = [
            job(name, seconds, steps={"Run pytest": seconds, "Upload test results": 0})
            for name, seconds in seconds_by_job.items()
        ]
        for run in repo.series([jobs] * 6, every=7200):
            reports = {
                f"{n}.xml": junit({"test_a": seconds}, file=f"tests/test_{n}.py")
                for n, seconds in enumerate(file_seconds)
            }
            github.artifacts.add(run, "junit", reports, job=jobs[0].name)
        advice = laptime.data("advise acme/shop")["advice"]
        return next(item for item in advice if item["kind"] == kind)

    return advise


@pytest.mark.parametrize(
    ("file_seconds", "parts", "saved"),
    [([100] * 12, 4, 900), ([800, 200, 200], 2, 400), ([1600, 400, 400], 2, 400)],
    ids=["small files", "one long file", "tests that ran in parallel"],
)
def test_a_split_cannot_go_below_the_longest_file(advice_with, file_seconds, parts, saved):
    advice = advice_with("split", {"test": 1200}, file_seconds)

    assert (advice["evidence"]["parts"], advice["elapsed_saved_seconds"]) == (parts, saved)
    assert (advice["evidence"]["longest_file"], advice["saved_seconds"]) == ("tests/test_0.py", 0)


@pytest.mark.parametrize(("file_seconds", "saved"), [([400] * 3, 500), ([1000, 200], 200)])
def test_rebalancing_cannot_go_below_the_longest_file(advice_with, file_seconds, saved):
    shards = {"test (1)": 1200, "test (2)": 200}

    advice = advice_with("rebalance", shards, file_seconds, "strategy: {matrix: {shard: [1, 2]}}")

    assert advice["elapsed_saved_seconds"] == saved
    assert advice["evidence"]["longest_file_seconds"] == file_seconds[0]

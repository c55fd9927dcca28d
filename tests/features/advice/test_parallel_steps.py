"""Test the commands on a job whose installs run side by side."""

import pytest

from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job

FILE = """\
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - parallel: [{run: npm ci}, {run: pip install .}]
      - run: npx jest
"""
STEPS = {
    "Run npm ci": (0, 300),
    "Run pip install .": (0, 200),
    "Parallel group": (0, 300),
    "Run npx jest": (300, 1500),
}


@pytest.fixture
def run(github, repo, clock):
    github.files.put(repo, {".github/workflows/ci.yml": FILE})
    for began in range(int(clock()) - 50_000, int(clock()), 10_000):
        steps = [
            {"number": number, "name": name, "status": "completed", "conclusion": "success"}
            | {"started_at": iso(began + start), "completed_at": iso(began + end)}
            for number, (name, (start, end)) in enumerate(STEPS.items(), start=1)
        ]
        latest = repo.run(job("test", 1500, raw={"steps": steps}), at=began)
    return latest


def test_a_group_is_never_listed_as_a_step(run, laptime):
    for command in f"slowest {run.link}", "job acme/widgets test", "advise acme/widgets":
        text = laptime.text(command)

        assert "Run pip install ." in text
        assert "Parallel group" not in text


def test_steps_that_overlap_count_once(run, laptime):
    assert "Critical path, 25m" in laptime.text(f"timeline {run.link}")
    assert "repeat 5m 0s of set-up" in laptime.text(f"whatif {run.link} test split:2")


def test_a_cache_saves_only_the_time_in_which_no_other_step_runs(run, laptime):
    advice = laptime.data("advise acme/widgets")["advice"]

    (cache,) = (item for item in advice if item["kind"] == "cache")
    assert (cache["elapsed_saved_seconds"], cache["saved_seconds"]) == (100, 5 * 100)

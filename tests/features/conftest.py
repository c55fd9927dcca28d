"""Provide a small CI workflow that several features' tests share."""

import time

import pytest

from tests.fakes.github_world import job

CI = """
    name: CI
    on:
      push:
        branches: [main]
    jobs:
      build:
        runs-on: ubuntu-latest
        outputs:
          version: ${{ steps.make.outputs.version }}
        steps:
          - id: make
            run: make
      docs:
        runs-on: ubuntu-latest
        steps:
          - run: make docs
      test:
        needs: build
        runs-on: ubuntu-latest
        strategy:
          matrix:
            shard: [1, 2]
        steps:
          - run: pytest ${{ needs.build.outputs.version }}
"""


@pytest.fixture
def ci(github, repo):
    """Serve a workflow whose `docs` ends just before `test` starts, and return a run factory."""
    github.files.put(repo, {".github/workflows/ci.yml": CI})

    def run(slowest=1200, **more):
        def test(shard, seconds):
            steps = {"Install": 120, "Run pytest": seconds - 120}
            return job(f"test ({shard})", seconds, created=302, start=310, steps=steps)

        jobs = job("build", 300), job("docs", 301), test(1, slowest), test(2, 480)
        return repo.run(*jobs, **{"at": int(time.time()) - 7200} | more)

    return run

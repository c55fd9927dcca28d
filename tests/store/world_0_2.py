"""What GitHub held while release 0.2 wrote the data in `released/0.2/`.

The stored rows name these repositories and runs by id, so keep the order in which they are made.
"""

from tests.fakes.github_events import end_job, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job, noisy

RECORDED_AT = 1_798_545_600
SETUP_FAILURE = job("build", 5, "failure", steps={"Set up job": 5})
NIGHTLY = "on: push\njobs:\n  build: {runs-on: ubuntu-latest}\n  lint: {runs-on: ubuntu-latest}\n"


class World:
    def __init__(self, github):
        self.github = github
        self.widgets = github.repo("acme/widgets")
        self.gears = github.repo("acme/gears")
        self.engine = github.repo("acme/engine")
        self.services = [github.repo(f"cloud/service{number}") for number in range(2)]
        github.repo("acme/gone")

    def add_runs(self):
        now = RECORDED_AT
        del self.github.repos["acme/gone"]
        jobs = job("build", 600, steps={"Install": 100, "Test": 500}), job("lint", 60, "failure")
        self.rerun = self.widgets.run(*jobs, at=now - 9000, workflow="Nightly", title="Größe")
        self.rerun.rerun(job("lint", 120), at=now - 8000)
        self.github.files.put(self.widgets, {".github/workflows/nightly.yml": NIGHTLY})
        self.live = running(self.widgets, "test", "e2e", at=now - 200, title="Drop the old parser")
        self.gears.run(job("build", conclusion="failure"), at=now - 500)
        train = job("train", status="queued", labels=("self-hosted", "gpu"))
        self.stuck = self.gears.run(train, at=now - 7200, status="queued", workflow="Train")
        slowing = ([job("test", seconds)] for seconds in noisy((600, 23), (900, 9)))
        self.engine.series(slowing, every=1000, until=now)
        for service in self.services:
            service.run(SETUP_FAILURE, at=now - 100)

    def fail_a_job_of_the_live_run(self):
        end_job(self.live, "test", "failure")
        self.github.logs.set(self.live, "test", pytest_output("test_refresh"))

    def add_late_runs(self):
        lint = job("lint", 5, "failure")
        self.pending = self.gears.run(lint, at=RECORDED_AT - 30, workflow="Lint")
        self.in_inbox = self.gears.run(lint, at=RECORDED_AT - 20, workflow="Docs")

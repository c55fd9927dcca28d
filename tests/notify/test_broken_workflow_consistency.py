"""On any history, `run`, the digest and the notifications agree on what is broken."""

import random
import re
import time

import pytest

from tests.fakes.github_world import job
from tests.harness import IN_SLACK

WORKFLOWS = ("CI", "Docs")
OWN_EVENTS = ("push", "schedule")
ORIGINS = (
    *[{"event": event} for event in OWN_EVENTS] * 3,
    {"event": "pull_request", "fork": True},
    {"event": "issue_comment"},
    {"event": "push", "branch": "v1.0.0"},
    {"event": "push", "branch": "fix"},
)
ENDINGS = ("success",) * 3 + ("failure",) * 3 + ("cancelled", "timeout", "startup_failure")


class RandomHistory:
    """Generates a random history and independently records each run's last result."""

    def __init__(self, github, repo, seed):
        self.github, self.repo, self.rng = github, repo, random.Random(seed)
        self.in_progress, self.failing = [], {}

    def step(self):
        roll, ended = self.rng.random(), [run for run in self.repo.runs if run.jobs]
        if self.in_progress and roll < 0.45:
            self.end(self.in_progress.pop(self.rng.randrange(len(self.in_progress))))
        elif ended and roll < 0.6:
            run = self.rng.choice(ended[-4:])
            self.end(run, run.rerun)
        else:
            origin, workflow = self.rng.choice(ORIGINS), self.rng.choice(WORKFLOWS)
            run = self.repo.run(empty=True, workflow=workflow, status="in_progress", **origin)
            run.attempts[0]["created_at"] = run.attempts[0]["run_started_at"]
            self.in_progress.append(run)

    def end(self, run, how=None):
        ending = self.rng.choice(ENDINGS[:-1] if how else ENDINGS)
        conclusion = "cancelled" if ending == "timeout" else ending
        # A row with the times of an earlier attempt's would be a copy of it.
        jobs = [job("check", len(run.jobs), result) for result in ("success", conclusion)]
        if ending == "startup_failure":
            jobs = []
        (how or run.finish)(*jobs, conclusion=conclusion, at=int(time.time()))
        if conclusion == "cancelled":
            note = (
                "exceeded the maximum execution time" if ending == "timeout" else "was canceled by"
            )
            self.github.notes[run.jobs[-1]["id"]] = [note]
        if ending != "cancelled":
            self.failing[run] = ending != "success"

    def broken(self):
        latest = {}
        for run in sorted(self.failing, key=lambda run: run.number):
            if run.facts["head_branch"] == "main" and run.facts["event"] in OWN_EVENTS:
                latest[run.facts["name"], run.facts["event"]] = self.failing[run]
        return {series for series, failing in latest.items() if failing}


@pytest.mark.parametrize("seed", [3, 13, 18, 44])
def test_run_digest_and_notifications_agree_on_what_is_broken(github, repo, slack, laptime, seed):
    laptime.ask("subscribe acme/widgets", IN_SLACK)
    history = RandomHistory(github, repo, seed)
    for _ in range(30):
        history.step()
        if history.rng.random() < 0.3:
            laptime.notify()
    laptime.notify()

    notified = {}
    for post in slack.posts:
        name, number = re.search(r"(CI|Docs) #(\d+)", post.text).groups()
        run = next(r for r in repo.runs if (r.facts["name"], r.number) == (name, int(number)))
        notified[name, run.facts["event"]] = not post.text.startswith("✅")
    digest = laptime.data("digest acme/widgets")["broken"]
    by_run = {
        (name, event)
        for name, event in {(run.facts["name"], run.facts["event"]) for run in history.failing}
        if event in OWN_EVENTS
        and (report := laptime.ask(f"run acme/widgets workflow:{name} event:{event}"))
        and report.data["run"]["branch"] == "main"
        and report.title.startswith(("❌", "⏱️"))
    }
    assert {series for series, failing in notified.items() if failing} == history.broken()
    assert {(run["workflow"], run["event"]) for run in digest} == history.broken()
    assert by_run == history.broken()

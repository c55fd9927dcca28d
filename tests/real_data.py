"""Read the shared data in place and serve it from the fake GitHub."""

import csv
import gzip
import json
from collections import defaultdict

from bot.github.usage_page import read_usage_page
from tests.fakes.github_world import FakeRun, job

PAGES = {
    "test": (63, "23h 11m 11s"),
    "wheels": (33, "8h 22m 39s"),
    "cuda": (41, "1h 56m 11s"),
    "ci": (61, "1h 35m 8s"),
    "examples": (52, "1h 31m 7s"),
}


def page_path(shared, name):
    return shared / "usage-pages" / f"{name}.txt"


def serve_page(repo, shared, name):
    """Make a run of a page's rows. The nth row of a name is its nth attempt."""
    page = read_usage_page(page_path(shared, name))
    run = repo.run(empty=True, at=1_790_000_000, workflow=page.workflow or name, title=page.title)
    for attempt in range(1, page.attempt + 1):
        rows = [row for row in page.jobs if row.attempt == attempt and not row.carried_over]
        add = run.finish if attempt == 1 else run.rerun
        earlier = list(run.jobs)
        add(*(job(row.name, row.seconds) for row in rows), at=1_790_000_000 + (attempt - 1) * 7200)
        run.jobs = [
            row
            for row in run.jobs
            if row in earlier or row["started_at"] == run.facts["run_started_at"]
        ]
        for row in page.jobs:
            if row.attempt == attempt and row.carried_over:
                first = next(j for j in page.jobs if j.execution_key == row.execution_key)
                original = next(
                    r for r in earlier if (r["name"], r["run_attempt"]) == (row.name, first.attempt)
                )
                run.jobs.append(original | {"id": next(repo.ids), "run_attempt": attempt})
    return run


def serve_recording(github, folder):
    """Serve a recorded run as it was recorded. Without a run.json, its run fields are made up."""
    facts, listing = (
        json.loads(p.read_bytes()) if p.exists() else None
        for p in (folder / "run.json", folder / "jobs.json")
    )
    rows = listing["jobs"] if listing else []
    name = facts["repository"]["full_name"] if facts else "acme/widgets"
    repo = github.repos.get(name.lower()) or github.repo(name)
    if facts:
        repo.id = facts["repository"]["id"]
    else:
        facts = repo.run(empty=True).facts | {"id": rows[0]["run_id"]}
    repo.runs.append(FakeRun(repo, [facts], rows))
    return repo.runs[-1]


def job_histories(shared):
    """List the successful times, in order, of each job that has at least 30."""
    histories = []
    for path in sorted((shared / "history").glob("*.csv.gz")):
        times = defaultdict(list)
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                if row["status"] == "passed":
                    times[row["job"]].append(int(row["seconds"]))
        histories += [history for history in times.values() if len(history) >= 30]
    return histories

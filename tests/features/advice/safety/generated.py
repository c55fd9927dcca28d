"""Generate workflows, and runs of them whose made-up times provoke every kind of advice.

Each job's work is marked `WORK_<id>`, so that a test can find it again after an edit.
"""

import itertools
from graphlib import TopologicalSorter

import yaml

from tests.workflows import make_job, make_run

TOOLS = [
    [],
    [{"uses": "actions/setup-node@v4", "with": {"node-version": "20"}}],
    [{"uses": "actions/setup-node@v4", "with": {"node-version": "22"}}],
    [{"uses": "actions/setup-node@v6", "with": {"package-manager-cache": False}}],
    [{"uses": "pnpm/action-setup@v4"}, {"uses": "actions/setup-node@v4"}],
    [{"uses": "dtolnay/rust-toolchain@stable"}],
    [{"uses": "dtolnay/rust-toolchain@nightly"}],
    [{"run": "rustup default 1.80"}],
]
INSTALLS = ["npm ci", "pnpm install", "pip install -r requirements.txt", "sudo apt-get install x"]
COMMANDS = ["npx jest", "pytest", "make test", "cargo build", "./gradlew build", "docker build ."]
PUSHES = [None, {"branches": ["**"]}, {"branches-ignore": ["gh-pages"]}, {"branches": ["main"]}]
MATRICES = [
    {"dir": list("abcd")},
    {"group": [1, 2, 3]},
    {"os": ["ubuntu-latest", "ubuntu-8-cores"]},
    {"os": ["ubuntu-latest", "macos-latest"], "python": ["3.11", "3.12", "3.13"]},
]


def generate_workflow(rng, *, filters_paths):
    on = {
        "push": rng.choice(PUSHES),
        "pull_request": {"paths": ["src/**"]} if filters_paths else None,
    }
    on |= rng.choice([{}, {"schedule": [{"cron": "0 3 * * *"}]}, {"merge_group": None}])
    if "merge_group" in on:
        on["push"] = rng.choice([None, {"branches": ["main"]}, {"branches": ["main", "2.x"]}])
    group = {"group": "ci-${{ github.ref }}"}
    extra = [{}, {}, {"concurrency": group}, {"concurrency": group | {"queue": "max"}}]
    jobs, alike, tools = {}, rng.random() < 0.4, rng.choice(TOOLS)
    for name in "abcdef"[: rng.randint(5, 6) if alike else rng.randint(2, 4)]:
        own_tools = tools if alike and rng.random() < 0.8 else rng.choice(TOOLS)
        jobs[name] = _job(rng, name, own_tools, [] if alike else list(jobs), alike)
    for name, command in ("last", "echo"), ("upload", "npm ci && npm publish"):
        if rng.random() < 0.4:
            needs = rng.sample([key for key in jobs if len(key) == 1], rng.randint(1, 2))
            steps = [{"name": "Install", "run": f"{command} WORK_{name}"}]
            jobs[name] = {"runs-on": "ubuntu-latest", "needs": needs, "steps": steps}
    document = {"name": "CI", "on": on, **rng.choice(extra), "jobs": jobs}
    dumper = type("NoAliases", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    return yaml.dump(document, Dumper=dumper, sort_keys=False)


def _job(rng, name, tools, earlier, plain):
    job = {"runs-on": "ubuntu-latest"}
    work = {"name": "Test", "run": f"{rng.choice(COMMANDS)} WORK_{name}"}
    install = {"name": "Install", "run": rng.choice(INSTALLS)}
    if earlier and rng.random() < 0.7:
        job["needs"] = rng.sample(earlier, 1)
    if not plain and rng.random() < 0.4:
        job["strategy"] = {"fail-fast": False, "matrix": (matrix := rng.choice(MATRICES))}
        if "os" in matrix:
            job["runs-on"] = "${{ matrix.os }}"
        elif "group" in matrix:
            work["run"] = f"pytest WORK_{name} --splits 3 --group ${{{{ matrix.group }}}}"
        else:
            work["run"] += " ${{ matrix.dir }}"
    if rng.random() < 0.15:
        job |= rng.choice([{"cache-mode": "none"}, {"if": "github.event_name == 'push'"}])
    if rng.random() < 0.15:
        install = {"parallel": [install | {"id": "get"}, {"run": "make assets"}]}
    checkout = {"uses": "actions/checkout@v4", "with": {"fetch-depth": 0}}
    return job | {"steps": [checkout, *tools, install, work]}


def generate_runs(rng, file):
    is_short = rng.random() < (0.8 if len(file.jobs) > 4 else 0.2)
    pace = {name: 2 if is_short else rng.choice([40, 200, 900]) for name in file.jobs}
    runs = []
    for day, event in itertools.product(range(6), file.triggers):
        is_merged = event == "push" and (not day or "merge_group" in file.triggers)
        branch = "main" if is_merged or event == "schedule" else "fix/a"
        facts = {"event": event, "branch": branch, "sha": "a" if event == "schedule" else str(day)}
        starts = [day * 86400 + offset for offset in ((0, 10) if event == "pull_request" else (0,))]
        runs += [make_run(*_executions(file, pace), at=start, **facts) for start in starts]
    sharded = [f"{job.id} (" for job in file.jobs.values() if job.matrix]
    for day in range(3) if sharded and rng.random() < 0.5 else ():
        jobs = list(_executions(file, pace))
        first = next(job for job in jobs if job.name.startswith(sharded[0]))
        failed = make_job(first.name, first.started_at, 5, "failure")
        others = (job for job in jobs if job is not first and job.started_at <= first.started_at)
        runs.append(make_run(failed, *others, at=day * 86400 + 40_000, event="pull_request"))
    return [*runs, make_run(make_job("a", 0, 21600, "cancelled"), event="pull_request")]


def _executions(file, pace):
    ends = {}
    for name in TopologicalSorter({j.id: j.needs for j in file.jobs.values()}).static_order():
        job = file.jobs[name]
        start = max((ends[need] for need in job.needs), default=0)
        legs = itertools.product(*(axis.values for axis in job.matrix.axes)) if job.matrix else [()]
        for index, leg in enumerate(legs):
            slow = 3 if leg == ("1",) else 1
            steps = {s.title: pace[name] * (slow if s.name else 1) for s in job.steps}
            labels = leg[:1] if "matrix.os" in job.runs_on[0] else job.runs_on
            title = f"{name} ({', '.join(leg)})" if leg else name
            execution = make_job(title, start, steps=steps, labels=labels)
            ends[name] = max(ends[name] if index else 0, execution.completed_at)
            yield execution

"""Compare each elapsed saving with a replay that shares no code with Laptime's."""

import csv
import gzip
from collections import Counter, defaultdict
from statistics import fmean, median

import pytest
from msgspec.structs import replace

from bot.model.job import Step
from tests.timed_runs import nightly_series
from tests.workflows import make_job, make_run, recorded

INSTALL, TEST = "Run npm ci", "Run npm test"
MAX_JOBS = 12
RESULTS = {"passed": "success", "failed": "failure"}


def steps_for(seconds):
    """Make up a job's steps: a fifth of its time, up to five minutes, is the install."""
    install = min(300, seconds // 5)
    return {INSTALL: install, TEST: seconds - install}


def workflow_with(needs):
    jobs = (
        f"  {name}: {{needs: [{', '.join(own)}], steps: [{{run: npm ci}}, {{run: npm test}}]}}"
        for name, own in needs.items()
    )
    return "on: push\njobs:\n" + "\n".join(jobs)


def ends_of(times, needs):
    """Schedule one run. `times` has each job's start delay and length, and needs come first."""
    ends = {}
    for name, own in needs.items():
        ends[name] = max((ends[need] for need in own), default=0) + sum(times.get(name, ()))
    return ends


def with_change(advice, times, needs):
    """Apply a recommendation to one run, knowing only what its JSON says."""
    times, needs, evidence = dict(times), dict(needs), advice.evidence
    for name, (delay, seconds) in times.items():
        install, test = steps_for(seconds).values()
        if advice.kind == "split" and name == advice.job:
            times[name] = delay, install + test / evidence["parts"]
        elif advice.kind == "timeout" and name == advice.job:
            times[name] = delay, min(seconds, 60 * evidence["limit_minutes"])
        elif advice.kind == "cache" and name in cached_jobs(advice, needs):
            times[name] = delay, test
    if advice.kind == "needless_wait":
        inherited = [need for dropped in evidence["needs"] for need in needs[dropped]]
        for name in evidence["jobs"]:
            needs[name] = [
                need for need in needs[name] + inherited if need not in evidence["needs"]
            ]
    return times, needs


def cached_jobs(advice, needs):
    removed = [line.strip() for edit in advice.edits for line in edit.old]
    return {name for name in needs if any(line.startswith(f"{name}:") for line in removed)}


def check_savings(result, runs_times, needs):
    """Check every candidate, and return the kinds of those that save time."""
    checked = set()
    for advice in result.workflows[0].candidates:
        if advice.kind not in ("split", "timeout", "cache", "needless_wait"):
            continue
        saved = [
            max(ends_of(times, needs).values())
            - max(ends_of(*with_change(advice, times, needs)).values())
            for times in runs_times
        ]
        assert advice.elapsed_saved_seconds == pytest.approx(fmean(saved), rel=0.01, abs=1)
        assert advice.elapsed_saving.median == pytest.approx(median(saved), rel=0.01, abs=1)
        assert advice.elapsed_saving.runs_improved == sum(seconds > 0.5 for seconds in saved)
        if advice.elapsed_saved_seconds:
            checked.add(advice.kind)
    return checked


def history_runs(path):
    """Read each run's results and times for the costliest jobs, under plain names."""
    with gzip.open(path, "rt", newline="") as file:
        rows = [
            row for row in csv.DictReader(file) if row["status"] != "not_run" and row["seconds"]
        ]
    totals, runs = Counter(), defaultdict(dict)
    for row in rows:
        totals[row["job"]] += int(row["seconds"])
    names = {name: f"test{rank}" for rank, (name, _) in enumerate(totals.most_common(MAX_JOBS))}
    for row in rows:
        if row["job"] in names and int(row["seconds"]) > 0:
            result = RESULTS.get(row["status"], "cancelled")
            runs[row["run_id"]][names[row["job"]]] = result, int(row["seconds"])
    return list(names.values()), list(runs.values())


@pytest.mark.parametrize(
    ("history", "kinds"),
    [
        ("kata-nightly", {"cache", "split"}),
        ("coco-caa-nightly", {"cache", "split"}),
        ("coco-charts-nightly", {"cache", "needless_wait", "timeout"}),
    ],
)
def test_savings_on_nine_months_of_real_job_times(shared, advice_for, history, kinds):
    names, rows = history_runs(shared / "history" / f"{history}.csv.gz")
    # Every second job waits for the shortest one.
    needs = {names[-1]: []} | {name: names[-1:] * (n % 2) for n, name in enumerate(names[:-1])}
    runs, runs_times = [], []
    for day, jobs in enumerate(rows):
        times = {name: (5, seconds) for name, (_, seconds) in jobs.items()}
        ends = ends_of(times, needs)
        made = (
            make_job(name, ends[name] - seconds, 0, result, wait=5, steps=steps_for(seconds))
            for name, (result, seconds) in jobs.items()
        )
        runs.append(make_run(*made, at=day * 86400))
        runs_times.append(times)

    checked = check_savings(advice_for(workflow_with(needs), runs), runs_times, needs)

    assert kinds <= checked
    assert {"success", "failure"} <= {job.conclusion for run in runs for job in run.jobs}


def test_savings_on_recorded_runs(shared, advice_for):
    """The jobs keep their real times and results, so each start is a delay. Gates are left out."""
    names, runs, runs_times = defaultdict(lambda: f"test{len(names)}"), [], []
    for run in map(recorded, sorted((shared / "recorded" / "series-charts").iterdir())):
        jobs = [
            replace(
                job,
                name=names[job.name],
                created_at=run.started_at,
                steps=tuple(
                    Step(1, name, "success", seconds)
                    for name, seconds in steps_for(job.seconds).items()
                ),
            )
            for job in run.attempt_jobs
            if job.seconds > 60
        ]
        runs.append(replace(run, jobs=tuple(jobs)))
        runs_times.append(
            {job.name: (job.started_at - run.started_at, job.seconds) for job in jobs}
        )
    needs = {name: [] for name in names.values()}

    checked = check_savings(advice_for(workflow_with(needs), runs), runs_times, needs)

    assert "cache" in checked


def test_a_job_that_is_the_slowest_in_only_some_runs_is_split(advice_for):
    needs = {"unit": [], "e2e": []}
    runs = [
        make_run(make_job("unit", steps=steps_for(1500)), make_job("e2e", steps=steps_for(e2e)))
        for e2e in (1400, 1400, 1400, 4000, 4000)
    ]

    found = advice_for(workflow_with(needs), runs).recommendations

    (split,) = (advice for advice in found if (advice.kind, advice.job) == ("split", "e2e"))
    saving, gain = split.elapsed_saving, 4000 - max(1500, 300 + 3700 / split.evidence["parts"])
    assert (saving.mean, saving.median, saving.runs_improved) == (round(gain * 2 / 5), 0, 2)


def test_a_partial_rerun_is_replayed_as_its_full_attempt(advice_for):
    first = make_job("unit", steps=steps_for(1500)), make_job("e2e", 0, 100, "failure")
    run = make_run(*first, make_job("e2e", 5000, 100, attempt=2), attempt=2)

    (workflow,) = advice_for(workflow_with({"unit": [], "e2e": []}), [run]).workflows

    assert workflow.backtest.elapsed_seconds == 1500


def test_evening_out_shards_is_replayed_on_real_job_times(shared, advice_for):
    names, rows = history_runs(shared / "history" / "kata-nightly.csv.gz")
    shards = {name: f"test ({number})" for number, name in enumerate(names, start=1)}
    runs, saved = [], []
    for day, jobs in enumerate(rows):
        made = [make_job(shards[n], 0, jobs[n][1], jobs[n][0]) for n in shards if n in jobs]
        if times := [job.seconds for job in made]:
            runs.append(make_run(*made, at=day * 86400))
            saved.append(max(times) - fmean(times))
    numbers = list(range(1, len(shards) + 1))
    text = f"on: push\njobs:\n  test:\n    strategy: {{matrix: {{shard: {numbers}}}}}"

    found = advice_for(text, runs).recommendations

    (advice,) = (advice for advice in found if advice.kind == "rebalance")
    assert advice.elapsed_saved_seconds == pytest.approx(fmean(saved), abs=1)


@pytest.mark.parametrize("index", range(3))
def test_stopping_early_is_replayed_on_real_results(shared, advice_for, index):
    runs = nightly_series(shared)[index]
    elapsed_saved, seconds_saved = [], 0
    for run in runs:
        times = [job.seconds for job in run.jobs]
        stop = min((job.seconds for job in run.jobs if job.failed), default=max(times))
        elapsed_saved.append(max(times) - stop)
        seconds_saved += sum(max(0, seconds - stop) for seconds in times)

    (advice,) = advice_for("on: schedule\njobs: {other: {}}", runs).recommendations

    assert (advice.kind, advice.saved_seconds) == ("stop_early", seconds_saved)
    assert advice.elapsed_saved_seconds == pytest.approx(fmean(elapsed_saved), abs=1)


def test_the_total_counts_a_cached_install_in_every_shard(advice_for):
    runs = [make_run(make_job("unit", steps=steps_for(1500)), at=n * 9000) for n in range(5)]

    result = advice_for(workflow_with({"unit": []}), runs)

    assert {advice.kind for advice in result.recommendations} == {"cache", "split"}
    assert result.total_saved[:2] == (5 * 300, 5 * 5)

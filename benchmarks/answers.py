"""Benchmarks of response time, compared with gh and ci-time-tracker."""

import shutil
import time

from benchmarks.peers import gh_run_view, tracker_history
from benchmarks.testbed import Row, matrix_jobs, median

SAMPLES = 7


def one_run(testbed):
    repos = [testbed.github.repo(f"acme/widgets-{n}") for n in range(SAMPLES)]
    runs = [repo.series(matrix_jobs(seed=n) for n in range(21))[-1] for repo in repos]
    testbed.serve()
    cold, cached = [], []
    for run in runs:
        cold.append(testbed.ask(f"run {run.link}", "against"))
        # History is filled in after the first reply, so the second has verdicts to work out.
        time.sleep(3)
        cached.append(testbed.ask(f"run {run.link}", "usual"))
    cold, cached, gh = median(cold), median(cached), None
    if shutil.which("gh"):
        yield Row("`gh run view`", median(gh_run_view(testbed, run) for run in runs[:3]))
        gh = median(gh_run_view(testbed, run, "--json", "jobs") for run in runs)
    yield Row("`gh run view --json jobs`", gh or "gh is not on the PATH")
    yield Row(
        "`/ci run`, 63 jobs, cold", cold, "under `gh --json`", gh and cold.seconds < gh.seconds
    )
    yield Row("The same, cached", cached, "120 ms", cached.seconds <= 0.12)
    whole = median(testbed.laptime("run", run.link, LAPTIME_DATA_DIR="terminal") for run in runs)
    ratio = gh and whole.seconds / gh.seconds
    measured = f"{whole}: {ratio:.2f}×" if ratio else whole
    yield Row(
        "`laptime run`, cold, whole process", measured, "2.5× `gh --json`", gh and ratio <= 2.5
    )
    usage = median(testbed.laptime("--help") for _ in runs)
    yield Row("`laptime --help`", usage, "160 ms", usage.seconds <= 0.16)


def sync(testbed):
    for steps in 15, 1:
        repo = testbed.github.repo(f"acme/steps-{steps}")
        repo.series(matrix_jobs(steps=steps, seed=n) for n in range(50))
        rounds = []
        for n in range(SAMPLES):
            home = testbed.directory / f"home-{steps}-{n}"
            own = [testbed.laptime("sync", repo.name, LAPTIME_DATA_DIR=str(home)) for _ in range(2)]
            rounds.append([*own, *(tracker_history(testbed, repo, home) for _ in range(2))])
        cold, again, peer_cold, peer_again = map(median, zip(*rounds, strict=True))
        first, second = cold.seconds / peer_cold.seconds, again.seconds / peer_again.seconds
        free = all(asked.status == 304 for asked in again.requests)
        worst = max(own.seconds / peer.seconds for own, _, peer, _ in rounds)
        targets = ("54 requests, 0.9×", "only 304s, 0.6×") if steps > 1 else ("", "")
        met = (len(cold.requests) <= 54 and first <= 0.9, free and second <= 0.6)
        met = met if steps > 1 else (None, None)
        work = f"50 runs of 63 jobs of {steps} {'steps' if steps > 1 else 'step'}"
        yield Row(f"ci-time-tracker, {work}", f"{peer_cold}; again {peer_again}")
        measured = f"{cold}: {first:.2f}×, at worst {worst:.2f}×"
        yield Row("`laptime sync` of the same", measured, targets[0], met[0])
        yield Row(
            "Again", f"{again}{', all 304' if free else ''}: {second:.2f}×", targets[1], met[1]
        )

"""The time and memory that a large test report takes, and the quality of shard plans."""

import json
import random
import subprocess
import sys
from pathlib import Path

from benchmarks.testbed import Row
from bot.features.test_reports.load_files import read_local_reports
from bot.features.test_reports.shards import plan_shards, seconds_by_unit
from tests.features.test_reports.best_split import has_split_below
from tests.harness import ROOT

TESTS = 200_000
# A child inherits its parent's peak memory, so a small process starts the one that is measured.
MEASURE = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 10**6)
"""


def _tests():
    rng = random.Random(1)
    for n in range(TESTS):
        name = f"test_{rng.choice(['reads', 'writes', 'rejects'])}_an_order[case-{n}]"
        yield f"tests.orders.test_module_{n // 100}.TestOrders", name, rng.random(), n % 100 == 0


def _junit():
    yield '<testsuites><testsuite name="pytest">'
    for classname, name, seconds, failed in _tests():
        failure = f'<failure message="no">{"line of a trace " * 400}</failure>' if failed else ""
        attributes = f'classname="{classname}" name="{name}" time="{seconds:.3f}"'
        yield f"<testcase {attributes}>{failure}<system-out>{'x' * 50}</system-out></testcase>\n"
    yield "</testsuite></testsuites>"


def _ctrf():
    tests = [
        {"name": name, "suite": suite, "duration": seconds, "status": "passed"}
        for suite, name, seconds, _ in _tests()
    ]
    yield json.dumps({"results": {"tests": tests}}, indent=2)


def _go():
    for package, name, seconds, _ in _tests():
        for action in "run", "output", "pass":
            event = {"Action": action, "Package": package, "Test": name, "Elapsed": seconds}
            yield json.dumps(event) + "\n"


def large_reports(testbed):
    program, path = Path(sys.executable).with_name("laptime"), testbed.directory / "report"
    for label, lines, options in (
        ("JUnit", _junit, []),
        ("JUnit, with `--json` of every test", _junit, ["--json"]),
        ("CTRF", _ctrf, []),
        ("go test", _go, []),
    ):
        with path.open("w") as file:
            file.writelines(lines())
        command = [sys.executable, "-c", MEASURE, program, "tests", path, *options]
        output = subprocess.check_output(command, env=testbed.environment, cwd=testbed.directory)
        seconds, cpu_seconds, megabytes = map(float, output.split())
        work = f"`laptime tests`, {TESTS:,} tests, {path.stat().st_size / 10**6:.0f} MB of {label}"
        measured = f"{seconds:.1f} s ({cpu_seconds:.1f} s of CPU), {megabytes:.0f} MB"
        yield Row(work, measured, "3 s, 100 MB", seconds < 3 and megabytes < 100)


def shard_plans(testbed):
    folder = ROOT.parent / "shared" / "data" / "test-reports"
    if not folder.is_dir():
        yield Row("Shard plans", "not run: the real reports are not in ../shared/data")
        return
    near_best = []
    for report in read_local_reports([folder]).reports:
        times = seconds_by_unit([report.cases]).values()
        for count in range(2, min(len(times), 17)):
            longest = plan_shards([report.cases], count)[0].seconds
            near_best.append(not has_split_below(times, count, longest / 1.05))
    measured = f"{sum(near_best)} of {len(near_best)} within 5% of the best split"
    yield Row("Plans of 2 to 16 shards for the real reports", measured, "all", all(near_best))

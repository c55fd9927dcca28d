"""The time and memory that large and hostile logs cost a running `serve`."""

import random

from benchmarks.testbed import Row, megabytes
from tests.fakes.github_logs import as_log, pytest_output
from tests.fakes.github_world import job

MB = 1_000_000
FAILURE = pytest_output("test_refresh")


def _tests(size):
    """Return output that comes to about this size, once each line has its timestamp."""
    return "".join(f"tests/test_{n % 97}.py::test_case[{n:07}] PASSED\n" for n in range(size // 73))


def large_logs(testbed):
    repo, serve = testbed.github.repo(), testbed.serve()

    def ask(log, expected):
        run = repo.run(job("test", 600, "failure"), workflow=f"CI {len(repo.runs)}")
        testbed.github.logs.set(run, "test", log(run.jobs[0]))
        return testbed.ask(f"why {run.link}", expected)

    def endless_log(row):
        async def chunks(request):
            while True:
                yield block

        block = as_log(row, _tests(MB)).partition(b"##[error]")[0]
        return chunks

    ask(lambda row: FAILURE, "test_refresh")
    before = megabytes(serve)
    answer = ask(lambda row: _tests(60 * MB) + FAILURE, "test_refresh")
    added = megabytes(serve, "VmHWM") - before
    met = answer.seconds < 5 and added < 50
    yield Row("`/ci why`, a log of 60 MB", f"{answer}, +{added:.0f} MB", "5 s, +50 MB", met)
    for work, log, expected in (
        ("A log of 100 MB", lambda row: _tests(100 * MB) + FAILURE, "The log "),
        ("An endless log", endless_log, "The log "),
        ("One line of 20 MB", lambda row: "x" * 20 * MB + f"\n{FAILURE}", "test_refresh"),
        ("60 MB that is not text", lambda row: random.Random(1).randbytes(60 * MB), "not text"),
    ):
        answer = ask(log, expected)
        yield Row(work, f"{answer}, +{megabytes(serve, 'VmHWM') - before:.0f} MB at the peak")

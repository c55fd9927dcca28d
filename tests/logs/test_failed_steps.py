"""Test what is recorded about each failed step: its tests, errors, quantities and files."""

import msgspec
import pytest

from bot.logs import LogReader, StepHint, excerpt_from_annotations
from bot.logs.stored import remask
from bot.model.excerpt import PARSER_VERSION, Excerpt
from tests.logs.builders import START, failure_excerpt, job, read, step

TEST = "FAILED tests/test_cart.py::test_sum - assert 3 == 4"
FULL_DISK = "OSError: [Errno 28] No space left on device"
JEST = "FAIL src/a.test.ts\n  ● cart › adds"
MOCHA = "  1 failing\n\n  1) cart\n       adds:\n     TypeError: no"
CARGO = "test it_works ... FAILED"
SUREFIRE = "[ERROR] a.CartTest.adds -- Time elapsed: 0.1 s <<< FAILURE!"


def prefixed(prefix, output):
    return "\n".join(prefix + line for line in output.split("\n"))


def only_step(output, **options):
    (failed,) = failure_excerpt(output, **options).failed_steps
    return failed


def read_with_times(log, *spans):
    first, *later = (StepHint("Check", START + start, START + end) for start, end in spans)
    reader = LogReader(first, later)
    reader.feed(log.encode())
    return reader.excerpt()


def test_a_test_that_fails_in_a_later_step_is_shown_and_prevents_an_excuse():
    log = job(step(FULL_DISK, "build", until=10), step(TEST, "pytest", at=20, until=30))

    excerpt = read_with_times(log, (0, 10), (20, 30))

    assert [(failed.heading, failed.infrastructure_kind) for failed in excerpt.failed_steps] == [
        ("Run build", "disk"),
        ("Run pytest", None),
    ]
    assert (excerpt.lines, excerpt.reason) == ((FULL_DISK, TEST), TEST)
    assert len(excerpt.signature) == 2
    assert not excerpt.infrastructure
    assert read_with_times(log, (0, 10)).infrastructure
    assert remask(excerpt) == excerpt


def test_a_failed_step_that_is_missing_from_the_log_prevents_an_excuse():
    excerpt = read_with_times(job(step(FULL_DISK, until=10)), (0, 10), (20, 30))

    assert len(excerpt.failed_steps) == 2
    assert not excerpt.infrastructure
    assert not excerpt.signature


@pytest.mark.parametrize(
    "output",
    [
        "=== FAIL: internal/PKG TestConfig (0.00s)",
        "--- FAIL: TestA (0s)\nFAIL\tx.dev/a/PKG\t0.1s\n=== FAIL: PKG TestA (0.00s)",
        "--- FAIL: TestConfig (0.00s)\nFAIL\tacme.dev/shop/PKG\t0.1s",
        "FAIL packages/PKG/a.test.ts\n  ● cart › adds",
        "FAIL PKG src/a.test.ts\n  ● cart › adds",
        f"> @acme/PKG@1.0.0 test\n> jest\n{JEST}\nSummary of all failing tests\n{JEST}",
        f"> PKG@1.0.0 test /home/runner/work/a/a/PKG\n{MOCHA}",
        f"yarn workspaces v1.22.22\n> PKG\n{JEST}",
        f"> nx run PKG:test\n{JEST}",
        f"##[group]❌ > nx run PKG:test\n{JEST}",
        f"##[group]PKG:test\n{JEST}",
        prefixed("@acme/PKG:test: ", "FAIL  src/a.test.ts > adds"),
        prefixed("packages/PKG test: ", JEST),
        prefixed("@acme/PKG: ", MOCHA),
        prefixed("PKG: ", f"$ mocha\n{MOCHA}"),
        prefixed("[PKG]: ", f"Process started\n{JEST}"),
        f"Running unittests src/lib.rs (target/debug/deps/PKG-0123456789abcdef)\n{CARGO}",
        f"{CARGO}\nerror: test failed, to rerun pass `-p PKG --test api`",
        "FAIL [ 0.1s] PKG it_works",
        f"[INFO] --- surefire:3.2.5:test (default-test) @ PKG ---\n{SUREFIRE}",
        "> Task :PKG:test\nCartTest > adds() FAILED",
        "Failed A.Adds [2 ms]\nFailed!  - Failed: 1, Passed: 0, Duration: 1 s - PKG.dll (net8.0)",
        f"rootdir: /home/runner/work/a/a/services/PKG\n{TEST}",
        "rspec ./PKG/cart_spec.rb:4 # Cart adds",
    ],
)
def test_tests_with_one_name_in_different_packages_differ(output):
    client, server = (output.replace("PKG", name) for name in ("client", "server"))

    (first,), (second,) = only_step(client).tests, only_step(server).tests
    both = only_step(f"{client}\n{server}")

    assert first.id != second.id
    assert both.tests[0].id == first.id
    assert [test.id for test in both.tests[1:]] == [second.id]
    assert {first.id, second.id} <= set(both.signature)


def test_a_retry_does_not_clear_a_test_with_the_same_name_in_another_package():
    output = "=== FAIL: a TestA (0s)\n=== FAIL: b TestA (0s)\nPASS a.TestA (re-run 1) (0.1s)"

    assert "TestA (in b)" in only_step(output).signature


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        (TEST, "assertion"),
        ("FAILED a.py::test_a - TimeoutError", "TimeoutError"),
        ("FAILED a.py::test_a - NameError: name 'timeout' is not defined", "NameError"),
        ("FAILED a.py::test_a - Failed: Timeout >5.0s", "timeout"),
        ("___ A.test_a ___\nE   KeyError: 1\nE   x.Gone: 2\nFAILED a.py::A::test_a - x...", "Gone"),
        ("FAILED a.py::test_a\nFAILED a.py::test_b - KeyError: 1", None),
        ("ERROR: test_a (a.A.test_a)\nTraceback (most recent call last):\nOSError: no", "OSError"),
        (f"{JEST}\n\n    expect(received).toBe(expected)", "assertion"),
        (f'{JEST}\n\n    thrown: "Exceeded timeout of 5000 ms for a test.', "timeout"),
        (MOCHA, "TypeError"),
        (f"{SUREFIRE}\njava.lang.NullPointerException: no", "NullPointerException"),
        (f"{SUREFIRE}\norg.opentest4j.AssertionFailedError: no", "assertion"),
        ("=== RUN TestA\n    a_test.go:4: got 1\n--- FAIL: TestA (0s)", "assertion"),
        ("--- FAIL: TestA (0s)\n    a_test.go:4: context deadline exceeded", "timeout"),
        ("--- FAIL: TestA (0s)\npanic: runtime error: index out of range", "crash"),
        (f"{CARGO}\n---- it_works stdout ----\nassertion `left == right` failed", "assertion"),
        ("Failed A.Adds [2 ms]\nError Message:\n System.IO.IOException : no", "IOException"),
    ],
)
def test_a_tests_kind_of_error_is_recorded(output, kind):
    assert only_step(output).tests[0].error_kind == kind


@pytest.mark.parametrize(
    ("message", "better", "worse"),
    [
        ("Error: size budget exceeded by {}", "201", "950"),
        ("Package size limit has exceeded by {}", "950 B", "1.2 kB"),
        ("ERROR: main.js is {} bytes, over the limit of 1,000", "1,201", "1,950"),
        ("FAIL Required test coverage of 90% not reached. Total coverage: {}%", "89.5", "71.25"),
        ('Jest: "global" coverage threshold for lines (90%) not met: {}%', "89", "71"),
        ("Error: coverage dropped by {}%", "0.2", "3"),
        ("✖ {0} problems (0 errors, {0} warnings)\nESLint found too many warnings", "11", "40"),
    ],
)
def test_a_worse_measurement_is_recognised(message, better, worse):
    base, change = (
        {
            measurement.name: measurement
            for measurement in only_step(message.format(value)).measurements
        }
        for value in (better, worse)
    )

    assert any(change[name].is_worse_than(base[name]) for name in change)
    assert not any(base[name].is_worse_than(change[name]) for name in change)


def test_times_and_informational_figures_are_not_measurements():
    output = f"Total coverage: 81%\n{TEST}\n1 failed, 3 warnings in 2.1s"

    assert not only_step(output).measurements


@pytest.mark.parametrize(
    ("output", "command", "expected"),
    [
        ("##[error]Label error. Requires exactly 1 of: bug, feature", "acme/gate@v1", True),
        ("##[error]No release type found", "amannn/action-semantic-pull-request@v5", True),
        ("Error: the PR description is empty", "./check", True),
        ("Error: needs 2 approvals", "./check", True),
        ("Error: the page has no title", "./check", False),
        ("FAILED a.py::test_a - ValueError: missing label", "pytest", False),
    ],
)
def test_a_check_of_the_pull_request_itself_is_recognised(output, command, expected):
    assert only_step(output, command=command).checks_pull_request == expected


@pytest.mark.parametrize(
    ("output", "file"),
    [
        (TEST, "tests/test_cart.py"),
        (f"rootdir: /home/runner/work/a/a/api\n{TEST}", "api/tests/test_cart.py"),
        (prefixed("packages/web test: ", JEST), "packages/web/src/a.test.ts"),
        ("--- FAIL: TestA (0s)\n  a_test.go:4: no\nFAIL\tgithub.com/a/b/db\t1s", "db/a_test.go"),
        ("/home/runner/work/a/a/src/a.js\n  1:1  error  Unexpected var", "src/a.js"),
        ("D:\\a\\w\\w\\src\\A.cs(4,7): error CS0103: no", "src/A.cs"),
        ("error[E0425]: cannot find value\n --> src/lib.rs:1:1", "src/lib.rs"),
        ("e: file:///home/runner/work/a/a/app/A.kt:5:2 Unresolved reference", "app/A.kt"),
        ("/usr/include/a.h:1:1: error: no\n../src/a.c:4:1: error: no", "src/a.c"),
    ],
)
def test_source_files_are_relative_to_the_repository(output, file):
    assert failure_excerpt(output).files == (file,)


def test_an_earlier_steps_hidden_build_error_explains_only_a_missing_output():
    build = step("a.c:4:1: error: no type\nmake: *** [all] Error 1\nOptional", end="")

    assert "no type" in read(job(build, step("cp: a.so: No such file or directory"))).reason
    assert read(job(build, step("KeyError: 'VERSION'"))).lines == ("KeyError: 'VERSION'",)


def test_an_excerpt_stored_without_a_parser_version_loads_as_outdated():
    stored = msgspec.json.decode('{"lines": ["a"], "signature": ["a"]}', type=Excerpt)

    assert stored.parser_version < PARSER_VERSION
    assert excerpt_from_annotations([TEST]).parser_version == PARSER_VERSION

"""Test the signature that identifies the same failure across runs."""

import pytest

from tests.logs.builders import EXIT, failure_excerpt, job, read, stamped, step

A, B = (f"FAILED tests/test_cart.py::test_sum[{n}] - assert 3 == 4" for n in (1, 2))
UNUSED = "src/a/index.ts(4,7): error TS6133: 'x' is declared but its value is never read."
COUNTED = f"{A}\n1 failed, 3 passed in 2s"
CARGO = (
    "test it_works ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n"
    "error: test failed, to rerun pass `-p {} --lib`"
)
TRACEBACK = 'File "{}", line 9, in main\nTypeError: no len()'
IMAGE = 'Error: ENOENT\nERROR: failed to solve: process "/bin/sh -c {}" did not complete'


def signature(output, **options):
    return set(failure_excerpt(output, **options).signature)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (f"{A}\n1 failed, 3 passed in 2s", f"{A}5\n1 failed, 9 passed in 1s"),
        (UNUSED, UNUSED.replace("4,7", "19,2")),
        ("fatal: bad object 3f9a1c07", "fatal: bad object be77d210"),
        ("OSError: /tmp/tmpk2_x9ab1/a.db is locked", "OSError: /var/tmp/b-77/a.db is locked"),
        ("Error: no answer in 1m 3s from :40312", "Error: no answer in 58.2s from :39001"),
        (f"/home/runner/work/w/w/{UNUSED}", "D:\\a\\w\\w\\" + UNUSED.replace("/", "\\")),
        ("1) [chromium] › a.spec.ts:9:5 › pays", "1) [chromium] › a.spec.ts:12:5 › pays"),
        ("ERROR: ref z1k9c8b7vq2mx0aa has no /dist", "ERROR: ref 8f2k1xqa9zv0p3n7 has no /dist"),
    ],
)
def test_two_runs_that_fail_alike_have_one_signature(one, other):
    assert signature(one) == signature(other) != set()


@pytest.mark.parametrize(
    ("base", "change"),
    [
        (A, B),
        (COUNTED, f"{COUNTED}\nModuleNotFoundError: No module named 'foo'"),
        (COUNTED, f"{COUNTED}\nWarning, treated as error:\nindex.rst: in no toctree"),
        ("FAIL a.test.ts > x", "FAIL a.test.ts > x\nVitest caught 1 unhandled error during it."),
        (CARGO.format("core"), CARGO.format("cli")),
        (TRACEBACK.format("a.py"), TRACEBACK.format("b.py")),
        (IMAGE.format("npm ci"), IMAGE.format("npm run build")),
        ("a.go\n##[error]Run gofmt on these", "a.go\nb.go\n##[error]Run gofmt on these"),
        (A, f"{A}\n{B}"),
        (A, f"{A}\n{UNUSED}"),
        (A, f"{A}\nFAIL Required test coverage of 90% not reached"),
        (A, f"{A}\n##[error]The action 'Test' has timed out after 5 minutes."),
        (A, f"{A}\n> Task :spotlessCheck FAILED"),
        (A, f"{A}\n[ERROR] Failed to execute goal a:rat:1:check on project b: No licence"),
        ("tax has CVE-2026-1234", "tax has CVE-2026-9999"),
        (UNUSED, UNUSED.replace("src/a", "src/b")),
        (UNUSED, UNUSED.replace("'x'", "'y'")),
        (UNUSED, f"{UNUSED}\n{UNUSED.replace('4,7', '9,7')}"),
        ("a.js\n  1:1  error  Unexpected var", "b.js\n  1:1  error  Unexpected var"),
        ("error: unused import\n --> a.rs:1:1", "error: unused import\n --> b.rs:1:1"),
        ("A.java:1: error: cannot find symbol\n symbol: a", "A.java:1: error: cannot find symbol"),
        ("--- FAIL: TestA (0s)", "--- FAIL: TestA (0s)\nFAIL\tacme.dev/b [build failed]"),
        ("--- FAIL: TestA (0s)\nFAIL\tx/a\t1s", "--- FAIL: TestA (0s)\nFAIL\tx/b\t1s"),
        ("Error: not formatted:\na.go", "Error: not formatted:\nb.go\na.go"),
        ("ERROR: cache miss\nThe README is stale", "ERROR: cache miss\nA licence is absent"),
        ("curl: (22) returned error: 503", "curl: (22) returned error: 404"),
        ("Error: Cannot find module './a'", "Error: Cannot find module './b'"),
        (f"--- FAIL: Test{'x' * 250}A", f"--- FAIL: Test{'x' * 250}B"),
    ],
)
def test_another_failure_or_one_more_is_not_a_subset(base, change):
    assert signature(base)
    assert signature(change) - signature(base)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Deploying",
        "1 failed",
        "3 failed, 9 passed in 2s",
        "Build failed",
        "Error: Tests failed.",
        "BUILD FAILED in 3s",
        "make: *** [Makefile:4: all] Error 1",
        "npm ERR! code 1",
        "error Command failed with exit code 1.",
        "##[error]The process '/usr/bin/git' failed with exit code 128",
        "##[error]Something went wrong",
        "Error: exit status 1",
        "Found 2 errors.",
        "##[error]golangci-lint exit with code 3",
        'ERROR: "build:web" exited with 1.',
        "❌ Some checks did not pass. Please see the logs above.",
        "error: 1 vulnerability found!",
        "Segmentation fault (core dumped)",
        "ERROR: cache miss\n#7 DONE 1s\nError: the build of shop failed",
        "AssertionError: expected 1 to be 2",
        f"{A}\n2 failed, 9 passed in 2s",
        "ERROR: cache miss\n" + "Copying\n" * 60,
        f"{A}\n##[error]The operation was canceled.",
        "##[error]The action 'Test' has timed out after 5 minutes.",
    ],
)
def test_what_could_be_any_failure_has_no_signature(output):
    assert not signature(output)


def test_a_capped_list_matches_only_the_very_same_list():
    def failures(*last):
        return signature("\n".join(f"--- FAIL: Test{n:03}" for n in (*range(120), *last)))

    assert failures(500) == failures(500)
    assert not failures(500) <= failures(501)


def test_a_log_that_is_cut_short_has_lines_but_no_signature():
    for excerpt in (read(step(A, end="")), read(job(step(A)), cut_short=True)):
        assert excerpt.reason == A
        assert not excerpt.signature


def test_more_errors_than_can_be_kept_give_no_signature():
    flood = stamped(f"ERROR {'x' * 900}") * 3000

    assert not read(job(step(A, end="") + flood + stamped(EXIT))).signature


@pytest.mark.parametrize(
    "output",
    [
        "RERUN tests/a.py::test_a\ntests/a.py::test_a PASSED",
        "FAILED tests/a.py::test_a\nRetrying\ntests/a.py::test_a PASSED [100%]",
        "=== FAIL: shop TestA (0.1s)\nPASS shop.TestA (re-run 1) (0.1s)",
        "test a ... FAILED\nTRY 1 FAIL [ 0.1s] shop a\nTRY 2 PASS [ 0.1s] shop a",
        "[ERROR] a.B.c -- Time elapsed: 1 s <<< FAILURE!\n[WARNING] Flakes:\n[WARNING] a.B.c\n",
        "1) [firefox] › a.ts:1:1 › b ───\n1 flaky\n[firefox] › a.ts:1:1 › b ───\n8 passed (3s)",
    ],
)
def test_a_test_that_passed_on_a_retry_did_not_fail(output):
    excerpt = failure_excerpt(f"{output}\n\n{UNUSED}")

    assert (excerpt.tests, excerpt.reason) == ((), UNUSED)


def test_a_pass_with_no_retry_may_be_another_version_and_undoes_nothing():
    assert failure_excerpt("FAILED tests/a.py::test_a\npy313\ntests/a.py::test_a PASSED").tests


@pytest.mark.parametrize(
    "output",
    [
        "RUN  v1.6.0 /home/runner/work/a/a/{}\nFAIL  src/a.test.ts > config > loads",
        f"make[1]: Entering directory '/home/runner/work/a/a/{{}}'\n{COUNTED}",
        f"{{}}: commands[0]> pytest -q\n{COUNTED}",
        "Test project /home/runner/work/a/a/{}\nThe following tests FAILED:\n1 - config (Failed)",
        "{}/a.test.ts:\n(fail) config > loads [1ms]\n1 fail",
        "[info] {}Spec:\n[info] - should load *** FAILED ***",
    ],
)
def test_namesakes_under_different_headings_have_different_signatures(output):
    api, web = (failure_excerpt(output.format(package)) for package in ("api", "web"))

    assert api.tests == web.tests != ()
    assert set(api.signature).isdisjoint(web.signature)

"""Test which log failures are classified as infrastructure failures or timeouts."""

import pytest

from bot.logs import excerpt_from_annotations
from tests.logs.builders import failure_excerpt

SHUTDOWN = "The runner has received a shutdown signal. This can happen when it is stopped."
RESET = "curl: (56) Recv failure: Connection reset by peer"
DOWNLOAD = f"Getting a.zip\n{RESET}"


@pytest.mark.parametrize(
    "output",
    [
        f"##[error]{SHUTDOWN}\n##[error]The operation was canceled.",
        "OSError: [Errno 28] No space left on device",
        "a.c:9:1: fatal error: error writing to /tmp/a.s: No space left on device",
        "Error response from daemon: toomanyrequests: You have reached your pull rate limit.",
        "gh: API rate limit exceeded for installation ID 1 (HTTP 403)",
        f"{RESET}\ntar: Error is not recoverable: exiting now",
        "fatal: unable to access 'https://github.com/a/b/': Could not resolve host: github.com",
        "npm error code ECONNRESET\nnpm error network request to https://npmjs.org/a failed,"
        " reason: socket hang up\nnpm error network This is a problem related to connectivity.",
        "E: Failed to fetch http://archive.ubuntu.com/a.deb  503  Service Unavailable\n"
        "E: Unable to fetch some archives, maybe run apt-get update",
        "[ERROR] Failed to execute goal a: Could not transfer artifact b:jar:0.5.1: Read timed out",
        "* What went wrong:\nExecution failed for task ':a'.\n> Could not resolve a:b:1.\n"
        "   > Could not GET 'https://repo.acme.dev/b.pom'. Received status code 502 from server",
        'a.go:4:2: acme.dev/b@v1.0.0: Get "https://proxy.golang.org/b.zip": i/o timeout',
        "ReadTimeoutError: HTTPSConnectionPool(host='files.pythonhosted.org'): Read timed out.",
        "error: failed to download `tax`\n\nCaused by:\n  [28] Timeout was reached",
        "Error: Downloading from https://acme.dev/gradle.zip failed: timeout (10000ms)",
        "A.csproj : error NU1301: Unable to load the service index: status 503\n1 Error(s)",
        "ERR_PNPM_FETCH_503 GET tax: Service Unavailable\nThis error happened while installing a",
        "Error response from daemon: Client.Timeout exceeded\nSee 'docker run --help'.",
        "##[error]You are running out of disk space.",
        "npm error code ECONNRESET\nnpm error network aborted",
    ],
)
def test_the_runner_the_network_and_the_disk_are_infrastructure(output):
    assert failure_excerpt(output).infrastructure


def test_a_download_that_fails_in_an_image_build_is_infrastructure():
    gave_up = (
        'ERROR: failed to solve: process "/bin/sh -c curl -O a.zip" did not complete successfully'
    )

    assert failure_excerpt(
        f"#4 0.210 {RESET}\n{gave_up}\nSummary", end=f"##[error]{gave_up}"
    ).infrastructure


def test_an_actions_own_network_error_is_infrastructure():
    assert failure_excerpt("", end="##[error]Unexpected HTTP response: 503").infrastructure
    assert not failure_excerpt(
        "", end="##[error]Timed out waiting for the deployment"
    ).infrastructure


def test_a_dead_link_in_a_link_checker_is_not_infrastructure():
    dead = "[ERROR] https://github.com/acme/gone | Network error: connection reset"

    assert failure_excerpt(dead, command="./fetch-sources").infrastructure
    assert not failure_excerpt(dead, command="lycheeverse/lychee-action@v2").infrastructure


def test_the_command_can_tell_that_curl_was_downloading():
    assert failure_excerpt(RESET, command="curl -O https://acme.dev/a.tar.gz").infrastructure


@pytest.mark.parametrize(
    "output",
    [
        "FAILED tests/a.py::test_get - ConnectionError: connection refused",
        f"{DOWNLOAD}\n--- FAIL: TestFetch (0.1s)",
        "AssertionError: expected 'No space left on device'",
        "OSError: No space left on device\n1 failed, 3 passed in 1s",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "Error: read ECONNRESET",
        "curl: (7) Failed to connect to localhost port 8080",
        "ERROR: No matching distribution found for left-pad==9.9",
        "Error response from daemon: manifest for shop:9.9 not found: manifest unknown",
        f"{DOWNLOAD}\nKeyError: 'VERSION'",
        f"{DOWNLOAD}\nThe changelog has no entry",
        "WARNING: download timed out",
        SHUTDOWN,
        f"a.c:1:1: error: expected ';'\n##[error]{SHUTDOWN}",
        "Killed",
        "fatal: unable to access 'https://githbu.com/a/b/': Could not resolve host: githbu.com",
        f"Error: the key 'foo' is invalid\nUploading a.zip\n{RESET}",
        RESET,
        "Waiting for the preview\ncurl: (22) The requested URL returned error: 502",
        "curl: (6) Could not resolve host: backend\ntar: Child returned status 1",
        "Error: failed to download from 10.0.0.4:9000: connection reset",
        "Error: failed to fetch users: 500 Internal Server Error",
        "Error: timed out waiting for the download button",
        "[ERROR] Failed to execute goal org.apache.maven.plugins:a:1:b: the fork timed out",
        "error: parsing github.com/acme/shop/a.json: unexpected EOF",
        "ERROR: failed to solve: dockerfile parse error: unexpected EOF",
        "Handles no space left on device",
        f"{DOWNLOAD}\nError: docs/download.md has broken links",
        f"{DOWNLOAD}\ndiff --git a/a b/a",
        f"{DOWNLOAD}\n> Task :lint FAILED",
        f"{DOWNLOAD}\nFound 2 errors.",
    ],
)
def test_the_projects_own_failures_are_not_infrastructure(output):
    assert not failure_excerpt(output).infrastructure


def test_a_timeout_is_reported_with_the_preceding_output():
    limit = "The action 'Test' has timed out after 5 minutes."
    excerpt = failure_excerpt("Waiting for the database", end=f"##[error]{limit}")

    assert excerpt.lines == ("Waiting for the database", limit)
    assert (excerpt.reason, excerpt.timed_out, excerpt.infrastructure) == (limit, True, False)


@pytest.mark.parametrize(
    ("note", "infrastructure", "timed_out"),
    [
        ("The self-hosted runner: a-1 lost communication with the server. Verify it.", True, False),
        ("The hosted runner lost communication with the server.", True, False),
        ("System.IO.IOException: No space left on device : '/home/runner/a.log'", True, False),
        ("The job has exceeded the maximum execution time of 6h0m0s", False, True),
        ("The job running on runner a has exceeded the maximum execution time of 9 m", False, True),
        ("Error: connect ETIMEDOUT", False, False),
    ],
)
def test_annotations_reveal_a_lost_runner_and_a_time_limit(note, infrastructure, timed_out):
    excerpt = excerpt_from_annotations([note, "The operation was canceled."])

    assert excerpt.lines == (note,)
    assert (excerpt.infrastructure, excerpt.timed_out) == (infrastructure, timed_out)


def test_an_outage_in_the_name_of_a_test_is_no_outage():
    assert not failure_excerpt('##[error]Test "API rate limit exceeded" failed').infrastructure

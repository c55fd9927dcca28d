"""Test that a step's final error decides its reason and its kind of infrastructure."""

import pytest

from bot.logs import excerpt_from_annotations
from tests.logs.builders import failure_excerpt, read, stamped

UNRESOLVED = "Failed to resolve action download info."
PULL = 'Error response from daemon: Get "https://registry-1.docker.io/v2/": i/o timeout'
CLONE = "fatal: unable to access 'https://github.com/a/b/': "


@pytest.mark.parametrize(
    ("transient", "final"),
    [
        (PULL, "Error response from daemon: manifest for a:9 not found: manifest unknown"),
        (PULL, "Error response from daemon: pull access denied for a"),
        (
            "npm error network request to https://npmjs.org/a failed, reason: socket hang up",
            "npm error 404 Not Found - GET https://npmjs.org/a",
        ),
        ("curl: (28) Connection timed out", "curl: (22) The requested URL returned error: 404"),
        (
            f"{CLONE}Connection reset by peer",
            "fatal: Remote branch v9 not found in upstream origin",
        ),
        (f"{CLONE}Connection reset by peer", f"{CLONE}The requested URL returned error: 403"),
        (
            "ERROR: Could not install packages due to an OSError: Read timed out.",
            "ERROR: No matching distribution found for a==9",
        ),
        (
            "E: Failed to fetch http://a.dev/a.deb 503 Service Unavailable",
            "E: Unable to locate package a",
        ),
    ],
)
@pytest.mark.parametrize("between", ["\n", "\nRetrying in 5 s\n"])
def test_a_real_error_after_a_transient_one_is_the_reason(transient, between, final):
    command = "./get https://github.com/a/b.zip"

    excerpt = failure_excerpt(transient + between + final, command=command)

    assert (excerpt.reason, excerpt.infrastructure) == (final, False)
    assert failure_excerpt(transient + between + transient, command=command).infrastructure


@pytest.mark.parametrize(
    ("errors", "kind"),
    [
        (["Service Unavailable", UNRESOLVED], "github"),
        ([f"{UNRESOLVED} Error: Service Unavailable"], "github"),
        (["Internal Server Error", UNRESOLVED], "github"),
        (["The HTTP request timed out after 00:01:40.", UNRESOLVED], "github"),
        ([f"{UNRESOLVED} Error: Unable to resolve action `a/b`, repository not found"], None),
        (["Unable to resolve action `a/b@v9`, unable to find version `v9`", UNRESOLVED], None),
        ([UNRESOLVED], None),
    ],
)
def test_githubs_failures_while_setting_up_a_job_are_infrastructure(errors, kind):
    marked = "\n".join(f"##[error]{error}" for error in errors)
    log = stamped(f"Getting action download info\n{marked}")

    for excerpt in (read(log), *map(excerpt_from_annotations, (errors, errors[::-1]))):
        assert excerpt.failed_steps[0].infrastructure_kind == kind


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("The job was not started because recent account payments have failed or", "billing"),
        (
            "The job was not started because your account is locked due to a billing issue.",
            "billing",
        ),
        ("The job was not started because an Actions budget is preventing further use.", "billing"),
        ("The hosted runner lost communication with the server.", "runner"),
        (
            "The job was not acquired by Runner of type hosted even after multiple attempts",
            "github",
        ),
        ("No server is currently available to service your request. Sorry about that.", "github"),
        ("Failed to CreateArtifact: Unable to make request: ECONNRESET", "github"),
        ("System.IO.IOException: No space left on device", "disk"),
        (PULL, "network"),
    ],
)
def test_the_kind_of_infrastructure_is_recorded(message, kind):
    assert excerpt_from_annotations([message]).failed_steps[0].infrastructure_kind == kind


@pytest.mark.parametrize(
    "output",
    [
        "ssh: connect to host 10.0.0.4 port 22: No route to host",
        "ssh: connect to host staging port 22: Connection timed out",
        "ssh: connect to host a.example.net port 22: Connection refused",
        "Downloading https://a.dev/v9.tgz\ngzip: stdin: not in gzip format",
        "npm error network request to https://npmjs.acme.dev/a failed: getaddrinfo ENOTFOUND a.dev",
        "Unpacked fixtures.zip\n  Error: waiting for the queue timed out",
        "Error: the health check responded with 503",
    ],
)
def test_errors_that_a_wrong_address_or_the_projects_server_can_cause_are_not_outages(output):
    assert not failure_excerpt(output).infrastructure


def test_a_server_error_that_a_step_reported_in_an_annotation_is_not_githubs():
    annotations = ["Internal Server Error", "Process completed with exit code 1."]

    assert not excerpt_from_annotations(annotations).infrastructure

"""The POST routes limit a body's size and verify its signature before they parse it."""

import gzip
import hmac
import json
import time

from tests.fakes.github import signed

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def signed_by_slack(body):
    stamp = str(int(time.time()))
    digest = hmac.new(b"sign", f"v0:{stamp}:".encode() + body, "sha256").hexdigest()
    return body, {
        "Content-Type": "application/json",
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": f"v0={digest}",
    }


def test_a_body_is_limited_and_verified_before_it_is_parsed(github, slack, spawn):
    serve = spawn(
        SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET="sign", GITHUB_WEBHOOK_SECRET="hook"
    ).ready()
    challenge = json.dumps({"type": "url_verification", "challenge": "echo-me"}).encode()
    large = b"a=b&" * 250_001
    requests = [
        (413, large, FORM),
        (413, iter([large]), FORM),
        # Parsing these would fail with a 400.
        (401, b"payload={", FORM),
        (401, b"\xff\xfe", FORM),
        (401, gzip.compress(large), FORM | {"Content-Encoding": "gzip"}),
        (200, b"ssl_check=1&token=a", FORM),
        (400, *signed_by_slack(b"{")),
        (200, *signed_by_slack(challenge)),
    ]

    answers = [serve.post("/slack/events", *request) for _, *request in requests]

    assert [answer.status_code for answer in answers] == [status for status, *_ in requests]
    assert "echo-me" in answers[-1].text
    # A compressed body is not expanded, so the signature of its expansion does not fit.
    body, headers = signed(b'{"zen": "Hi"}', "hook", "ping")
    compressed = gzip.compress(body), headers | {"Content-Encoding": "gzip"}
    assert serve.post("/github/webhook", *compressed).status_code == 401

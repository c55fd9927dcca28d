"""GitHub's webhooks: whether one is genuine, and what it says."""

import hmac
import json
import time
from urllib.parse import parse_qs

from bot.github.payloads import RunEvent
from bot.model.run import Run

MAX_BYTES = 25_000_000


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return signature.isascii() and hmac.compare_digest(signature, expected)


def finished_run(event: str, body: bytes, *, form: bool) -> Run | None:
    """Read the run that an event says has ended. Raise ValueError if the body is malformed."""
    text = "".join(parse_qs(body.decode()).get("payload", [])) if form else body
    if event != "workflow_run":
        if not isinstance(json.loads(text), dict):
            raise ValueError("The payload is not an object")
        return None
    run = RunEvent.model_validate_json(text).workflow_run.to_run(int(time.time()))
    return run if run.over else None

"""Signature verification and parsing of GitHub's webhooks."""

import hmac
from urllib.parse import parse_qs

from msgspec import Struct
from msgspec.structs import replace

from bot.github.decoding import Id, Payload, decode
from bot.github.payloads import Event, RunEvent
from bot.model.job import FAILED_CONCLUSIONS
from bot.model.run import Run

MAX_BYTES = 25_000_000


def has_valid_signature(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return signature.isascii() and hmac.compare_digest(signature, expected)


class WebhookEvent(Struct, frozen=True):
    repo_id: int = 0
    repo: str = ""
    private: bool = False
    """Whether the repository is private. Any event can be the first to report that change."""
    attempt: tuple[int, int] | None = None
    """The run id and attempt number of the event's run, or of its job's run."""
    sha: str = ""
    run: Run | None = None
    job_failed: bool = False
    awaits_review: bool = False
    """Whether the event concerns a deployment that may need a reviewer."""


class _Job(Payload, frozen=True):
    run_id: Id
    run_attempt: Id | None = None
    head_sha: str = ""
    status: str | None = None
    conclusion: str | None = None


class _JobEvent(Event, frozen=True, kw_only=True):
    workflow_job: _Job


def parse_event(name: str, body: bytes, now: float, *, form: bool) -> WebhookEvent:
    """Parse a webhook's body, or raise ValueError if it is malformed."""
    text = "".join(parse_qs(body.decode()).get("payload", [])) if form else body
    if name == "workflow_run":
        run = decode(text, RunEvent).workflow_run.to_run(int(now))
        return WebhookEvent(run.repo_id, run.repo, run.private, (run.id, run.attempt), run.sha, run)
    event = decode(text, _JobEvent if name == "workflow_job" else Event)
    if not (repo := event.repository):
        return WebhookEvent()
    repo_event = WebhookEvent(repo.id, repo.full_name, not repo.public)
    if not isinstance(event, _JobEvent):
        return replace(repo_event, awaits_review=name == "deployment_review")
    job = event.workflow_job
    attempt = (job.run_id, job.run_attempt or 1)
    failed = job.conclusion in FAILED_CONCLUSIONS
    return replace(
        repo_event,
        attempt=attempt,
        sha=job.head_sha,
        job_failed=failed,
        awaits_review=job.status == "waiting",
    )

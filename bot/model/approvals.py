"""Deployments that wait for a reviewer, and the alert for one. Both are stored as JSON."""

from typing import Literal

from msgspec import Struct

ApprovalEnding = Literal["", "approved", "rejected", "cancelled", "ended", "unwatched"]
"""`ended` means that the wait is over, and that GitHub does not say why."""


class PendingDeployment(Struct, frozen=True):
    environment: str
    reviewers: tuple[str, ...]
    """Users' logins and teams' slugs. There are none if only a timer or an app holds it."""


class Review(Struct, frozen=True):
    environment: str
    approved: bool
    reviewer: str


class Approval(Struct, frozen=True):
    """One attempt's wait for the reviewers of one environment."""

    repo_id: int
    workflow_id: int
    run_id: int
    attempt: int
    run: str
    """Such as `Deploy #12`."""
    byline: str
    url: str
    environment: str
    reviewers: tuple[str, ...]
    since: int


class ApprovalAlert(Struct, frozen=True, tag_field="kind", tag="approval"):
    approval: Approval
    pings: tuple[str, ...] = ()
    ending: ApprovalEnding = ""
    reviewer: str = ""
    """Who approved or rejected the deployment."""

    @property
    def repo_id(self) -> int:
        return self.approval.repo_id

    @property
    def workflow_id(self) -> int:
        return self.approval.workflow_id

    @property
    def topic(self) -> str:
        approval = self.approval
        return f"approval:{approval.run_id}:{approval.attempt}:{approval.environment}"

    @property
    def topics(self) -> set[object]:
        return {self.topic}

    @property
    def is_open(self) -> bool:
        return not self.ending

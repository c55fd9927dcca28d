"""The fields of GitHub's answers that Laptime uses, and their meaning in the model.

Real answers are looser than GitHub's schema, so nearly everything here may be absent or null.
"""

import contextlib
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, NotRequired, get_args

from pydantic import BaseModel, Field, RootModel, ValidationError, WrapValidator
from typing_extensions import TypedDict, is_typeddict

from bot.model.job import BLOCKED_STATUSES, Job, Step
from bot.model.run import CalledWorkflow, PullRequest, Repo, Run, Workflow

_UNTITLED_EVENTS = ("schedule", "workflow_dispatch", "workflow_run", "workflow_call", "merge_group")


def _validate_or_none(item: object, read: Callable[[object], object]) -> object:
    with contextlib.suppress(ValidationError):
        return read(item)
    return None


Id = Annotated[int, Field(ge=0, lt=2**63)]
"""What a database can hold."""
_NONE_IF_INVALID = WrapValidator(_validate_or_none)
"""One bad item does not spoil its list."""


class Payload(BaseModel, defer_build=True, hide_input_in_errors=True):
    """Any answer."""

    @property
    def worth_keeping(self) -> bool:
        """Whether this is likely to be asked for again, so that its ETag is of use."""
        return True


class Identified(Payload):
    id: Id


class Account(Payload):
    login: str = ""


class Repository(Payload):
    id: Id
    full_name: str
    private: bool = True
    visibility: str | None = None
    default_branch: str | None = None
    archived: bool = False

    @property
    def public(self) -> bool:
        return not self.private and self.visibility in (None, "public")

    def to_repo(self, now: int) -> Repo:
        return Repo(self.id, self.full_name, self.public, self.default_branch or "main", now)


class InstalledRepositories(Payload):
    repositories: list[Repository]


class Commit(Payload):
    message: str = ""


class Sha(Payload):
    sha: str


class PullRequestRef(Payload):
    ref: str = ""
    repo: Identified | None = None


class PullRequestDetails(Payload):
    title: str = ""
    state: str = "open"
    head: Sha
    base: PullRequestRef


class LinkedPullRequest(Payload):
    number: Id
    base: PullRequestRef


class ReferencedWorkflow(Payload):
    path: str
    sha: str


class WorkflowRun(Payload):
    id: Id
    workflow_id: Id
    run_number: Id
    run_attempt: Annotated[int, Field(ge=0, le=1000)] | None = None
    name: str | None = None
    path: str | None = None
    display_title: str | None = None
    head_branch: str | None = None
    head_sha: str = ""
    head_commit: Commit | None = None
    head_repository: Identified | None = None
    repository: Repository
    actor: Account | None = None
    event: str = ""
    status: str | None = None
    conclusion: str | None = None
    html_url: str = ""
    created_at: datetime
    run_started_at: datetime | None = None
    updated_at: datetime
    pull_requests: list[Annotated[LinkedPullRequest | None, _NONE_IF_INVALID]] | None = None
    referenced_workflows: list[ReferencedWorkflow] | None = None

    def to_run(self, now: int) -> Run:
        message = self.head_commit.message if self.head_commit else ""
        file = Workflow(self.workflow_id, "", self.path or "").file
        return Run(
            id=self.id,
            repo_id=self.repository.id,
            repo=self.repository.full_name,
            number=self.run_number,
            attempt=self.run_attempt or 1,
            workflow_id=self.workflow_id,
            workflow=self._workflow_name(file),
            workflow_file=file,
            title=self.display_title or message.partition("\n")[0],
            branch=self.head_branch or "",
            head_repo_id=self.head_repository.id if self.head_repository else 0,
            sha=self.head_sha,
            event=self.event,
            actor=self.actor.login if self.actor else "",
            status=self.status or "unknown",
            conclusion=self.conclusion,
            url=self.html_url.partition("/attempts/")[0],
            created_at=int(self.created_at.timestamp()),
            started_at=_epoch(self.run_started_at),
            updated_at=int(self.updated_at.timestamp()),
            seen_at=now,
            private=not self.repository.public,
            workflow_path=self.path or "",
            # The list can name pull requests in other people's repositories.
            pull_requests=tuple(
                PullRequest(request.number, request.base.ref)
                for request in self.pull_requests or ()
                if request and request.base.repo and request.base.repo.id == self.repository.id
            ),
            called_workflows=tuple(
                CalledWorkflow(workflow.path, workflow.sha)
                for workflow in self.referenced_workflows or ()
            ),
        )

    def _workflow_name(self, file: str) -> str:
        # With `run-name`, `name` holds the run's title (actions/runner#4141). The file stands in
        # until the cache has the list of workflows.
        retitled = self.name == self.display_title and self.event not in _UNTITLED_EVENTS
        return (file if retitled else self.name) or self.name or file


class WorkflowRuns(Payload):
    workflow_runs: list[Annotated[WorkflowRun | None, _NONE_IF_INVALID]]

    @property
    def unreadable(self) -> int:
        return sum(run is None for run in self.workflow_runs)


class JobStep(TypedDict):
    """A dict, not a model: fifty runs can hold fifty thousand steps."""

    number: int
    name: str
    conclusion: NotRequired[str | None]
    started_at: NotRequired[datetime | None]
    completed_at: NotRequired[datetime | None]


class WorkflowJob(Payload):
    id: Id
    name: str
    run_attempt: Annotated[int, Field(ge=0, le=1000)] | None = None
    status: str | None = None
    conclusion: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    runner_name: str | None = None
    runner_group_name: str | None = None
    labels: list[str] | None = None
    steps: list[JobStep] | None = None

    def to_job(self, now: int) -> Job:
        return Job(
            id=self.id,
            name=self.name,
            attempt=self.run_attempt or 1,
            status=self.status or "unknown",
            conclusion=self.conclusion,
            created_at=_epoch(self.created_at),
            started_at=_epoch(self.started_at),
            completed_at=_epoch(self.completed_at),
            seen_at=now,
            # Old jobs lose their steps and very old ones name no runner, so either will do.
            ran=bool(self.runner_name or self.steps),
            labels=tuple(self.labels or ()),
            steps=tuple(map(_to_step, self.steps or ())),
            runner_name=self.runner_name or "",
            runner_group=self.runner_group_name or "",
            blocked=self.status in BLOCKED_STATUSES,
        )


class JobRunId(Payload):
    run_id: Id


class WorkflowJobs(Payload):
    jobs: list[WorkflowJob]

    @property
    def worth_keeping(self) -> bool:
        return not self.jobs or any(job.status != "completed" for job in self.jobs)


class WorkflowFile(Payload):
    id: Id
    name: str
    path: str = ""
    state: str = "active"

    def to_workflow(self) -> Workflow:
        return Workflow(self.id, self.name, self.path, self.state == "active")


class WorkflowFiles(Payload):
    workflows: list[WorkflowFile]


class Annotation(Payload):
    message: str | None = None
    annotation_level: str | None = None
    path: str | None = None
    start_line: int | None = None

    @property
    def error(self) -> str | None:
        if not self.message or self.annotation_level in ("notice", "warning"):
            return None
        in_a_file = self.path not in (None, ".github")
        return f"{self.path}:{self.start_line}: " * in_a_file + self.message


class Annotations(RootModel[list[Annotation]], defer_build=True, hide_input_in_errors=True):
    worth_keeping: ClassVar[bool] = False
    """They can hold a credential."""


class Installation(Payload):
    id: Id
    account: Account | None = None
    repository_selection: str = "selected"


class ErrorMessage(Payload):
    message: str


class InstallationToken(Payload):
    token: str
    expires_at: datetime


class RateLimit(Payload):
    limit: int
    remaining: int
    reset: int


class RateLimits(Payload):
    resources: dict[str, RateLimit]


class Event(Payload):
    """The body of any webhook."""

    repository: Repository | None = None


class RunEvent(Event):
    workflow_run: WorkflowRun


def schema_hash(shape: Any) -> str:
    """Stand for the fields that a shape keeps. A body kept with fewer would hide the rest."""

    def describe(kind: Any) -> str:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields = {name: field.annotation for name, field in kind.model_fields.items()}
        else:
            fields = kind.__annotations__ if is_typeddict(kind) else {}
        inner = (f"{name}({describe(each)})" for name, each in fields.items())
        return "".join((*inner, *map(describe, get_args(kind))))

    return f"{zlib.crc32(describe(shape).encode()):x}"


def _epoch(moment: datetime | None) -> int | None:
    # What never began can be dated to the year 1.
    return int(moment.timestamp()) if moment and moment.year > 1970 else None


def _to_step(step: JobStep) -> Step:
    start, end = _epoch(step.get("started_at")), _epoch(step.get("completed_at"))
    seconds = max(0, end - start) if start and end else None
    return Step(step["number"], step["name"], step.get("conclusion"), seconds, start)


def iso_timestamp(epoch: int) -> str:
    """Write a time as GitHub does."""
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

"""The fields of GitHub's responses that Laptime uses, and their conversion to model types.

Real answers are looser than GitHub's schema, so nearly everything here may be absent or null.
"""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, field

from bot.github.decoding import Id, Lenient, Payload
from bot.model.job import BLOCKED_STATUSES, Job, Step
from bot.model.run import CalledWorkflow, PullRequest, Repo, Run, Workflow
from bot.model.suspects import Suspect

_UNTITLED_EVENTS = ("schedule", "workflow_dispatch", "workflow_run", "workflow_call", "merge_group")


class Identified(Payload, frozen=True):
    id: Id


class Account(Payload, frozen=True):
    login: str = ""


class Repository(Payload, frozen=True):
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


class InstalledRepositories(Payload, frozen=True):
    repositories: list[Repository]


class CommitAuthor(Payload, frozen=True):
    name: str | None = None


class Commit(Payload, frozen=True):
    message: str = ""
    author: CommitAuthor | None = None

    @property
    def author_name(self) -> str:
        return (self.author.name or "") if self.author else ""


class ComparedCommit(Payload, frozen=True):
    sha: str
    commit: Commit
    author: Account | None = None

    def to_suspect(self) -> Suspect:
        login = self.author.login if self.author else ""
        title = self.commit.message.partition("\n")[0]
        return Suspect(login, self.sha, title, self.commit.author_name)


class ChangedFile(Payload, frozen=True):
    filename: str
    previous_filename: str | None = None


class Comparison(Payload, frozen=True):
    status: str
    commits: list[ComparedCommit]
    files: list[ChangedFile] = field(default_factory=list)


class Sha(Payload, frozen=True):
    sha: str


class PullRequestRef(Payload, frozen=True):
    ref: str = ""
    repo: Identified | None = None


class PullRequestDetails(Payload, frozen=True, kw_only=True):
    title: str = ""
    state: str = "open"
    user: Account | None = None
    head: Sha
    base: PullRequestRef


class NamedRepository(Payload, frozen=True):
    full_name: str = ""


class RunHead(Payload, frozen=True):
    head_repository: NamedRepository | None = None


class LinkedPullRequest(Payload, frozen=True):
    number: Id
    base: PullRequestRef


class ReferencedWorkflow(Payload, frozen=True):
    path: str
    sha: str


class WorkflowRun(Payload, frozen=True, kw_only=True):
    id: Id
    workflow_id: Id
    run_number: Id
    run_attempt: Annotated[int, Meta(ge=0, le=1000)] | None = None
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
    pull_requests: list[Lenient[LinkedPullRequest]] | None = None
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
            commit_author=self.head_commit.author_name if self.head_commit else "",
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
                for request in (item.value for item in self.pull_requests or ())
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


class WorkflowRuns(Payload, frozen=True):
    workflow_runs: list[Lenient[WorkflowRun]]

    @property
    def readable(self) -> list[WorkflowRun]:
        return [item.value for item in self.workflow_runs if item.value]

    @property
    def unreadable(self) -> int:
        return len(self.workflow_runs) - len(self.readable)


class JobStep(Payload, frozen=True):
    number: int
    name: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None


class WorkflowJob(Payload, frozen=True):
    id: Id
    name: str
    run_attempt: Annotated[int, Meta(ge=0, le=1000)] | None = None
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


class JobRunId(Payload, frozen=True):
    run_id: Id


class WorkflowJobs(Payload, frozen=True):
    jobs: list[WorkflowJob]

    @property
    def worth_keeping(self) -> bool:
        return not self.jobs or any(job.status != "completed" for job in self.jobs)


class WorkflowFile(Payload, frozen=True):
    id: Id
    name: str
    path: str = ""
    state: str = "active"
    updated_at: datetime | None = None

    def to_workflow(self) -> Workflow:
        return Workflow(
            self.id,
            self.name,
            self.path,
            active=self.state == "active",
            disabled_for_inactivity=self.state == "disabled_inactivity",
            updated_at=_epoch(self.updated_at) or 0,
        )


class FileContent(Payload, frozen=True):
    content: str = ""
    """The file in base64. It is empty for a file over 1 MB."""


class WorkflowFiles(Payload, frozen=True):
    workflows: list[WorkflowFile]


class Annotation(Payload, frozen=True):
    message: str | None = None
    annotation_level: str | None = None
    path: str | None = None
    start_line: int | None = None

    @property
    def error(self) -> str | None:
        if not self.message or self.annotation_level in ("notice", "warning"):
            return None
        in_a_file = self.path not in (None, ".github")
        return f"{self.path}:{self.start_line}: {self.message}" if in_a_file else self.message

    @property
    def worth_keeping(self) -> bool:
        """An annotation can hold a credential, so it is never stored."""
        return False


class Installation(Payload, frozen=True):
    id: Id
    account: Account | None = None
    repository_selection: str = "selected"


class ErrorMessage(Payload, frozen=True):
    message: str


class InstallationToken(Payload, frozen=True):
    token: str
    expires_at: datetime

    def __repr__(self) -> str:
        return f"InstallationToken(expires_at={self.expires_at})"


class RateLimit(Payload, frozen=True):
    limit: int
    remaining: int
    reset: int


class RateLimits(Payload, frozen=True):
    resources: dict[str, RateLimit]


class Event(Payload, frozen=True):
    """The body of any webhook."""

    repository: Repository | None = None


class RunEvent(Event, frozen=True, kw_only=True):
    workflow_run: WorkflowRun


def _epoch(moment: datetime | None) -> int | None:
    # GitHub can give the year 1 as the date of a job or step that never started.
    return int(moment.timestamp()) if moment and moment.year > 1970 else None


def _to_step(step: JobStep) -> Step:
    start, end = _epoch(step.started_at), _epoch(step.completed_at)
    seconds = max(0, end - start) if start and end else None
    return Step(step.number, step.name, step.conclusion, seconds, start)


def iso_timestamp(epoch: int) -> str:
    """Write a time as GitHub does."""
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

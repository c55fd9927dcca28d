"""Scheduled workflows, and the alert for one that has stopped. Both are stored as JSON."""

from typing import Literal

from msgspec import Struct

from bot.model.run import Workflow

MissedEnding = Literal["", "resumed", "removed", "unwatched"]
"""`removed` means that a person disabled or deleted the workflow, or removed its schedule."""


class Cron(Struct, frozen=True):
    """One entry of a workflow's `on.schedule`."""

    line: str
    timezone: str = "UTC"


class ScheduledWorkflow(Struct, frozen=True):
    repo_id: int
    workflow: Workflow
    crons: tuple[Cron, ...] | None
    """None if the workflow's file could not be read."""
    changed_at: int = 0
    """When the workflow was last enabled, or its cron lines were last seen to change."""
    last_run_at: int | None = None
    """When the latest scheduled run was created."""
    last_run_url: str = ""
    actor: str = ""
    expected_at: int | None = None
    """The first time after the latest run at which the cron lines call for a run."""
    overdue_at: int | None = None
    """When the expected run counts as missed, and no longer as late."""

    @property
    def state(self) -> str:
        return "disabled_inactivity" if self.workflow.disabled_for_inactivity else "active"

    def is_missed(self, now: int) -> bool:
        is_overdue = self.overdue_at is not None and now > self.overdue_at
        return is_overdue or self.workflow.disabled_for_inactivity


class RepoSchedules(Struct, frozen=True):
    """A repository's scheduled workflows, as GitHub reported them at one time."""

    checked_at: int = 0
    workflows: tuple[ScheduledWorkflow, ...] = ()


class MissedAlert(Struct, frozen=True, tag_field="kind", tag="missed"):
    schedule: ScheduledWorkflow
    pings: tuple[str, ...] = ()
    ending: MissedEnding = ""
    resumed_url: str = ""
    """The address of the scheduled run that ended the alert."""

    @property
    def repo_id(self) -> int:
        return self.schedule.repo_id

    @property
    def workflow_id(self) -> int:
        return self.schedule.workflow.id

    @property
    def topic(self) -> str:
        return f"missed:{self.repo_id}:{self.workflow_id}:{self.schedule.last_run_at or 0}"

    @property
    def topics(self) -> set[object]:
        return {self.topic}

    @property
    def is_open(self) -> bool:
        return not self.ending

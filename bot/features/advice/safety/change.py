"""Applies a recommendation's edits, and pairs each job with what it has become."""

from functools import cached_property

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.safety.allowances import allowed_keys
from bot.features.advice.workflow_history import WorkflowHistory
from bot.features.advice.yaml_edits import apply_edits
from bot.features.graph.job_tree import JobNode, JobTree
from bot.model.workflow_file import FileSet, JobDefinition, WorkflowFile


class Change(Struct, frozen=True, dict=True):
    """A workflow before and after one recommendation's edits."""

    workflow: WorkflowHistory
    recommendation: Recommendation
    files: tuple[tuple[WorkflowFile, WorkflowFile], ...]
    """The old and the new version of each edited file."""
    after: JobTree

    @property
    def before(self) -> JobTree:
        return self.workflow.matcher.tree

    @property
    def allowed(self) -> tuple[str, ...]:
        return allowed_keys(self.recommendation)

    @cached_property
    def successors(self) -> dict[str, JobNode | None]:
        """For each old job's key, the job that now runs its steps, if there is one."""
        return {
            key: self.after.by_key.get(key) or self._merged_into(node)
            for key, node in self.before.by_key.items()
        }

    @cached_property
    def changed_jobs(self) -> list[tuple[JobNode, JobNode]]:
        """The old and the new version of each job that was edited or merged."""
        return [
            (old, new)
            for key, old in self.before.by_key.items()
            if (new := self.successors[key]) and (new.key != key or new.job.node != old.job.node)
        ]

    def _merged_into(self, old: JobNode) -> JobNode | None:
        steps = [step.node for step in old.job.steps]
        for new in self.after.children.get(old.scope, ()):
            kept = [step.node for step in new.job.steps]
            was = self.before.by_key.get(new.key)
            if was and was.job.node != new.job.node and all(step in kept for step in steps):
                return new
        return None


def job_leaves(job: JobDefinition) -> set[tuple[str, str]]:
    """List a job's keys and values, with the steps in a group listed like any others."""
    return {(key.replace("steps.parallel.", "steps."), value) for key, value in job.node.leaves()}


def apply_change(recommendation: Recommendation, workflow: WorkflowHistory) -> Change:
    """Apply the edits as a user would. Raise UnreadableFile if they break a file."""
    # PyYAML is slow to load, and most answers read no file.
    from bot.model.workflow_parser import parse_workflow_file

    old = {str(node.file.ref): node.file for node in workflow.matcher.tree.by_key.values()}
    new = {
        name: parse_workflow_file(apply_edits(old[name], edits), old[name].ref)
        for name, edits in map_reduce(recommendation.edits, lambda edit: edit.file).items()
    }
    files = {file.ref: file for file in (old | new).values()}
    tree = JobTree(FileSet(files[workflow.top_file.ref], files))
    return Change(workflow, recommendation, tuple((old[name], new[name]) for name in new), tree)

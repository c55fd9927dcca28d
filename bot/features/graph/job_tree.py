"""The places that a job can have in a workflow: one for each way down through its calls."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from bot.model.workflow_file import MAX_CALL_DEPTH, FileSet, JobDefinition, WorkflowFile

_MAX_CALLED_NODES = 5000
"""Ten files of ten calls each would otherwise make billions."""


class JobNode(Struct, frozen=True, eq=False, dict=True):
    key: str
    """Its ids in the YAML joined by `/`, outermost caller first."""
    job: JobDefinition
    file: WorkflowFile
    caller: "JobNode | None"

    @cached_property
    def path(self) -> "tuple[JobNode, ...]":
        """Its callers, outermost first, and then itself."""
        return (*self.caller.path, self) if self.caller else (self,)

    @property
    def scope(self) -> str:
        """Its caller's key, which is empty in the top file."""
        return self.caller.key if self.caller else ""

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The keys of what its own `needs` names."""
        return tuple(map(self.sibling_key, self.job.needs))

    def sibling_key(self, job_id: str) -> str:
        return f"{self.scope}/{job_id}" if self.caller else job_id


class JobTree:
    """A call is left closed if its file is missing, is one of its own callers, or lies too deep."""

    def __init__(self, files: FileSet) -> None:
        self.by_key: dict[str, JobNode] = {}
        self.children: dict[str, list[JobNode]] = {}
        """The places under each open call's key, and the top file's under the empty key."""
        waiting = deque(self._add_file(files.top, None))
        room = _MAX_CALLED_NODES
        while waiting:
            caller = waiting.popleft()
            file = _called_file(caller, files)
            if file and len(file.jobs) <= room:
                room -= len(file.jobs)
                waiting += self._add_file(file, caller)

    def leaves(self, key: str = "") -> Iterator[JobNode]:
        """List the jobs and closed calls at or under a key."""
        if key not in self.children:
            yield self.by_key[key]
        for place in self.children.get(key, ()):
            yield from self.leaves(place.key)

    def leaf_needs(self, place: JobNode) -> tuple[str, ...]:
        """List the leaves that a place waits for. With no needs of its own, it has its caller's."""
        needs = next((node.needs for node in reversed(place.path) if node.needs), ())
        return tuple(leaf.key for need in needs for leaf in self.leaves(need))

    def _add_file(self, file: WorkflowFile, caller: JobNode | None) -> list[JobNode]:
        prefix = f"{caller.key}/" if caller else ""
        places = [JobNode(prefix + job.id, job, file, caller) for job in file.jobs.values()]
        self.children[prefix[:-1]] = places
        self.by_key |= {place.key: place for place in places}
        return places


def _called_file(caller: JobNode, files: FileSet) -> WorkflowFile | None:
    ref = caller.file.ref.resolve(caller.job.uses)
    if ref is None or len(caller.path) >= MAX_CALL_DEPTH:
        return None
    return None if any(node.file.ref == ref for node in caller.path) else files.called.get(ref)

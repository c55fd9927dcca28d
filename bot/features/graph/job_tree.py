"""The tree of a workflow's job definitions, including those in the reusable workflows it calls."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from bot.model.workflow_file import MAX_CALL_DEPTH, FileSet, JobDefinition, WorkflowFile

_MAX_CALLED_NODES = 5000
"""Without a limit, ten files with ten calls each would expand to billions of nodes."""
_LOW_TRUST_EVENTS = frozenset({"pull_request_target", "issue_comment", "workflow_run"})
"""The events whose runs can only read caches, unless the file sets `cache-mode`."""


class JobNode(Struct, frozen=True, eq=False, dict=True):
    """A job definition, as reached through one particular sequence of workflow calls."""

    key: str
    """The YAML ids of the job's callers and of the job, joined by `/`, outermost first."""
    job: JobDefinition
    file: WorkflowFile
    caller: "JobNode | None"

    @cached_property
    def path(self) -> "tuple[JobNode, ...]":
        """The node's callers, outermost first, followed by the node itself."""
        return (*self.caller.path, self) if self.caller else (self,)

    @property
    def scope(self) -> str:
        """The key of the node's caller, or an empty string for a job in the top-level file."""
        return self.caller.key if self.caller else ""

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The keys of the jobs listed in this job's `needs`."""
        return tuple(map(self.sibling_key, self.job.needs))

    @property
    def can_restore_cache(self) -> bool:
        return self._cache_modes <= {"write", "read"}

    @property
    def can_save_cache(self) -> bool:
        if not self._cache_modes:
            events = self.path[0].file.triggers.keys()
            return not (events and events <= _LOW_TRUST_EVENTS)
        return self._cache_modes <= {"write", "write-only"}

    @property
    def _cache_modes(self) -> set[str]:
        """Each `cache-mode` that limits the job. A job's own mode replaces that of its file."""
        modes = (
            node.job.node.get("cache-mode").text or node.file.root.get("cache-mode").text
            for node in self.path
        )
        return {mode.lower() for mode in modes if mode}

    def sibling_key(self, job_id: str) -> str:
        return f"{self.scope}/{job_id}" if self.caller else job_id


class JobTree:
    """All job nodes of a workflow, with calls to reusable workflows expanded.

    A call is not expanded if its file is missing, if it is recursive, or if it is nested too
    deeply.
    """

    def __init__(self, files: FileSet) -> None:
        self.by_key: dict[str, JobNode] = {}
        self.children: dict[str, list[JobNode]] = {}
        """The nodes inside each expanded call, by its key. The top file has the empty key."""
        waiting = deque(self._add_file(files.top, None))
        nodes_left = _MAX_CALLED_NODES
        while waiting:
            caller = waiting.popleft()
            file = _called_file(caller, files)
            if file and len(file.jobs) <= nodes_left:
                nodes_left -= len(file.jobs)
                waiting += self._add_file(file, caller)

    def leaves(self, key: str = "") -> Iterator[JobNode]:
        """Yield the jobs and unexpanded calls at or under a key."""
        if key not in self.children:
            yield self.by_key[key]
        for node in self.children.get(key, ()):
            yield from self.leaves(node.key)

    def leaf_needs(self, node: JobNode) -> tuple[str, ...]:
        """Return the keys of the leaves that a node waits for.

        A node without `needs` inherits the needs of its caller.
        """
        needs = next((level.needs for level in reversed(node.path) if level.needs), ())
        return tuple(leaf.key for need in needs for leaf in self.leaves(need))

    def upstream_keys(self, node: JobNode) -> set[str]:
        """Return the keys of all the leaves that end before a node starts."""
        upstream: set[str] = set()
        waiting = [node]
        while waiting:
            new = set(self.leaf_needs(waiting.pop())) - upstream
            upstream |= new
            waiting += [self.by_key[key] for key in new]
        return upstream

    def _add_file(self, file: WorkflowFile, caller: JobNode | None) -> list[JobNode]:
        prefix = f"{caller.key}/" if caller else ""
        nodes = [JobNode(prefix + job.id, job, file, caller) for job in file.jobs.values()]
        self.children[prefix[:-1]] = nodes
        self.by_key |= {node.key: node for node in nodes}
        return nodes


def _called_file(caller: JobNode, files: FileSet) -> WorkflowFile | None:
    ref = caller.file.ref.resolve(caller.job.uses)
    if ref is None or len(caller.path) >= MAX_CALL_DEPTH:
        return None
    return None if any(node.file.ref == ref for node in caller.path) else files.called.get(ref)

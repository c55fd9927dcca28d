"""A parsed workflow file and the files that it calls. Expressions are kept as text."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct, field

from bot.model.names import REPO_PATTERN
from bot.model.yaml_node import Data, Node

MAX_CALL_DEPTH = 10
"""GitHub's limit on the nesting of calls, counting the top file."""
MAX_CALLED_FILES = 50
MAX_FILE_BYTES = 1_000_000
MAX_CALLED_BYTES = 1_000_000
"""The limit on the total size of the files that one workflow calls."""

EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'$])*?)\}\}")
LOCAL_PREFIX = r"[.$]/"
"""Matches the start of a `uses` value that names the repository and commit of its own file."""

_CALL_PATTERN = re.compile(
    rf"(?:{LOCAL_PREFIX}|(?P<repo>{REPO_PATTERN})/)"
    r"(?P<path>\.github/workflows/[\w .+-]{1,200}\.ya?ml)"
    r"(?(repo)@(?P<ref>[\w./+@-]{1,255}))"
)


class FileRef(Struct, frozen=True):
    """A file's location. Without `repo` and `ref`, it is in the same commit as the run's file."""

    path: str
    repo: str = ""
    ref: str = ""

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}@{self.ref}" if self.repo else self.path

    def resolve(self, uses: str) -> "FileRef | None":
        """Resolve a `uses` value in this file to the workflow file that it calls."""
        if not (call := _CALL_PATTERN.fullmatch(uses)):
            return None
        return FileRef(call["path"], call["repo"] or self.repo, call["ref"] or self.ref)


class Trigger(Struct, frozen=True):
    event: str
    line: int
    branches: tuple[str, ...] = ()
    branches_ignore: tuple[str, ...] = ()
    filters_tags: bool = False
    crons: tuple[str, ...] = ()


class Concurrency(Struct, frozen=True):
    group: str
    cancel_in_progress: str
    line: int
    keeps_queue: bool
    """Whether `queue` asks for every pending run to be kept. An expression counts as true."""

    @property
    def cancels(self) -> bool:
        """Whether runs in progress can be cancelled. An expression counts as true."""
        return self.cancel_in_progress.lower() not in ("", "false")


class MatrixAxis(Struct, frozen=True):
    name: str
    """Such as `os`, or `build.os` where the values are objects."""
    values: tuple[str, ...]
    """The literal values of the axis, including the values under `include`."""
    computed: bool
    """Whether an expression can add values at run time."""


class Matrix(Struct, frozen=True):
    axes: tuple[MatrixAxis, ...]
    computed: bool
    is_plain: bool
    """Whether the matrix has only lists of scalars, with no `include`, `exclude` or expression."""
    line: int


class StepDefinition(Struct, frozen=True):
    name: str
    uses: str
    run: str
    inputs: Mapping[str, str]
    node: Node
    path: tuple[str | int, ...]
    """The step's position in its job's node, such as `("steps", 1, "parallel", 0)`."""

    @property
    def line(self) -> int:
        return self.node.line

    @property
    def id(self) -> str:
        return self.node.get("id").text

    @property
    def background(self) -> bool:
        """Whether the step goes on while later steps run. An expression counts as true."""
        return self.node.get("background").text.lower() not in ("", "false")

    @property
    def action(self) -> str:
        """The action that the step uses, in lower case and without its version."""
        return self.uses.partition("@")[0].lower()

    @property
    def is_local(self) -> bool:
        return bool(re.match(LOCAL_PREFIX, self.uses))

    @property
    def commands(self) -> list[str]:
        """The commands of the step's script, without comment lines."""
        parts = re.split(r"[\n;]|&&", self.run.replace("\\\n", " "))
        return [command for part in parts if (command := part.strip()) and command[0] != "#"]

    @property
    def title(self) -> str:
        """The name that GitHub shows for this step."""
        return self.name or "Run " + (self.uses or self.run.strip().partition("\n")[0])


class JobDefinition(Struct, frozen=True, dict=True):
    id: str
    name: str
    needs: tuple[str, ...]
    matrix: Matrix | None
    uses: str
    inputs: Mapping[str, str]
    """The job's `with` values."""
    runs_on: tuple[str, ...]
    timeout_minutes: str
    environment: str
    condition: str
    """The job's `if` expression."""
    concurrency: Concurrency | None
    steps: tuple[StepDefinition, ...]
    """The steps in file order, including those in `parallel` groups, and without waits."""
    outputs: tuple[str, ...]
    node: Node

    @property
    def line(self) -> int:
        return self.node.line

    @property
    def max_parallel(self) -> int | None:
        written = self.node.get("strategy").get("max-parallel").text
        return int(written) if re.fullmatch("[0-9]{1,4}", written) else None

    def with_steps_before(self, step: StepDefinition, added: Sequence[Data]) -> Node:
        """Return the job's node with new steps before a step, or before the group that holds it."""
        items, index = self.node.get("steps").items, int(step.path[1])
        return self.node.with_value(["steps"], [*items[:index], *added, *items[index:]])

    @cached_property
    def text(self) -> str:
        """The job's whole definition in lower case, with one `key: value` line for each scalar."""
        return "\n".join(f"{key}: {value}" for key, value in self.node.leaves()).lower()

    @cached_property
    def needs_read(self) -> frozenset[str]:
        """The jobs in `needs` whose outputs or result this job reads."""
        named = set(re.findall(r"\bneeds(?:\.|\[')([\w*-]+)", self.text))
        reads_all = "*" in named or re.search(r"\( *needs *\)|\bneeds\[(?!')", self.text)
        return frozenset(need for need in self.needs if reads_all or need.lower() in named)


class WorkflowFile(Struct, frozen=True, dict=True):
    ref: FileRef
    name: str
    triggers: Mapping[str, Trigger]
    concurrency: Concurrency | None
    input_defaults: Mapping[str, str]
    jobs: Mapping[str, JobDefinition]
    """The jobs by id, in file order. Every job in `needs` exists, and there are no cycles."""
    root: Node
    lines: tuple[str, ...]

    @cached_property
    def calls(self) -> tuple[FileRef, ...]:
        refs = (self.ref.resolve(job.uses) for job in self.jobs.values())
        return tuple(dict.fromkeys(ref for ref in refs if ref))


class FileSet(Struct, frozen=True):
    """A workflow's file and the files that it calls. Fetch `unfetched` until it is empty."""

    top: WorkflowFile
    called: Mapping[FileRef, WorkflowFile | None] = field(default_factory=dict)
    """None stands for a file that could not be read."""

    @property
    def unfetched(self) -> tuple[FileRef, ...]:
        """The called files that have not been fetched, at the shallowest level that has any."""
        visited, level = {self.top.ref}, [self.top]
        for _ in range(MAX_CALL_DEPTH - 1):
            refs = dict.fromkeys(ref for file in level for ref in file.calls if ref not in visited)
            if missing := [ref for ref in refs if ref not in self.called]:
                return tuple(missing[: max(0, MAX_CALLED_FILES - len(self.called))])
            visited.update(refs)
            level = [file for ref in refs if (file := self.called[ref])]
        return ()

    def with_files(self, fetched: Mapping[FileRef, WorkflowFile | None]) -> "FileSet":
        return FileSet(self.top, {**self.called, **fetched})

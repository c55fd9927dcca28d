"""What a workflow file says, and the files that it calls. Expressions stay as they were written."""

import re
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, field

from bot.model.names import REPO_PATTERN
from bot.model.yaml_node import Node

MAX_CALL_DEPTH = 10
"""GitHub's limit on the nesting of calls, counting the top file."""
MAX_CALLED_FILES = 50
MAX_FILE_BYTES = 1_000_000
MAX_CALLED_BYTES = 1_000_000
"""Of all the files that one workflow calls."""

EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'$])*?)\}\}")

_CALL_PATTERN = re.compile(
    rf"(?:\.|(?P<repo>{REPO_PATTERN}))/(?P<path>\.github/workflows/[\w .+-]{{1,200}}\.ya?ml)"
    r"(?(repo)@(?P<ref>[\w./+@-]{1,255}))"
)


class FileRef(Struct, frozen=True):
    """Where a file is. With no `repo` and `ref`, it is in the commit of the run's own file."""

    path: str
    repo: str = ""
    ref: str = ""

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}@{self.ref}" if self.repo else self.path

    def resolve(self, uses: str) -> "FileRef | None":
        """Find what a `uses` in this file calls: `./` means this file's repository and commit."""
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

    @property
    def cancels(self) -> bool:
        """Whether it ever does: an expression counts."""
        return self.cancel_in_progress.lower() not in ("", "false")


class MatrixAxis(Struct, frozen=True):
    name: str
    """Such as `os`, or `build.os` where the values are objects."""
    values: tuple[str, ...]
    """Those that are written out, under `include` too."""
    computed: bool
    """Whether more may come at run time."""


class Matrix(Struct, frozen=True):
    axes: tuple[MatrixAxis, ...]
    computed: bool
    is_plain: bool
    """Whether it is just lists of scalars, with no `include`, `exclude` or expression."""
    line: int


class StepDefinition(Struct, frozen=True):
    name: str
    uses: str
    run: str
    inputs: Mapping[str, str]
    line: int

    @property
    def title(self) -> str:
        """What GitHub calls it in a job's steps."""
        return self.name or "Run " + (self.uses or self.run.strip().partition("\n")[0])


class JobDefinition(Struct, frozen=True, dict=True):
    id: str
    name: str
    needs: tuple[str, ...]
    matrix: Matrix | None
    uses: str
    inputs: Mapping[str, str]
    """Its `with`."""
    runs_on: tuple[str, ...]
    timeout_minutes: str
    environment: str
    condition: str
    """Its `if`."""
    concurrency: Concurrency | None
    steps: tuple[StepDefinition, ...]
    outputs: tuple[str, ...]
    node: Node

    @property
    def line(self) -> int:
        return self.node.line

    @property
    def max_parallel(self) -> int | None:
        written = self.node.get("strategy").get("max-parallel").text
        return int(written) if re.fullmatch("[0-9]{1,4}", written) else None

    @cached_property
    def text(self) -> str:
        """All that it says, a line for each key, in lower case."""
        return "\n".join(f"{key}: {value}" for key, value in self.node.leaves()).lower()

    @cached_property
    def needs_read(self) -> frozenset[str]:
        """The needs whose outputs or result it reads."""
        named = set(re.findall(r"\bneeds(?:\.|\[')([\w*-]+)", self.text))
        every = "*" in named or re.search(r"\( *needs *\)|\bneeds\[(?!')", self.text)
        return frozenset(need for need in self.needs if every or need.lower() in named)


class WorkflowFile(Struct, frozen=True, dict=True):
    ref: FileRef
    name: str
    triggers: Mapping[str, Trigger]
    concurrency: Concurrency | None
    input_defaults: Mapping[str, str]
    jobs: Mapping[str, JobDefinition]
    """By id, in the file's order. Their needs exist, and form no loop."""
    root: Node
    lines: tuple[str, ...]

    @cached_property
    def calls(self) -> tuple[FileRef, ...]:
        found = (self.ref.resolve(job.uses) for job in self.jobs.values())
        return tuple(dict.fromkeys(ref for ref in found if ref))


class FileSet(Struct, frozen=True):
    """A workflow's file and those that it calls. Fetch what is `unfetched` until nothing is."""

    top: WorkflowFile
    called: Mapping[FileRef, WorkflowFile | None] = field(default_factory=dict)
    """None stands for a file that could not be read."""

    @property
    def unfetched(self) -> tuple[FileRef, ...]:
        """The nearest level of called files that has not been asked for."""
        seen, level = {self.top.ref}, [self.top]
        for _ in range(MAX_CALL_DEPTH - 1):
            refs = dict.fromkeys(ref for file in level for ref in file.calls if ref not in seen)
            if unasked := [ref for ref in refs if ref not in self.called]:
                return tuple(unasked[: max(0, MAX_CALLED_FILES - len(self.called))])
            seen.update(refs)
            level = [file for ref in refs if (file := self.called[ref])]
        return ()

    def with_files(self, fetched: Mapping[FileRef, WorkflowFile | None]) -> "FileSet":
        return FileSet(self.top, {**self.called, **fetched})

"""Recognizes sharded test matrices, and edits jobs to add or balance shards."""

import re
from collections.abc import Collection

from bot.model.workflow_file import JobDefinition
from bot.model.yaml_node import Node

_SHARD_AXIS = re.compile(r"(?i)shard|chunk|partition|split|slice|bucket")
_SHARD_WORD = re.compile(r"(?i)^(?:shard|group|part|chunk|batch)[-_ ]?")
_BALANCES_BY_TIME = re.compile(
    r"least_duration|durations-path|timings|knapsack|by[-_ ](?:run)?time"
)
_SHARD_FLAG = re.compile(r"--(?:shard|splits|partition)\b")
_LAUNCHERS = (
    r"(?:\w+=\S+ )*(?:(?:npx|bunx|cargo|xvfb-run|(?:pnpm|yarn)(?: exec)?|(?:uv|poetry|pipenv) run"
    r"|python3? -m) )*(?:[\w.]+/)*"
)
"""Matches command prefixes that pass flags on to a test runner, unlike `npm run` or `sh -c`."""
_SHARD_FLAGS_BY_RUNNER = (
    (r"pytest", "--splits {count} --group {index}"),
    (r"jest|vitest|playwright test", "--shard={index}/{count}"),
    (r"nextest run", "--partition count:{index}/{count}"),
)


def is_shard_axis(name: str, values: Collection[str]) -> bool:
    """Return whether a matrix axis selects a shard, judging by its name or its values.

    Consecutive numbers from 0 or 1 count as shards, but `node: [20, 22]` does not.
    """
    if _SHARD_AXIS.search(name):
        return True
    numbers = {_SHARD_WORD.sub("", value).partition("/")[0] for value in values}
    sequences = ({str(first + offset) for offset in range(len(values))} for first in (0, 1))
    return len(values) > 1 and numbers in sequences and not re.search("(?i)version|level", name)


def has_shard_flag(job: JobDefinition) -> bool:
    return bool(_SHARD_FLAG.search(job.text))


def balances_by_time(job: JobDefinition) -> bool:
    return bool(_BALANCES_BY_TIME.search(job.text))


def with_shards(job: JobDefinition, step_name: str, count: int) -> tuple[Node, bool]:
    """Return the job with a shard axis added, and whether that edit is all that is needed.

    For an unknown test runner no step gets the shard, so the safety check withholds the edit.
    """
    index = "${{ matrix.shard }}"
    node = job.node.with_value(["strategy", "matrix", "shard"], range(1, count + 1), before="steps")
    if "matrix." in job.name:
        node = node.with_value(["name"], f"{job.name} ({index})")
    # A shard covers only part of the code, so it would miss a threshold for coverage.
    for step in () if "fail-under" in job.text else job.steps:
        command = step.run.strip()
        templates = (
            template
            for tool, template in _SHARD_FLAGS_BY_RUNNER
            if re.match(rf"{_LAUNCHERS}(?:{tool})(?!\S)", command)
        )
        flags = next(templates, None)
        if flags and step.title == step_name and not re.search(r"[\n;&|#>]", command):
            added = flags.format(index=index, count=count)
            sharded = node.with_value([*step.path, "run"], f"{command} {added}")
            # `--splits` also needs the pytest-split plugin to be installed.
            return sharded, "--splits" not in added
    return node, False


def with_balanced_shards(job: JobDefinition) -> Node | None:
    """Make pytest-split balance by recorded times. Return None for other test runners."""
    for step in job.steps:
        if "--splits" in step.run:
            flags = "--splitting-algorithm least_duration --splits"
            return job.node.with_value([*step.path, "run"], step.run.replace("--splits", flags))
    return None

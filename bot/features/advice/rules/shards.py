"""Matrices that share tests out, and how to tell a test runner which share is its own."""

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
"""What may stand before a test runner and still pass it a flag. `npm run` and `sh -c` do not."""
_SHARD_FLAGS_BY_RUNNER = (
    (r"pytest", "--splits {count} --group {index}"),
    (r"jest|vitest|playwright test", "--shard={index}/{count}"),
    (r"nextest run", "--partition count:{index}/{count}"),
)


def is_shard_axis(name: str, values: Collection[str]) -> bool:
    """Go by the name, or by values that count from 0 or 1. `node: [20, 22]` does not."""
    if _SHARD_AXIS.search(name):
        return True
    numbers = {_SHARD_WORD.sub("", value).partition("/")[0] for value in values}
    runs = ({str(first + n) for n in range(len(values))} for first in (0, 1))
    return len(values) > 1 and numbers in runs and not re.search("(?i)version|level", name)


def has_shard_flag(job: JobDefinition) -> bool:
    return bool(_SHARD_FLAG.search(job.text))


def balances_by_time(job: JobDefinition) -> bool:
    return bool(_BALANCES_BY_TIME.search(job.text))


def with_shards(job: JobDefinition, step_name: str, count: int) -> tuple[Node, bool]:
    """Add an axis of shards, and tell whether the test command could be given its flag."""
    index = "${{ matrix.shard }}"
    node = job.node.with_value(["strategy", "matrix", "shard"], range(1, count + 1), before="steps")
    if "matrix." in job.name:
        node = node.with_value(["name"], f"{job.name} ({index})")
    for at, step in enumerate(job.steps):
        command = step.run.strip()
        fits = (
            f
            for tool, f in _SHARD_FLAGS_BY_RUNNER
            if re.match(rf"{_LAUNCHERS}(?:{tool})(?!\S)", command)
        )
        flags = next(fits, None)
        if flags and step.title == step_name and not re.search(r"[\n;&|#>]", command):
            added = flags.format(index=index, count=count)
            return node.with_value(
                ["steps", at, "run"], f"{command} {added}"
            ), "--splits" not in added
    return _with_env_variable(node, "SHARD", f"{index}/{count}"), False


def with_balanced_shards(job: JobDefinition) -> Node:
    """Have pytest-split go by recorded times. Any other runner is left to read a variable."""
    for at, step in enumerate(job.steps):
        if "--splits" in step.run:
            flags = "--splitting-algorithm least_duration --splits"
            return job.node.with_value(["steps", at, "run"], step.run.replace("--splits", flags))
    return _with_env_variable(job.node, "SPLIT_BY", "timings")


def _with_env_variable(job: Node, name: str, value: str) -> Node:
    return job.with_value(["env", name], value, before="steps")

"""Parsing of a workflow file. Unknown keys are ignored, because GitHub keeps adding keys."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from bot.model.bounded_yaml import UnreadableFile, read_yaml
from bot.model.workflow_file import (
    Concurrency,
    FileRef,
    JobDefinition,
    Matrix,
    MatrixAxis,
    StepDefinition,
    Trigger,
    WorkflowFile,
)
from bot.model.yaml_node import Node

_CONTROL_STEP_KEYS = frozenset({"wait", "wait-all", "cancel"})


def parse_workflow_file(content: str | bytes, ref: FileRef) -> WorkflowFile:
    """Parse a workflow file, or raise UnreadableFile if it is invalid or exceeds a limit."""
    try:
        root, lines = read_yaml(content)
        jobs = _parse_jobs(root.get("jobs"))
    except UnreadableFile as error:
        raise UnreadableFile(f"{ref} {error}.") from None
    inputs = root.get("on").get("workflow_call").get("inputs").entries
    return WorkflowFile(
        ref=ref,
        name=root.get("name").text,
        triggers=_parse_triggers(root.get("on")),
        concurrency=_parse_concurrency(root.get("concurrency")),
        input_defaults={name.lower(): node.get("default").text for name, node in inputs.items()},
        jobs=jobs,
        root=root,
        lines=lines,
    )


def _parse_triggers(on: Node) -> dict[str, Trigger]:
    events = on.entries or {item.text: item for item in on.items}
    return {
        event: Trigger(
            event,
            node.line,
            node.get("branches").texts,
            node.get("branches-ignore").texts,
            filters_tags=bool({"tags", "tags-ignore"} & node.entries.keys()),
            crons=tuple(cron for item in node.items if (cron := item.get("cron").text)),
        )
        for event, node in events.items()
    }


def _parse_concurrency(node: Node) -> Concurrency | None:
    group = node.text or node.get("group").text
    if not group:
        return None
    keeps_queue = node.get("queue").text.lower() not in ("", "single")
    return Concurrency(group, node.get("cancel-in-progress").text, node.line, keeps_queue)


def _parse_jobs(node: Node) -> dict[str, JobDefinition]:
    ids = {key.lower(): key for key in node.entries if key and "/" not in key}
    jobs = {key: _parse_job(key, node.get(key), ids) for key in ids.values()}
    if not jobs:
        raise UnreadableFile("has no jobs")
    try:
        TopologicalSorter({key: job.needs for key, job in jobs.items()}).prepare()
    except CycleError:
        raise UnreadableFile("has jobs that need each other in a loop") from None
    return jobs


def _parse_job(key: str, node: Node, ids: Mapping[str, str]) -> JobDefinition:
    needs = (ids.get(need.lower()) for need in node.get("needs").texts)
    runs_on, environment = node.get("runs-on"), node.get("environment")
    return JobDefinition(
        id=key,
        name=node.get("name").text,
        needs=tuple(dict.fromkeys(need for need in needs if need)),
        matrix=_parse_matrix(node.get("strategy")),
        uses=node.get("uses").text.strip(),
        inputs=_parse_inputs(node),
        runs_on=runs_on.texts or runs_on.get("labels").texts,
        timeout_minutes=node.get("timeout-minutes").text,
        environment=environment.text or environment.get("name").text,
        condition=node.get("if").text,
        concurrency=_parse_concurrency(node.get("concurrency")),
        steps=tuple(_parse_steps(node.get("steps"), ("steps",))),
        outputs=tuple(node.get("outputs").entries),
        node=node,
    )


def _parse_steps(steps: Node, path: tuple[str | int, ...]) -> Iterator[StepDefinition]:
    for index, node in enumerate(steps.items):
        if "parallel" in node.entries:
            yield from _parse_steps(node.get("parallel"), (*path, index, "parallel"))
        elif _CONTROL_STEP_KEYS.isdisjoint(node.entries):
            name, uses, run = (node.get(key).text for key in ("name", "uses", "run"))
            yield StepDefinition(name, uses, run, _parse_inputs(node), node, (*path, index))


def _parse_inputs(node: Node) -> dict[str, str]:
    return {name.lower(): entry.text for name, entry in node.get("with").entries.items()}


def _parse_matrix(strategy: Node) -> Matrix | None:
    node = strategy if strategy.text else strategy.get("matrix")
    if not node.value:
        return None
    lists = {key: entry for key, entry in node.entries.items() if key not in ("include", "exclude")}
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, value in (*Node.of(lists).leaves(), *node.get("include").leaves()):
        values[name][value] = None
    # An expression in place of the whole matrix, or of its `include`, can add to any axis.
    unknown = any(values.pop("", ())) or bool(node.text)
    axes = tuple(_parse_axis(name, tuple(choices), unknown) for name, choices in values.items())
    computed = unknown or any(axis.computed for axis in axes)
    scalars = all(item.text for node in lists.values() for item in node.items)
    plain = scalars and not computed and len(lists) == len(node.entries) == len(axes) > 0
    return Matrix(axes, computed, plain, node.line)


def _parse_axis(name: str, values: tuple[str, ...], unknown: bool) -> MatrixAxis:
    written = tuple(value for value in values if "${{" not in value)
    return MatrixAxis(name, written, unknown or len(written) < len(values))

"""The tools that an agent is offered, with their arguments taken from the command table."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bot.commands.definition import Command, Option, Request
from bot.commands.parsing import parse_arguments
from bot.commands.table import find_command
from bot.model.errors import UsageError, did_you_mean, quoted

_TIMEOUT = Option(
    "timeout",
    "Seconds to wait (default 50). Many clients end a call after 60",
    "number",
    maximum=1500,
)
_RUN_HELP = (
    "HEAD for the checkout's current commit; a link to a run, job, commit or pull request; a run "
    "id; or owner/repo. The default repository is the checkout's origin"
)
_PRESENTATION_OPTIONS = ("public", "csv", "more", "yaml", "top")
"""These options change how a reply is shown, and not its data. Every tool has its own `top`."""
_TOP_FAILURES = 5
"""The default `top` of the tools that list failures, each of which has a log excerpt."""
_JSON_TYPES = {"text": "string", "choice": "string", "number": "integer", "flag": "boolean"}


class Tool(Struct, frozen=True):
    name: str
    command: Command
    description: str
    options: tuple[Option, ...]
    defaults: Mapping[str, str]

    @property
    def input_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {option.name: _schema_of(option) for option in self.options},
            "additionalProperties": False,
        }

    def validate(self, arguments: Mapping[str, object]) -> dict[str, str]:
        """Check a call's arguments, and return them with the defaults as option values."""
        known = {option.name: option for option in self.options}
        values = dict(self.defaults)
        for name, value in arguments.items():
            if name not in known:
                hint = did_you_mean(name, known) or f" It has: {', '.join(known)}."
                raise UsageError(f"{self.name} has no argument {quoted(name)}.{hint}")
            if not isinstance(value, str | int | float | None):
                raise UsageError(f"{name}: takes one value. {known[name].help}.")
            if value is not None and value != "":
                text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
                values[name] = known[name].validate(text)
        return values

    def request(self, values: Mapping[str, str]) -> Request:
        given = {name: text for name, text in values.items() if self.command.option(name)}
        if "timeout" in given:
            given["timeout"] += "s"
        return parse_arguments(self.command, (), given, terminal=True)


def _schema_of(option: Option) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _JSON_TYPES[option.kind], "description": option.help}
    if option.choices:
        schema["enum"] = list(option.choices)
    return schema


def _options_of(command: Command) -> list[Option]:
    """List a command's options, without the terminal's own, which name local files."""
    return [
        replace(option, help=_RUN_HELP) if option.name == "run" else option
        for option in command.options_for(terminal=False)
        if option.name not in _PRESENTATION_OPTIONS
    ]


def _top_option(default: int) -> Option:
    return Option("top", f"The most items in each list (default {default})", "number", maximum=1000)


def _tool(name: str, description: str, top: int = 10, **defaults: str) -> Tool:
    command = find_command(name)
    options = (*_options_of(command), _top_option(top))
    return Tool(name, command, description, options, {"top": str(top), **defaults})


def _wait_tool(description: str) -> Tool:
    command = find_command("watch")
    options = (
        *(option for option in _options_of(command) if option.name in ("run", "pr", "workflow")),
        _TIMEOUT,
        Option("fail-fast", "Return at the first failed job (default true)", "flag"),
        _top_option(_TOP_FAILURES),
    )
    defaults = {
        "top": str(_TOP_FAILURES),
        "timeout": "50",
        "fail-fast": "yes",
        "exit-status": "yes",
    }
    return Tool("wait", command, description, options, defaults)


TOOLS = (
    _wait_tool(
        "Wait for CI. Call this after every push, instead of polling or sleeping. With no "
        "arguments it waits for all workflows of the checkout's HEAD, including those that have "
        "yet to start. It returns at the first failed job, at the end, or at the timeout. If "
        "`state` is `running`, call it again; `remaining_seconds` estimates the time left. If it "
        "is `failed`, `failures` holds the same diagnoses as `why`, so there is no need to call "
        "that too. Only `passed` means that CI is green."
    ),
    _tool(
        "why",
        "Explain why CI failed, and whether this change caused it. Call this instead of reading "
        "logs, and before changing code to fix CI. With no run it explains the checkout's HEAD; "
        "give owner/repo for a repository's latest failure, which may be someone else's. Each "
        "failed job has the log lines that matter, its failed tests, the evidence and a "
        "`diagnosis`: `new` (it passed before this change, so fix the change), `inherited` (the "
        "base branch fails the same way, so this change is not the cause), `flaky` (the same "
        "failure has passed on a re-run, so re-run it), `infrastructure` (the runner or network, "
        "so re-run it) or `unknown` (the evidence is too weak, so judge from the lines).",
        top=_TOP_FAILURES,
    ),
    _tool(
        "status",
        "List what is broken, stuck, waiting or running in a repository now. Call this to learn "
        "whether the default branch is red, since when and why, or when asked how CI is doing. "
        "For your own commit, call `wait` or `why` instead.",
    ),
    _tool(
        "run",
        "Describe a run as it is now, without waiting: its result, its slowest jobs, the change "
        "from its usual time, and the time left. Call this to see where one run's time went. For "
        "HEAD, a commit or a pull request it lists the workflows; add `workflow` for one's jobs.",
    ),
    _tool(
        "tests",
        "List the slowest, failed or flaky individual tests, from the test reports that runs "
        "upload as artifacts. Give a run for its results, or owner/repo for the history. Call "
        "this with `name` to learn whether one test often fails, or with `shards` to plan a split.",
    ),
    _tool(
        "flaky",
        "List a repository's jobs that failed and then passed on the same commit, with their "
        "tests and the time lost. Call this to choose which flakes to fix. To learn whether one "
        "failure is a flake, call `why` instead.",
    ),
    _tool(
        "advise",
        "Suggest changes that make CI faster or cheaper, ranked by what they would have saved on "
        "recent runs, with the edits to the workflow files. Call this first when asked why CI is "
        "slow or costly. `elapsed_saved_seconds` is the mean wait saved per run. `saved_seconds` "
        "is the runner time saved over the whole period, and is negative if the change uses more. "
        "If `complete` is false, the edits are only a start. Read `tradeoff` and `warnings` "
        "first. The tool changes nothing: apply the edits yourself.",
        yaml="yes",
    ),
    _tool(
        "whatif",
        "Estimate a run's time and price if one job were changed. Call this to check an idea "
        "before editing a workflow. Give the job's `name` and one of `time`, `faster`, `split`, "
        "`drop` and `needs`.",
    ),
)


def find_tool(name: str) -> Tool:
    tools = {tool.name: tool for tool in TOOLS}
    if name not in tools:
        raise UsageError(f"There is no tool {quoted(name)}. The tools are {', '.join(tools)}.")
    return tools[name]

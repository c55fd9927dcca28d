"""Finds the tools that a job selects, and whether they change without a commit."""

import re

from bot.model.workflow_file import JobDefinition, StepDefinition, WorkflowFile

_SELECTING_ACTION = re.compile(r"setup|toolchain|install|mise-action|asdf|conda|mamba|msvc|xcode")
_BUILD_HELPER = re.compile(r"cache|buildx|setup-gradle")
_SELECTING_INPUT = re.compile(r"version|toolchain|channel|^ref$|^repository$")
_NEUTRAL_INPUT = re.compile(r"cache|^components$|^targets?$|token")
_SELECTING_COMMAND = re.compile(
    r"\brustup (?:default|override|toolchain|install|update)|\b(?:nvm|fnm|sdk|mise|rvm) (?:use|ins)"
    r"|\b(?:pyenv|rbenv|asdf|goenv) |xcode-select|update-alternatives|corepack (?:prepare|use)"
    r"|\buv python (?:pin|install)|\bgit (?:checkout|switch)\b|GITHUB_(?:ENV|PATH)"
    r"|\b(?:install|add|i) .{0,200}(?:==|@|--version[ =])[\w$]"
)
_MOVING_NAME = r"(?:nightly|beta|canary|latest|next|tip|gotip|head|dev|devel|pre|rc|ea|snapshot)"
_MOVING_VERSION = re.compile(rf"(?:(?:[\d.]+|ruby|jruby|pypy)-)?{_MOVING_NAME}")
_MOVING_REFERENCE = re.compile(
    r"[@+](?:nightly|beta|canary|latest|next)\b(?!-\d)|:(?:nightly|latest|edge|rawhide)\b"
    r"|\brustup [^\n]{0,80}\b(?:nightly|beta)\b(?!-\d)|/nightly\b|nightly-wheels"
)
_FETCHES_UPSTREAM = re.compile(
    r"git clone|submodule update[^\n]{0,40}--remote| --pre(?![\w-])|git\+https:|\bgo get -u"
    r"|\b(?:cargo|npm|pnpm|composer|bundle|poetry|pdm|conda|mix deps\.)[ ]?update"
    r"|\b(?:yarn|pub) up(?:grade)?\b|\buv (?:lock|sync)[^\n]{0,80} (?:--upgrade|-u)\b"
    r"|\bpip3? install (?:--upgrade|-u) (?!pip\b|setuptools\b|wheel\b)"
)
_READS_DATE = re.compile(r"(?:\$\(|`|/bin/)date\b|get-date|current-(?:date|time)")


def selected_tools(job: JobDefinition) -> frozenset[tuple[str, ...]]:
    """List the actions, inputs and commands with which a job selects its tools or its code."""
    return frozenset(selection for step in job.steps for selection in _selections(step))


def _selections(step: StepDefinition) -> list[tuple[str, ...]]:
    if _BUILD_HELPER.search(step.action):
        return []
    inputs = [(key, value) for key, value in step.inputs.items() if not _NEUTRAL_INPUT.search(key)]
    # A local action's steps are not known, so it may select anything.
    if step.is_local or _SELECTING_ACTION.search(step.action):
        return [(step.uses,), *((step.uses, *pair) for pair in inputs)]
    return [
        *((step.action, key, value) for key, value in inputs if _SELECTING_INPUT.search(key)),
        *(
            (command,)
            for command in step.commands
            if _SELECTING_COMMAND.search(command) and "cache" not in command.lower()
        ),
    ]


def follows_outside_change(job: JobDefinition, file: WorkflowFile) -> bool:
    """Return whether a job's result may change while its commit stays the same."""
    if _READS_DATE.search(job.text) and re.search(r"key: [^\n]{0,200}\$\{\{", job.text):
        return True
    for key, written in (*job.node.leaves(), *file.root.get("env").leaves("env")):
        key, value = key.lower(), written.lower()
        if key.endswith(("name", "if", "needs", "runs-on")):
            continue
        if key.endswith("with.repository") or (key.endswith("check-latest") and value == "true"):
            return True
        if _MOVING_REFERENCE.search(value) or _FETCHES_UPSTREAM.search(value):
            return True
        selects = key.startswith("strategy.") or _SELECTING_INPUT.search(key)
        if selects and _MOVING_VERSION.fullmatch(value):
            return True
    return False

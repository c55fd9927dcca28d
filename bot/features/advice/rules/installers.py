"""Recognizes package managers in workflow steps, and describes how to cache their downloads."""

import re
from functools import lru_cache

from msgspec import Struct

from bot.features.runs.steps import mentions_tests
from bot.model.workflow_file import StepDefinition


class Installer(Struct, frozen=True):
    name: str
    command: str
    path: str
    """Where its downloads are on Linux. It is empty if that depends on the project."""
    lock_files: tuple[str, ...]
    setup_action: str = ""
    """The setup action that caches for this installer when its `cache` input is set to `name`."""


UNKNOWN_INSTALLER = Installer("unknown", "", "", ())

_INSTALLERS = (
    Installer("pnpm", r"pnpm i(nstall)?\b", "", ("pnpm-lock.yaml",), "setup-node"),
    Installer("npm", r"npm (ci|i|install)\b", "~/.npm", ("package-lock.json",), "setup-node"),
    Installer(
        "yarn",
        r"yarn( install| --|$)",
        "~/.cache/yarn\n~/.yarn/berry/cache\n",
        ("yarn.lock",),
        "setup-node",
    ),
    Installer("bun", r"bun install", "~/.bun/install/cache", ("bun.lock*",)),
    Installer("uv", r"uv (sync|pip install)", "~/.cache/uv", ("uv.lock", "pyproject.toml")),
    Installer("poetry", r"poetry (install|sync)", "~/.cache/pypoetry", ("poetry.lock",)),
    Installer("pipenv", r"pipenv (install|sync)", "~/.cache/pipenv", ("Pipfile.lock",)),
    Installer(
        "pip",
        r"pip3? install",
        "~/.cache/pip",
        ("requirements*.txt", "pyproject.toml"),
        "setup-python",
    ),
    Installer("bundler", r"bundle install", "", ("Gemfile.lock",)),
    Installer("composer", r"composer install", "~/.cache/composer", ("composer.lock",)),
    Installer("cargo", r"cargo fetch", "~/.cargo/registry", ("Cargo.lock",)),
    Installer("go", r"go mod download", "~/go/pkg/mod", ("go.sum",)),
    Installer("maven", r"mvnw? .{0,80}dependency:", "~/.m2/repository", ("pom.xml",)),
    Installer("gradle", r"gradlew? .{0,80}dependencies", "~/.gradle/caches", ("*.gradle*",)),
    Installer("nuget", r"(dotnet|nuget) restore", "~/.nuget/packages", ("*.csproj",)),
    Installer("cocoapods", r"pod install", "", ("Podfile.lock",)),
)
_INSTALL_NAME = re.compile(r"(?i)\b(?:install(?:ing)?|dependencies|deps)\b")
_UNCACHEABLE_INSTALL = re.compile(
    r"\b(?:apt(?:-get)?|brew|choco|dnf|yum|apk|rustup|cargo) (?:\S+ ){0,4}(?:install|add|update)\b"
    r"|--no-cache|\.whl\b"
)
"""Matches installs that a package manager's download cache would not speed up."""


def installer_of(step: StepDefinition) -> Installer | None:
    """Return the package manager that a step runs, or None if the step is not only an install.

    An install step with an unrecognized command gives UNKNOWN_INSTALLER. A step that runs tests
    gives None.
    """
    if any(
        mentions_tests(command) and not is_install_step_name(command) for command in step.commands
    ):
        return None
    if _UNCACHEABLE_INSTALL.search(step.run):
        return UNKNOWN_INSTALLER
    if installer := _find_installer(step.run):
        return installer
    return UNKNOWN_INSTALLER if step.run and _INSTALL_NAME.match(step.name) else None


def only_installs(step: StepDefinition) -> bool:
    return bool(step.run) and all(map(_find_installer, step.commands))


def is_install_step_name(step_name: str) -> bool:
    return bool(_INSTALL_NAME.search(step_name) or _find_installer(step_name))


@lru_cache(maxsize=1024)
def _find_installer(script: str) -> Installer | None:
    return next(
        (
            installer
            for installer in _INSTALLERS
            if re.search(rf"(?m)\b{installer.command}", script)
        ),
        None,
    )

"""The `laptime` command line. Each command imports its own dependencies, for a fast start."""

import io
import sys
from collections.abc import Coroutine
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bot.commands.definition import Command, Request
from bot.commands.parsing import implies_run_command, parse_arguments
from bot.commands.table import COMMANDS, GROUPS
from bot.model.errors import LaptimeError, UsageError, did_you_mean, quoted

if TYPE_CHECKING:
    from bot.settings import Settings

T = TypeVar("T")

_SYNC_MAX_WAIT_SECONDS = 90
"""How long `sync` waits out a rate limit. Other commands are interactive, so they wait less."""
_INTERACTIVE_MAX_WAIT_SECONDS = 3
_UNUSED_EXTRAS = ("numpy", "pandas", "httpx._main")
"""sqlite-utils and httpx import these if they can, for nothing that Laptime uses."""


class _TableCommand(click.Command):
    """A command from the command table. It uses chat's parser, so both accept the same syntax."""

    def __init__(self, command: Command) -> None:
        super().__init__(
            command.name,
            {"ignore_unknown_options": True},
            self._answer,
            [
                click.Argument(["words"], nargs=-1, metavar=command.usage.partition(" ")[2]),
                click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object"),
            ],
            help=command.summary,
            short_help=command.summary,
            epilog=f"Options can also be written key:value. Example: laptime {command.example}",
        )
        self._command = command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        values = {"flag": "", "number": " N"}
        rows = [
            (f"--{option.name}{values.get(option.kind, ' TEXT')}", option.help)
            for option in self._command.options_for(terminal=True)
        ]
        click_rows = (
            param.get_help_record(ctx)
            for param in self.get_params(ctx)
            if isinstance(param, click.Option)
        )
        with formatter.section("Options"):
            formatter.write_dl([*rows, *filter(None, click_rows)])

    def _answer(self, words: tuple[str, ...], as_json: bool) -> None:
        request = parse_arguments(self._command, words, {}, terminal=True)
        sys.exit(_run(_answer_request(_load_settings(for_server=False), request, as_json)))


class _Program(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rest = {name: command.get_short_help_str(100) for name, command in self.commands.items()}
        for group in GROUPS:
            rows = [
                (command.name, rest.pop(command.name))
                for command in group.COMMANDS
                if command.name in rest
            ]
            _write_rows(formatter, group.HEADING, rows)
        _write_rows(formatter, "Trying it, and running the bot", [*rest.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the command to run. A bare link, repository or file means `run`."""
        if args[0].lower() in self.commands:
            return super().resolve_command(ctx, args)
        if implies_run_command(args[0]) or "." in args[0] or Path(args[0][:250]).is_file():
            return super().resolve_command(ctx, ["run", *args])
        hint = did_you_mean(args[0], self.commands) or " Try laptime --help."
        raise UsageError(f"There is no command {quoted(args[0])}.{hint}")


def _write_rows(formatter: click.HelpFormatter, heading: str, rows: list[tuple[str, str]]) -> None:
    formatter.write(f"\n{heading}\n")
    with formatter.indentation():
        formatter.write_dl([(name.ljust(13), summary) for name, summary in rows])


def _load_app() -> None:
    """Import `bot.app` with the unused optional packages hidden, which shortens start-up."""
    hidden = [name for name in _UNUSED_EXTRAS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("bot.app")
    finally:
        for name in hidden:
            del sys.modules[name]


def _load_settings(*, for_server: bool = True) -> "Settings":
    """Load the settings.

    Call this before importing a chat library, because the settings can name CA certificates.
    """
    _load_app()
    from bot.cli.settings_file import load_settings

    return load_settings(for_server=for_server)


def _run(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    return asyncio.run(work)


async def _answer_request(settings: "Settings", request: Request, as_json: bool) -> int:
    from bot.app import open_app
    from bot.chat.terminal.answers import answer
    from bot.commands.dispatch import Dispatcher
    from bot.model.caller import TERMINAL_USER

    wait = (
        _SYNC_MAX_WAIT_SECONDS if request.command.name == "sync" else _INTERACTIVE_MAX_WAIT_SECONDS
    )
    async with open_app(settings, max_wait_seconds=wait) as app:
        return await answer(Dispatcher(app), request, TERMINAL_USER, as_json=as_json)


def _run_node(*, listens: bool) -> None:
    settings = _load_settings()
    from bot.server.serve import serve
    from bot.store.disk import require_lasting_disk

    if listens:
        if settings.needs_lasting_disk:
            require_lasting_disk(settings.data_dir, require_volume=settings.require_volume)
        # Import every handler now, so that the first replies are not delayed.
        for command in COMMANDS:
            command.load_handler()
    _run(serve(settings, listens=listens))


def _print_error(error: LaptimeError) -> None:
    _load_app()
    from bot.chat.terminal.answers import print_error

    print_error(error)


@click.command("serve", short_help="Run the bot")
def _serve() -> None:
    """Answer in Slack and Discord, watch repositories and post digests."""
    _run_node(listens=True)


@click.command("worker", short_help="Run a node that only processes queued work")
def _worker() -> None:
    """Take work from the PostgreSQL queue that LAPTIME_DATABASE_URL names."""
    _run_node(listens=False)


@click.command("mcp", short_help="Serve a coding agent over the Model Context Protocol")
def _mcp() -> None:
    """Offer read-only tools to an MCP client on stdin and stdout."""
    settings = _load_settings(for_server=False)
    from bot.mcp.server import serve_stdio

    _run(serve_stdio(settings))


@click.command(
    "demo",
    short_help="Try it on sample data, with no token",
    context_settings={"ignore_unknown_options": True},
)
@click.argument("words", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print the answer to WORDS as JSON")
def _demo(words: tuple[str, ...], as_json: bool) -> None:
    """Try Laptime on sample data, with no token and no network.

    With WORDS, answer that one command instead of giving the tour.
    """
    _load_app()
    from bot.cli.demo.tour import demo

    _run(demo(words, as_json=as_json))


@click.command("doctor", short_help="Check the set-up, and name the fix for each fault")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object")
def _doctor(as_json: bool) -> None:
    """Check the settings, tokens, permissions, quota, repositories, channels and data directory."""
    settings = _load_settings()
    from bot.chat.terminal.answers import write_report
    from bot.cli.doctor import check_setup

    report = _run(check_setup(settings))
    write_report(report, as_json=as_json)
    if report.tone == "bad":
        raise LaptimeError(f"{report.title}.")


@click.command("manifest", short_help="Print the set-up links for Slack, Discord and GitHub")
@click.option("--url", help="Laptime's public address, for Slack over HTTP instead of Socket Mode")
@click.option("--discord-id", help="The Discord application's id, if DISCORD_TOKEN is not set yet")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object")
def _manifest(url: str | None, discord_id: str | None, as_json: bool) -> None:
    """Print the links that create the Slack, Discord and GitHub apps, and the MCP configuration."""
    settings = _load_settings()
    from bot.cli.manifest import setup_text

    click.echo(setup_text(settings, url, discord_id, as_json=as_json))


@click.command("backup", short_help="Copy the data, even while serving")
@click.argument("directory", type=click.Path(path_type=Path))
def _backup(directory: Path) -> None:
    """Make a consistent copy in DIRECTORY. To restore, point LAPTIME_DATA_DIR at it."""
    settings = _load_settings()
    from bot.store.backup import back_up

    for copy in _run(back_up(settings.data_dir, settings.postgres_url, directory)):
        click.echo(copy)


def build_cli() -> click.Group:
    table_commands = (
        _TableCommand(command) for command in COMMANDS if command.surfaces != "button"
    )
    group = _Program(
        "laptime",
        [_demo, *table_commands, _serve, _worker, _mcp, _doctor, _manifest, _backup],
        help="Why GitHub Actions runs fail, and how to speed them up. Start with laptime demo.",
        context_settings={"help_option_names": ["--help", "-h"], "token_normalize_func": str.lower},
    )
    return click.version_option(package_name="laptime")(group)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        build_cli()(prog_name="laptime")
    except LaptimeError as error:
        _print_error(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Exception as error:
        # The exception's message could contain a secret, so only its type is shown.
        _print_error(
            LaptimeError(f"Hit a fault of its own ({type(error).__name__}). Please report it.")
        )
        if sys.flags.dev_mode:
            raise
        sys.exit(1)

"""Which repositories a request means."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path

from bot.commands.context import Context
from bot.github.links import ID, Link, parse_link
from bot.history.history import History
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.names import is_repo_pattern, matches
from bot.model.run import Repo
from bot.model.subscription import parse_list

MAX_REPOS = 50


async def link_of(ctx: Context, option: str) -> Link:
    """Read a button's ids, or an option's text, or fall back on the default repository."""
    ids, text = ctx.request.ids, ctx.request.text(option)
    if "repo" in ids and not text:
        return Link(ids["repo"], ids.get("run"), ids.get("attempt"), ids.get("job"))
    if re.fullmatch(ID, text):
        return Link(await default_repo(ctx), int(text))
    return parse_link(text, ctx.settings.link_hosts) if text else Link(await default_repo(ctx))


def saved_page(ctx: Context, option: str) -> Path | None:
    """Files are the operator's alone: nobody in chat can name one."""
    text = ctx.request.text(option)
    if not (ctx.caller.is_operator and text) or "://" in text or len(text) > 250:
        return None
    path = Path(text)
    looks_like_a_file = text.startswith(("/", "./", "../")) or path.suffix.lower() == ".txt"
    return path if looks_like_a_file or (path.exists() and not path.is_dir()) else None


async def default_repo(ctx: Context) -> str | int:
    if ctx.caller.is_operator and (origin := await _origin(ctx)):
        return origin
    if default := await ctx.stores.channels.default_repo(ctx.caller.channel):
        ctx.repo_id = default[0]
        return default[0]
    raise UsageError(
        f"Which repository? Name one, as in {ctx.prefix} {ctx.request.command.name} owner/repo, or "
        f"set a default with {ctx.prefix} repo owner/repo."
    )


def patterns_in(ctx: Context, text: str) -> list[str]:
    """Read REPOS as names and patterns. A link stands for its repository."""
    items = parse_list(re.sub(r"\s+", ",", text))
    if not 0 < len(items) <= MAX_REPOS:
        raise UsageError(f"Name from 1 to {MAX_REPOS} repositories, or use owner/*.")
    for item in items:
        if "*" in item and not is_repo_pattern(item):
            raise UsageError(f"{quoted(item)} is not a pattern. Write it as owner/*.")
    hosts = ctx.settings.link_hosts
    return [item if "*" in item else str(parse_link(item, hosts).repo) for item in items]


async def named_repos(ctx: Context, option: str = "repos") -> dict[str, list[Repo]]:
    """Map each name or pattern in REPOS, as it is now spelt, to what it covers."""
    if not (text := ctx.request.text(option)):
        repo = await ctx.history.repos.find((await link_of(ctx, option)).repo)
        return {repo.name: [repo]}
    found = {}
    for pattern in patterns_in(ctx, text):
        repos = await expand(ctx.history, pattern)
        found[pattern if "*" in pattern else repos[0].name] = repos
    return found


async def expand(history: History, pattern: str) -> list[Repo]:
    if "*" not in pattern:
        return [await history.repos.find(pattern)]
    owned = await history.repos.owned_by(pattern.partition("/")[0])
    if repos := [repo for repo in owned if matches(repo.name, pattern)]:
        return repos
    await history.repos.admit(pattern, None)
    raise history.source.outage or NotFound(f"GitHub lists no repository that matches {pattern}.")


def distinct(groups: Iterable[list[Repo]]) -> list[Repo]:
    return list({repo.id: repo for repos in groups for repo in repos}.values())


async def _origin(ctx: Context) -> str | int | None:
    try:
        git = await asyncio.create_subprocess_exec(
            *("git", "remote", "get-url", "origin"),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        remote = (await git.communicate())[0].decode(errors="replace").strip()
        return parse_link(remote, ctx.settings.link_hosts).repo if ":" in remote else None
    except (FileNotFoundError, UsageError):
        return None

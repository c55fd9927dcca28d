"""Resolves the repositories that a request refers to."""

import logging
import re
from pathlib import Path

from bot.commands.context import Context
from bot.commands.definition import HEAD
from bot.commands.resolve.checkout import head_sha, remote_repo
from bot.features.runs.load_period import RepoScope, resolve_scope
from bot.github.links import ID_PATTERN, Link, parse_link
from bot.model.errors import Forbidden, NotFound, UsageError, quoted
from bot.model.names import is_repo_pattern
from bot.model.query import RunQuery
from bot.model.run import Repo
from bot.model.subscription import parse_list

logger = logging.getLogger(__name__)

MAX_REPOS = 50
LINK_NOTE = "The link was taken to mean its repository."


async def resolve_link(ctx: Context, option: str) -> Link:
    """Read a button's ids, or an option's text, or fall back on the default repository."""
    ids = ctx.request.ids
    text = ctx.request.text(option)
    if "repo" in ids and not text:
        return Link(ids["repo"], ids.get("run"), ids.get("attempt"), ids.get("job"))
    if text == HEAD:
        return await resolve_head(ctx)
    if re.fullmatch(ID_PATTERN, text):
        return Link(await default_repo(ctx), int(text))
    link = parse_link(text, ctx.settings.link_hosts) if text else Link(await default_repo(ctx))
    if link.job_id and not link.run_id:
        repo = await ctx.history.repo(link.repo)
        return Link(
            link.repo, await ctx.history.run_id_of_job(repo, link.job_id), job_id=link.job_id
        )
    return link


async def resolve_head(ctx: Context) -> Link:
    """Return the checkout's current commit. Raise NotFound if GitHub does not have it."""
    if not ctx.caller.may_read_checkout:
        raise UsageError("HEAD works only in a terminal. Give a link to the commit instead.")
    if not (sha := await head_sha()):
        raise NotFound(
            "There is no HEAD here, because this is not a git checkout with a commit. Give a link "
            "to the commit instead."
        )
    repo = await _repo_that_tests(ctx, sha)
    try:
        with ctx.history.tolerate_unavailable():
            await ctx.history.full_sha(repo, sha)
    except NotFound:
        raise NotFound(
            f"HEAD ({sha[:7]}) has not been pushed to {repo.name}. Push it first."
        ) from None
    return Link(repo.name, sha=sha)


async def _repo_that_tests(ctx: Context, sha: str) -> Repo:
    """Choose between the remotes `origin` and `upstream`.

    A fork's pull request runs in the upstream repository, and most forks run nothing themselves.
    """
    history = ctx.history
    origin = await history.repo(await default_repo(ctx))
    if not (name := await remote_repo("upstream", ctx.settings.link_hosts)):
        return origin
    try:
        upstream = await history.repo(name)
        if await history.search(upstream, RunQuery(sha=sha), 1):
            return upstream
        if not await history.search(origin, RunQuery(), 1):
            await history.full_sha(upstream, sha)
            return upstream
    except (NotFound, Forbidden) as error:
        logger.debug("The remote upstream does not have the commit: %s", error)
    return origin


async def implied_head(ctx: Context) -> Link | None:
    """Return the checkout's commit, if there is one and the request names nothing else."""
    if ctx.request.values.keys() & {"run", "pr", "number", "branch"}:
        return None
    if not await _origin_repo(ctx):
        return None
    return await resolve_head(ctx)


def saved_page_path(ctx: Context, option: str) -> Path | None:
    """Return the local file that an option names, or None. Chat users can never name a file."""
    text = ctx.request.text(option)
    if not (ctx.caller.may_read_files and text) or text == HEAD or "://" in text or len(text) > 250:
        return None
    path = Path(text)
    looks_like_a_file = text.startswith(("/", "./", "../")) or path.suffix.lower() == ".txt"
    return path if looks_like_a_file or (path.exists() and not path.is_dir()) else None


async def default_repo(ctx: Context) -> str | int:
    """Return the git origin's repository (terminal only), or else the channel's default."""
    if origin := await _origin_repo(ctx):
        return origin
    if default := await ctx.app.default_repo(ctx.caller.channel):
        repo_id, _ = default
        ctx.repo_id = repo_id
        return repo_id
    command = ctx.request.command
    needs_key = command.option("repo") in command.options[command.positional :]
    key = "repo:" if needs_key else ""
    raise UsageError(
        f"Which repository? Name one, as in {ctx.prefix_for(command)} {command.name} "
        f"{key}owner/repo, or set a default with {ctx.channel_prefix} repo owner/repo."
    )


async def _origin_repo(ctx: Context) -> str | int | None:
    if not ctx.caller.may_read_checkout:
        return None
    return await remote_repo("origin", ctx.settings.link_hosts)


def parse_repo_patterns(ctx: Context, text: str) -> list[str]:
    """Parse a list of repository names and patterns. A link is reduced to its repository."""
    items = parse_list(re.sub(r"\s+", ",", text))
    if not 0 < len(items) <= MAX_REPOS:
        raise UsageError(f"Name from 1 to {MAX_REPOS} repositories, or use owner/*.")
    for item in items:
        if "*" in item and not is_repo_pattern(item):
            raise UsageError(f"{quoted(item)} is not a pattern. Write it as owner/*.")
    hosts = ctx.settings.link_hosts
    return [item if "*" in item else str(parse_link(item, hosts).repo) for item in items]


def parse_links(ctx: Context, text: str) -> list[Link]:
    items = parse_list(re.sub(r"\s+", ",", text))
    return [parse_link(item, ctx.settings.link_hosts) for item in items if "*" not in item]


async def resolve_repos(ctx: Context, option: str = "repos") -> RepoScope:
    if text := ctx.request.text(option):
        patterns = parse_repo_patterns(ctx, text)
        if any(link != Link(link.repo) for link in parse_links(ctx, text)):
            ctx.notes.append(LINK_NOTE)
        return await resolve_scope(ctx.history, patterns)
    repo = await ctx.history.repo((await resolve_link(ctx, option)).repo)
    return RepoScope({repo.name: [repo]})

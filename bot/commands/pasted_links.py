"""Links that people paste, which are answered as `run` answers them."""

import re
from collections.abc import Collection

from bot.commands.definition import MAX_COMMAND_LENGTH, Request
from bot.commands.table import find_command
from bot.github.links import Link, parse_link
from bot.model.errors import UsageError

EXPLAIN_LABEL = "Explain this run"
"""What a message's menu calls it."""


def request_from_message(text: str, hosts: Collection[str]) -> Request:
    """Take a message's first link to a run or, if it has none, to a pull request or a commit."""
    urls = re.findall(r"""https?://[^\s<>|"'`*()\[\]\\]+""", text)
    links = {url: link for url in urls if (link := _try_parse_link(url, hosts))}
    wanted = [url for url, link in links.items() if link.run_id or link.job_id]
    wanted += (url for url, link in links.items() if link.pr or link.sha)
    if not wanted:
        raise UsageError("That message has no link to a run, a pull request or a commit.")
    return Request(find_command("run"), {"run": wanted[0]})


def request_to_unfurl(url: str, hosts: Collection[str]) -> Request | None:
    """GitHub's own previews are better for all but runs and jobs."""
    link = _try_parse_link(url, hosts)
    if not (link and (link.run_id or link.job_id)):
        return None
    return Request(find_command("run"), {"run": url})


def _try_parse_link(url: str, hosts: Collection[str]) -> Link | None:
    try:
        return parse_link(url, hosts) if len(url) <= MAX_COMMAND_LENGTH else None
    except UsageError:
        return None

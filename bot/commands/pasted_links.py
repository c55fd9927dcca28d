"""Turns pasted GitHub links into `run` requests."""

import re
from collections.abc import Collection

from bot.commands.definition import MAX_COMMAND_LENGTH, Request
from bot.commands.table import find_command
from bot.github.links import Link, parse_link
from bot.model.errors import UsageError

EXPLAIN_LABEL = "Explain this run"
"""The label of Laptime's entry in a message's context menu."""


def request_from_message(text: str, hosts: Collection[str]) -> Request:
    """Build a request for the run, pull request or commit that a message links to."""
    if not (url := find_run_link(text, hosts)):
        raise UsageError("That message has no link to a run, a pull request or a commit.")
    return Request(find_command("run"), {"run": url})


def find_run_link(text: str, hosts: Collection[str]) -> str | None:
    """Find the first link to a run in a text, or else the first to a pull request or commit."""
    urls = re.findall(r"""https?://[^\s<>|"'`*()\[\]\\]+""", text)
    links = {url: link for url in urls if (link := _try_parse_link(url, hosts))}
    wanted = [url for url, link in links.items() if link.run_id or link.job_id]
    wanted += (url for url, link in links.items() if link.pr or link.sha)
    return next(iter(wanted), None)


def request_to_unfurl(url: str, hosts: Collection[str]) -> Request | None:
    """Build a request for a run or job link. Other links are left to GitHub's own previews."""
    link = _try_parse_link(url, hosts)
    if not (link and (link.run_id or link.job_id)):
        return None
    return Request(find_command("run"), {"run": url})


def _try_parse_link(url: str, hosts: Collection[str]) -> Link | None:
    try:
        return parse_link(url, hosts) if len(url) <= MAX_COMMAND_LENGTH else None
    except UsageError:
        return None

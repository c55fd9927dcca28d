"""Autocompletes option values. Discord needs an answer at once, so only the cache is read."""

import zoneinfo
from collections.abc import Mapping

from bot.app import App
from bot.commands.definition import Option
from bot.github.links import parse_link
from bot.model.caller import Caller
from bot.model.errors import UsageError

MAX_SUGGESTIONS = 25


async def suggest(app: App, caller: Caller, option: Option, given: Mapping[str, str]) -> list[str]:
    """List completions for an option. `given` holds the text typed so far, by option name."""
    typed = given.get(option.name, "").strip().lower()
    if option.suggest == "zone":
        names = sorted(zoneinfo.available_timezones())
    elif option.suggest == "workflow":
        names = await _workflow_names(app, caller, given)
    else:
        names = [repo.name for repo in await app.history(caller).cached_repos(typed)]
    matches = [name for name in names if typed in name.lower() and 0 < len(name) <= 100]
    return matches[:MAX_SUGGESTIONS]


async def _workflow_names(app: App, caller: Caller, given: Mapping[str, str]) -> list[str]:
    name_or_id: str | int
    if text := given.get("run") or given.get("repo") or given.get("repos"):
        try:
            name_or_id = parse_link(text, app.settings.link_hosts).repo
        except UsageError:
            return []
    else:
        name_or_id, _ = await app.default_repo(caller.channel) or (0, None)
    history = app.history(caller)
    if not (repo := await history.cached_repo(name_or_id)):
        return []
    return sorted({workflow.name for workflow in await history.cached_workflows(repo)})

"""Autocomplete. It cannot be deferred, so it never asks GitHub."""

import zoneinfo
from collections.abc import Mapping

from bot.commands.chat import Caller
from bot.commands.context import Services
from bot.commands.definition import Option
from bot.github.links import parse_link
from bot.history.workflows import cached_workflows
from bot.model.errors import UsageError

MOST = 25


async def suggest(
    services: Services, caller: Caller, option: Option, given: Mapping[str, str]
) -> list[str]:
    typed = given.get(option.name, "").strip().lower()
    if option.suggest == "zone":
        names = sorted(zoneinfo.available_timezones())
    elif option.suggest == "workflow":
        names = await _workflows(services, caller, given)
    else:
        cached = await services.stores.repos.containing(typed)
        names = [repo.name for repo in await services.history(caller).repos.visible(cached)]
    return [name for name in names if typed in name.lower() and 0 < len(name) <= 100][:MOST]


async def _workflows(services: Services, caller: Caller, given: Mapping[str, str]) -> list[str]:
    which: str | int
    if text := given.get("run") or given.get("repo") or given.get("repos"):
        try:
            which = parse_link(text, services.settings.link_hosts).repo
        except UsageError:
            return []
    else:
        which = (await services.stores.channels.default_repo(caller.channel) or (0,))[0]
    history, repo = services.history(caller), await services.stores.repos.find(which)
    if not (repo and await history.repos.visible([repo])):
        return []
    return sorted({each.name for each in await cached_workflows(history, repo)})

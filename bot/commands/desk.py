"""Where every request is answered, and the one place where a failure becomes a reply."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.commands.access import require_manager
from bot.commands.chat import Caller
from bot.commands.context import Context, Services
from bot.commands.definition import Request
from bot.commands.digests import left_out_note
from bot.history.source import Source
from bot.model.durations import rough
from bot.model.errors import LaptimeError, Refused, UsageError
from bot.model.run import Repo, Run
from bot.reports.report import Action, Report, row, section


@dataclass(frozen=True)
class Reply:
    report: Report
    public: bool = False
    failed: bool = False
    turns_page: bool = False


class Desk:
    def __init__(
        self,
        services: Services,
        *,
        answered: Callable[[str, str], None] = lambda command, outcome: None,
        looked_at: Callable[[Repo, Run], None] = lambda repo, run: None,
    ) -> None:
        self.services = services
        self._answered = answered
        self._looked_at = looked_at
        self._minute = 0
        self._asked: Counter[str] = Counter()

    async def answer(self, read: Callable[[], Request], caller: Caller) -> Reply:
        """Answer someone in chat. Whatever goes wrong, they get a reply, and only they see it."""
        name = "unknown"
        try:
            self._count(caller)
            request = await self._recall(read())
            name = request.command.name
            report = await self.report(request, caller)
        except LaptimeError as error:
            self._answered(name, "refused")
            return Reply(error_report(str(error), error.snippet), failed=True)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", name)
            self._answered(name, "crashed")
            return Reply(
                error_report("Laptime hit a fault of its own. Its log has the details."),
                failed=True,
            )
        self._answered(name, "answered")
        return Reply(report, request.is_public, turns_page=request.turns_page)

    async def report(
        self,
        request: Request,
        caller: Caller,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Report:
        if request.changes_channel:
            require_manager(self.services.settings, caller)
        ctx = Context(self.services, caller, request, self.services.history(caller), progress)
        report = await request.command.handler(ctx)
        if ctx.subject:
            self._looked_at(*ctx.subject)
        shared = request.flag("public") and request.command.surfaces == "all"
        notes = (
            _staleness(ctx.history.source),
            *report.notes,
            *ctx.notes,
            left_out_note(ctx.history.source.left_out),
            f"Shared by {caller.name}" * shared,
        )
        actions = (*report.actions, *ctx.offers, *await self._share_button(ctx, report))
        return replace(report, notes=notes, actions=actions)

    def _count(self, caller: Caller) -> None:
        minute, limit = int(time.monotonic() // 60), self.services.settings.commands_per_minute
        if minute != self._minute:
            self._minute, self._asked = minute, Counter()
        self._asked[caller.user] += 1
        if self._asked[caller.user] > limit:
            raise Refused(f"That is over the limit of {limit} commands a minute. Wait a moment.")

    async def _share_button(self, ctx: Context, report: Report) -> tuple[Action, ...]:
        request = ctx.request
        shareable = request.command.surfaces == "all" and request.command.option("public")
        if ctx.caller.is_operator or request.is_public or not shareable:
            return ()
        if report.again:
            return (Action("Share", report.again.verb, {**report.again.ids, "public": 1}),)
        ids = {**request.ids, **({"repo": ctx.repo_id} if ctx.repo_id else {})}
        saved = await ctx.stores.channels.save_request(json.dumps([request.values, ids]))
        return (Action("Share", request.command.name, {"saved": saved, "public": 1}),)

    async def _recall(self, request: Request) -> Request:
        if "saved" not in request.ids:
            return request
        saved = await self.services.stores.channels.saved_request(request.ids["saved"])
        if saved is None:
            raise UsageError("Laptime no longer has that request. Ask again with public:yes.")
        values, ids = json.loads(saved)
        return Request(request.command, {**values, **request.values}, ids)


def error_report(message: str, snippet: str = "") -> Report:
    return Report("", sections=(section("", [row(f"⚠️ {message}")]),), snippet=snippet)


def _staleness(source: Source) -> str:
    age = source.cached_at and f"From the cache, {rough(time.time() - source.cached_at)} old."
    if source.deleted:
        return f"GitHub has deleted this run. {age}"
    if source.outage:
        return f"{age or 'Some of this may be missing or out of date.'} {source.outage}"
    return ""

"""Runs the handler for each request, and turns errors into replies."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.commands.context import Context, Ingest, RenderNotice
from bot.commands.definition import Request
from bot.commands.resolve.people import with_own_login
from bot.features.runs.view_coverage import reruns_note, stale_notes, unreadable_note
from bot.model.caller import Caller
from bot.model.errors import LaptimeError, Refused, UsageError
from bot.model.run import Repo, Run
from bot.report.fitting import with_all_rows
from bot.report.report import Action, Report, row, section
from bot.settings import Settings


class Reply(Struct, frozen=True):
    report: Report
    public: bool = False
    failed: bool = False
    turns_page: bool = False
    """Whether the reply is another page of a private reply."""


class Dispatcher:
    def __init__(
        self,
        app: App,
        *,
        ingest: Ingest | None = None,
        render_notice: RenderNotice | None = None,
        on_answered: Callable[[str, str], None] = lambda command, outcome: None,
        on_run_viewed: Callable[[Repo, Run], None] = lambda repo, run: None,
    ) -> None:
        self.app = app
        self._ingest = ingest
        self._render_notice = render_notice
        self._on_answered = on_answered
        self._on_run_viewed = on_run_viewed
        self._minute = 0
        self._command_counts: Counter[str] = Counter()

    async def answer(self, read_request: Callable[[], Request], caller: Caller) -> Reply:
        """Answer a chat request. Any error becomes a reply that only the caller sees."""
        name = "unknown"
        try:
            self._enforce_rate_limit(caller)
            request = await self._restore_saved_request(read_request())
            name = request.command.name
            report = await self.report(request, caller)
        except LaptimeError as error:
            self._on_answered(name, "refused")
            return Reply(error_report(str(error), error.snippet), failed=True)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", name)
            self._on_answered(name, "crashed")
            return Reply(
                error_report("Laptime hit a fault of its own. Its log has the details."),
                failed=True,
            )
        self._on_answered(name, "answered")
        return Reply(report, request.is_public, turns_page=request.turns_page)

    async def report(
        self,
        request: Request,
        caller: Caller,
        progress: Callable[[int, int], None] = lambda done, total: None,
        show_update: Callable[[Report], None] | None = None,
    ) -> Report:
        """Check the caller's permission, run the handler, and add the common notes and buttons."""
        if request.changes_channel:
            _require_manager(self.app.settings, caller)
        history = self.app.history(caller, request.command.priority)
        ctx = Context(
            self.app,
            caller,
            request,
            history,
            self._ingest,
            progress,
            self._render_notice,
            show_update,
        )
        ctx.request = await with_own_login(ctx)
        report = await request.command.load_handler()(ctx)
        if ctx.resolved_run:
            self._on_run_viewed(*ctx.resolved_run)
        shared = request.flag("public") and request.command.surfaces == "all"
        notes = (
            *stale_notes(ctx.history.stale, self.app.clock()),
            unreadable_note(ctx.history.unreadable),
            reruns_note(ctx.history.reruns_checked_at, self.app.clock()),
            *report.notes,
            *ctx.notes,
            f"Shared by {caller.name}" if shared else "",
        )
        report = replace(report, notes=notes, actions=(*report.actions, *ctx.extra_actions))
        if "from_row" in request.ids:
            report = replace(with_all_rows(report, request.ids["from_row"]), chart=None)
        return await _with_share_button(ctx, report)

    def is_over_rate_limit(self, caller: Caller) -> bool:
        """Return whether the caller has made more requests in this minute than are allowed."""
        return self._counts_this_minute()[caller.user] > self.app.settings.commands_per_minute

    def _counts_this_minute(self) -> Counter[str]:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute = minute
            self._command_counts = Counter()
        return self._command_counts

    def _enforce_rate_limit(self, caller: Caller) -> None:
        self._counts_this_minute()[caller.user] += 1
        if self.is_over_rate_limit(caller):
            limit = self.app.settings.commands_per_minute
            raise Refused(f"That is over the limit of {limit} commands a minute. Wait a moment.")

    async def _restore_saved_request(self, request: Request) -> Request:
        """Merge in the stored options that a button refers to (see `Context.repeat_action`)."""
        if "saved" not in request.ids:
            return request
        saved = await self.app.state.channels.saved_request(request.ids["saved"])
        if saved is None:
            raise UsageError("Laptime no longer has that request. Ask again.")
        values, ids = json.loads(saved)
        button_ids = {key: number for key, number in request.ids.items() if key != "saved"}
        return Request(request.command, {**values, **request.values}, ids | button_ids)


async def _with_share_button(ctx: Context, report: Report) -> Report:
    """Add a Share button to a read-only reply, and the action that shows its omitted rows."""
    command = ctx.request.command
    if ctx.caller.in_terminal or command.surfaces != "all" or not command.option("public"):
        return report
    repeat = report.repeat_action or await ctx.repeat_action()
    share = (
        [] if ctx.request.is_public else [Action("Share", repeat.verb, {**repeat.ids, "public": 1})]
    )
    return replace(report, repeat_action=repeat, actions=(*report.actions, *share))


def _require_manager(settings: Settings, caller: Caller) -> None:
    """Raise Refused unless the caller may change the channel.

    The `managers` setting decides if it lists anyone on the caller's platform. Otherwise the
    platform's own permission decides.
    """
    if caller.in_terminal:
        return
    if any(manager.startswith(caller.platform) for manager in settings.managers):
        if not caller.is_listed_in(settings.managers):
            raise Refused(
                "Only the people listed in Laptime's settings may change this. To join them, have "
                f'"{caller.user}" added to managers.'
            )
    elif not caller.manages_channel:
        raise Refused("Changing this takes the Manage Channels permission.")


def error_report(message: str, snippet: str = "") -> Report:
    return Report("", sections=(section("", [row(f"⚠️ {message}")]),), snippet=snippet)

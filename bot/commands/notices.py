"""A delivery's message, by the same path and access check as a command's."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.analysis.shifts import Shift, find_shifts
from bot.commands.chat import Caller
from bot.commands.context import Services
from bot.commands.digests import gaps_note, gather_digest, left_out_note, scope_words
from bot.commands.places import distinct, expand
from bot.commands.rerun import with_rerun_button
from bot.github.client import Forbidden
from bot.history.baseline import find_baseline
from bot.history.history import History
from bot.history.trends import TREND_RUNS, trend_runs
from bot.model.durations import MINUTE
from bot.model.errors import NotFound, RateLimited, Refused, Unavailable
from bot.model.notice import CatchUp, Delivery, DigestNotice, RunNotice
from bot.model.query import RunQuery
from bot.model.run import Repo
from bot.reports.digest import digest_report
from bot.reports.notices import catch_up, deleted_run, run_notice, with_slowdowns
from bot.reports.report import Report


class Composer:
    """Raises Unavailable where it is worth waiting, and Refused or NotFound where it is not."""

    def __init__(self, services: Services, history: History, delivery: Delivery) -> None:
        self._services = services
        self._history = history
        self._delivery = delivery

    async def report(self) -> Report | None:
        """Make the message, or None if there turns out to be nothing to say."""
        notice = self._delivery.notice
        if isinstance(notice, DigestNotice):
            return await self._digest(notice)
        report = await (
            self._catch_up(notice) if isinstance(notice, CatchUp) else self._run(notice)
        )
        if self._history.source.outage:
            raise self._history.source.outage
        return report

    async def _run(self, notice: RunNotice) -> Report | None:
        history, report = self._history, None
        try:
            repo, run = await history.lookup.run(notice.repo_id, notice.run_id, notice.attempt)
        except NotFound:
            # The run is gone. If its repository is not, the channel still hears how it ended.
            repo = await history.repos.find(notice.repo_id)
            return deleted_run(notice, repo.name) if notice.wanted else None
        if not run.finished:
            raise Unavailable("GitHub's API does not show the run as finished yet.")
        if notice.wanted:
            report = run_notice(run, await find_baseline(history, repo, run), notice)
            caller = Caller(self._delivery.channel)
            report = with_rerun_button(report, run, self._services.settings, caller)
        if notice.watch_slow:
            runs = await trend_runs(history, repo, RunQuery(**run.lane._asdict()), TREND_RUNS)
            if shifts := await self._unannounced(find_shifts(runs)):
                return with_slowdowns(report, runs, shifts)
        return report

    async def _catch_up(self, backlog: CatchUp) -> Report | None:
        names = {}
        for repo_id in {each.repo_id for each in backlog.notices}:
            with contextlib.suppress(Refused, NotFound):
                names[repo_id] = (await self._history.repos.find(repo_id)).name
        visible = [each for each in backlog.notices if each.repo_id in names]
        if len(visible) == 1:
            return await self._run(visible[0])
        return catch_up(visible, names) if visible else None

    async def _digest(self, notice: DigestNotice) -> Report | None:
        history = self._history
        named: dict[str, list[Repo]] = {}
        for pattern in notice.repos:
            try:
                named[pattern] = await expand(history, pattern)
            except (Refused, NotFound, Forbidden) as error:
                if isinstance(error, Forbidden) and len(notice.repos) == 1:
                    raise
                history.source.left_out.append(pattern)
        start = datetime.fromtimestamp(notice.since, ZoneInfo(notice.tz))
        scope = f"{scope_words(named)} · since {start:%a} {start.day} {start:%b %H:%M}"
        repos, prices = distinct(named.values()), self._services.settings.prices
        digest = await gather_digest(history, repos, scope, notice.since, notice.until, prices)
        # A spent quota can last an hour, so it makes a digest with gaps. Other trouble passes.
        outage = history.source.outage
        spent = isinstance(outage, RateLimited) and outage.retry_at > time.time() + 2 * MINUTE
        if outage and not (spent and digest.period.attempts):
            raise outage
        if not digest.period.attempts:
            return None
        left_out = left_out_note(history.source.left_out)
        report = digest_report(replace(digest, slowdowns=await self._unannounced(digest.slowdowns)))
        quota = "GitHub's quota ran low, so the figures have gaps." * bool(outage)
        return replace(report, notes=(quota, gaps_note(digest.period), left_out))

    async def _unannounced(self, shifts: Sequence[Shift]) -> list[Shift]:
        fresh = []
        for shift in filter(lambda each: each.worth_pushing, shifts):
            first, last = shift.first_run, shift.after[-1][0]
            job = json.dumps([first.repo_id, first.workflow_id, first.branch, shift.name])
            outbox = self._services.stores.outbox
            if await outbox.claim_shift(self._delivery, job, first.created_at, last.created_at):
                fresh.append(shift)
        return fresh

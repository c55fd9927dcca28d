"""Decides what a run's message tells the channel's subscriptions that have `owner:` or `job:`."""

from msgspec import Struct
from msgspec.structs import replace

from bot.features.failures.routing import (
    RouteChange,
    change_for,
    jobs_not_run,
    leading_with,
    select,
)
from bot.features.runs.outcome import failing_jobs, failure_streak
from bot.model.diagnoses import DiagnosisKey, Novelty, StoredDiagnosis
from bot.model.failure import Failure, Failures
from bot.model.messages import RunNotice
from bot.model.owners import Route
from bot.model.run import Run
from bot.model.subscription import Subscription
from bot.notify.render.context import RenderContext

_MAX_EARLIER_FAILURES = 30


class Routing(Struct, frozen=True):
    """The news that a run has for a channel's routes: its `owner:` and `job:` subscriptions."""

    failing: tuple[Route, ...] = ()
    """The routes that are told of a failure."""
    fixed: tuple[Route, ...] = ()
    """The routes that are told of a fix. The run may still fail for others."""
    broken_for: int = 0
    """The number of seconds since the earliest of the fixed routes broke."""
    novelty: Novelty = "unclear"
    owners_unknown: bool = False
    """Whether a failure goes to an `owner:` route only because its owners are not known."""


async def route_run(
    context: RenderContext, notice: RunNotice, run: Run, diagnosis: StoredDiagnosis | None
) -> Routing:
    """Find the routes that have news. Without a diagnosis, a failure may be any owner's."""
    if not notice.routes:
        return Routing()
    if diagnosis:
        current = replace(diagnosis.failures, run=run)
    else:
        jobs = tuple(map(Failure, failing_jobs(run)))
        current = Failures(run, jobs, jobs_not_run=jobs_not_run(run))
    earlier = await _earlier_failures(context, notice, run)
    changes = {route: change_for(route, current, earlier) for route in notice.routes}
    novelty = diagnosis.novelty if diagnosis else "unclear"
    # Only the diagnosis can show that a failure is not new.
    may_be_new = not diagnosis
    failing = {
        route: change
        for route, change in changes.items()
        if change.failing and _should_notify(route, notice, is_new=change.started or may_be_new)
    }
    fixed = {
        route: change.broken_since or 0
        for route, change in changes.items()
        if change.fixed and notice.previous and {"changes", "all"} & {*route.on}
    }
    selected = (failure for route in failing if route.owner for failure in select(route, current))
    return Routing(
        tuple(failing),
        tuple(fixed),
        run.updated_at - min(fixed.values(), default=run.updated_at),
        _novelty(list(failing.values()), novelty),
        owners_unknown=not all(failure.parts for failure in selected),
    )


async def concerns(context: RenderContext, run: Run, subscription: Subscription) -> bool:
    """Tell whether a failed run may have a failure that a subscription's filters select."""
    if not subscription.filters.selects_failures:
        return True
    key = DiagnosisKey(run.repo_id, run.id, run.attempt)
    diagnosis = await context.diagnosis(key)
    route = Route(owner=subscription.filters.owner, job=subscription.filters.job)
    return not diagnosis or bool(select(route, diagnosis.failures))


def apply_routing(
    notice: RunNotice, diagnosis: StoredDiagnosis | None, routing: Routing
) -> tuple[RunNotice, StoredDiagnosis | None]:
    """Rewrite a notice and its diagnosis from the point of view of the routes that have news."""
    notice = replace(notice, routes=routing.failing)
    if routing.fixed and not (notice.failed or notice.matches_trigger):
        return replace(notice, matches_trigger=True, broken_for=routing.broken_for), diagnosis
    if not routing.failing:
        return notice, diagnosis
    if diagnosis:
        novelty = diagnosis.novelty if notice.follows_failures else routing.novelty
        diagnosis = StoredDiagnosis(leading_with(routing.failing, diagnosis.failures), novelty)
    pings = (*notice.pings, *(ping for route in routing.failing for ping in route.pings))
    on = {*notice.on, *(trigger for route in routing.failing for trigger in route.on)}
    return replace(notice, matches_trigger=True, pings=pings, on=tuple(sorted(on))), diagnosis


def _should_notify(route: Route, notice: RunNotice, *, is_new: bool) -> bool:
    # A run that ended after a newer run of its series has no transition and no previous failure.
    is_latest = bool(notice.transition or notice.previous)
    return bool({"failures", "all"} & {*route.on}) or (is_new and is_latest)


def _novelty(changes: list[RouteChange], run_novelty: Novelty) -> Novelty:
    if run_novelty not in ("outage", "persistent") and any(change.started for change in changes):
        return "new" if all(change.broken_since for change in changes) else "unclear"
    return "unclear" if run_novelty == "new" else run_novelty


async def _earlier_failures(context: RenderContext, notice: RunNotice, run: Run) -> list[Failures]:
    """List the stored verdicts of the failures just before a run, latest first."""
    if not notice.previous:
        return []
    state = context.app.state
    if not notice.failed:
        # Nothing has diagnosed a failure that came before the subscription, or during a mute.
        await context.diagnosis(DiagnosisKey(notice.repo_id, *notice.previous))
    earlier = []
    for result in failure_streak(await state.results.before(run))[:_MAX_EARLIER_FAILURES]:
        key = DiagnosisKey(notice.repo_id, result.run_id, result.attempt)
        if failures := await state.diagnoses.failures(key):
            earlier.append(failures)
    return earlier

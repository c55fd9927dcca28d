"""Builds a finished attempt's messages: one per channel, however many subscriptions match."""

import json
from collections.abc import Iterable, Iterator, Sequence

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.runs.outcome import (
    FAILED_OUTCOMES,
    SeriesChange,
    matches_triggers,
    outcome_of,
    series_change,
)
from bot.model.messages import Message, RunNotice
from bot.model.owners import Route
from bot.model.run import Result, Run
from bot.model.subscription import Subscription, subscribed_to
from bot.notify.mentions import explicit_pings, mentions_actor, mentions_owners

_FAILURE_TRIGGERS = frozenset({"changes", "failures", "commits"})


def messages_for(
    run: Run, result: Result, audience: Sequence[Subscription], series_results: Sequence[Result]
) -> Iterator[Message]:
    """Yield a message for each channel that may need to be told about a finished attempt.

    `audience` holds the subscriptions whose filters the run passes. `series_results` holds the
    recorded results of the run's series.
    """
    skipped_failure = run.succeeded and result.outcome != "passed"
    change = SeriesChange() if skipped_failure else series_change(result, series_results)
    may_concern_routes = result.outcome in FAILED_OUTCOMES or change.transition == "fixed"
    for channel, in_channel in group_by_channel(audience).items():
        subscriptions = [entry for entry in in_channel if not entry.filters.selects_failures]
        routed = [entry for entry in in_channel if entry.filters.selects_failures]
        routes = tuple(map(_route_of, routed)) if may_concern_routes else ()
        triggered = [
            subscription
            for subscription in subscriptions
            if matches_triggers(subscription.on, run, result.outcome, change.transition)
        ]
        on = {trigger for subscription in subscriptions for trigger in subscription.on}
        watch_slow = (run.succeeded or run.failed) and "slow" in on
        # A run that follows a failure may fail in a new way, or take its series out of an incident.
        follows_failure = (
            change.streak
            and on & _FAILURE_TRIGGERS
            and result.outcome in ("passed", *FAILED_OUTCOMES)
        )
        if not (triggered or watch_slow or follows_failure or routes):
            continue
        pinging = triggered or subscribed_to("changes", subscriptions)
        if result.outcome not in FAILED_OUTCOMES:
            pinging = []
        notice = build_notice(run, subscriptions, pinging)
        # The reply under the commit's message has pinged these people already.
        with_reply = subscribed_to("commits", subscriptions)
        pinged_in_reply = explicit_pings(with_reply)
        broken_for = run.updated_at - change.broken_since if change.broken_since else None
        previous = (change.streak[0].run_id, change.streak[0].attempt) if change.streak else None
        notice = replace(
            notice,
            pings=tuple(ping for ping in notice.pings if ping not in pinged_in_reply),
            mentions_suspects=notice.mentions_suspects and not mentions_actor(with_reply),
            mentions_owners=notice.mentions_owners and not mentions_owners(with_reply),
            transition=change.transition,
            broken_for=broken_for,
            matches_trigger=bool(triggered),
            watch_slow=watch_slow,
            routes=routes,
            previous=previous,
        )
        yield Message(notice.key(channel), channel, notice, (triggered or in_channel)[0].id)


def _route_of(subscription: Subscription) -> Route:
    return Route(
        subscription.on,
        subscription.filters.owner,
        subscription.filters.job,
        explicit_pings([subscription]),
        mentions_actor([subscription]),
        mentions_owners([subscription]),
    )


def group_by_channel(subscriptions: Iterable[Subscription]) -> dict[str, list[Subscription]]:
    return map_reduce(subscriptions, lambda subscription: subscription.channel)


def build_notice(
    run: Run, subscriptions: Sequence[Subscription], pinging: Sequence[Subscription]
) -> RunNotice:
    """Build a run's notice for one channel, with the pings of the `pinging` subscriptions."""
    return RunNotice(
        run.repo_id,
        run.id,
        run.attempt,
        outcome_of(run),
        run.workflow,
        run.number,
        run.url,
        pings=explicit_pings(pinging),
        workflow_id=run.workflow_id,
        series=json.dumps(run.series),
        finished_at=run.updated_at,
        on=tuple(
            sorted({trigger for subscription in subscriptions for trigger in subscription.on})
        ),
        mentions_suspects=mentions_actor(pinging),
        mentions_owners=mentions_owners(pinging),
    )

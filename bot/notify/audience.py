"""Who hears of a finished attempt: one message for each channel, however many rules match."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from bot.features.runs.outcome import (
    FAILED_OUTCOMES,
    matches_triggers,
    outcome_of,
    result_of,
    series_change,
)
from bot.model.caller import platform_of
from bot.model.messages import Message, RunNotice
from bot.model.run import Result, Run
from bot.model.subscription import Subscription

People = Mapping[str, Sequence[str]]
_FAILURE_TRIGGERS = frozenset({"changes", "failures", "commits"})


def messages_for(
    run: Run, audience: Sequence[Subscription], people: People, known: Sequence[Result]
) -> Iterator[Message]:
    """`audience` has the subscriptions whose filters it passes, and `known` its series' results."""
    result = result_of(run)
    change = series_change(result, known)
    for channel, own in group_by_channel(audience).items():
        wanting = [
            subscription
            for subscription in own
            if matches_triggers(subscription.on, result.outcome, change.transition)
        ]
        on = {trigger for subscription in own for trigger in subscription.on}
        watch_slow = (run.succeeded or run.failed) and "slow" in on
        # It may fail in a new way, or end its part in an incident.
        follows_red = (
            change.streak
            and on & _FAILURE_TRIGGERS
            and result.outcome in ("passed", *FAILED_OUTCOMES)
        )
        if not (wanting or watch_slow or follows_red):
            continue
        pinging = wanting or [subscription for subscription in own if "changes" in subscription.on]
        notice = build_notice(run, own, pinging * (result.outcome in FAILED_OUTCOMES), people)
        in_a_reply = pings_for(
            run, [subscription for subscription in own if "commits" in subscription.on], people
        )
        notice = replace(
            notice,
            pings=tuple(each for each in notice.pings if each not in in_a_reply),
            transition=change.transition,
            broken_for=change.broken_since and run.updated_at - change.broken_since,
            matches_trigger=bool(wanting),
            watch_slow=watch_slow,
            previous=next(((result.run_id, result.attempt) for result in change.streak), None),
        )
        yield Message(notice.key(channel), channel, notice, (wanting or own)[0].id)


def group_by_channel(subscriptions: Iterable[Subscription]) -> dict[str, list[Subscription]]:
    grouped: defaultdict[str, list[Subscription]] = defaultdict(list)
    for subscription in subscriptions:
        grouped[subscription.channel].append(subscription)
    return grouped


def build_notice(
    run: Run, own: Sequence[Subscription], pinging: Sequence[Subscription], people: People
) -> RunNotice:
    pings, named = pings_for(run, pinging, people), pings_for(run, pinging, {})
    return RunNotice(
        run.repo_id,
        run.id,
        run.attempt,
        outcome_of(run),
        run.workflow,
        run.number,
        run.url,
        pings=pings,
        workflow_id=run.workflow_id,
        series=json.dumps(run.series),
        finished_at=run.updated_at,
        on=tuple(sorted({trigger for subscription in own for trigger in subscription.on})),
        actor_pings=tuple(each for each in pings if each not in named),
    )


def pings_for(run: Run, subscriptions: Sequence[Subscription], people: People) -> tuple[str, ...]:
    accounts = [
        a for login, own in people.items() if login.lower() == run.actor.lower() for a in own
    ]
    pings: list[str] = []
    for subscription in subscriptions:
        platform = f"{platform_of(subscription.channel)}:"
        actor = [f"user:{a.removeprefix(platform)}" for a in accounts if a.startswith(platform)]
        for mention in subscription.mentions:
            pings += actor if mention == "actor" else [mention]
    return tuple(dict.fromkeys(pings))

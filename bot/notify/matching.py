"""Who hears of a finished attempt: one message for each channel, however many wishes match."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.commands.chat import platform_of
from bot.model.notice import BAD, Delivery, Outcome, RunNotice, Standing, is_wanted
from bot.model.run import Run
from bot.model.subscription import Subscription

People = Mapping[str, Sequence[str]]


def deliveries(
    run: Run, outcome: Outcome, wishes: Sequence[Subscription], people: People, standing: Standing
) -> Iterator[Delivery]:
    """`wishes` are the subscriptions whose filters the run passes."""
    turn = standing.turn(outcome)
    by_channel: defaultdict[str, list[Subscription]] = defaultdict(list)
    for wish in wishes:
        by_channel[wish.channel].append(wish)
    for channel, own in by_channel.items():
        wanting = [wish for wish in own if is_wanted(wish.on, outcome, turn)]
        watch_slow = (run.succeeded or run.failed) and any("slow" in wish.on for wish in own)
        if not (wanting or watch_slow):
            continue
        notice = RunNotice(
            run.repo_id,
            run.id,
            run.attempt,
            outcome,
            run.workflow,
            run.number,
            run.url,
            turn,
            broken_for=run.updated_at - standing.broken_since if standing.broken_since else None,
            pings=_pings(run, wanting, people) if outcome in BAD else (),
            wanted=bool(wanting),
            watch_slow=watch_slow,
        )
        yield Delivery(f"run:{run.repo_id}:{run.id}:{run.attempt}:{channel}", channel, notice)


def _pings(run: Run, wishes: Sequence[Subscription], people: People) -> tuple[str, ...]:
    accounts = [
        a for login, own in people.items() if login.lower() == run.actor.lower() for a in own
    ]
    pings: list[str] = []
    for wish in wishes:
        platform = f"{platform_of(wish.channel)}:"
        actor = [f"user:{a.removeprefix(platform)}" for a in accounts if a.startswith(platform)]
        for mention in wish.mentions:
            pings += actor if mention == "actor" else [mention]
    return tuple(dict.fromkeys(pings))

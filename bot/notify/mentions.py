"""Decides whom a message pings, and finds their chat accounts.

A ping notifies one chat user or group. A mention is a value of a subscription's `mention:` option,
such as `actor`, which can stand for several pings.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from bot.features.failures.routing import select
from bot.features.failures.suspects import actor_made_change
from bot.model.caller import platform_of
from bot.model.diagnoses import StoredDiagnosis
from bot.model.messages import RunNotice
from bot.model.owners import Route, matches_owners
from bot.model.run import Run
from bot.model.subscription import DIAGNOSED_MENTIONS, Subscription

People = Mapping[str, Sequence[str]]
"""The chat accounts of each GitHub login or team."""
_ACTOR = "actor"
_MAX_SUSPECTS = 3
"""With more suspects than this, a ping would mostly reach people who did nothing wrong."""


def explicit_pings(subscriptions: Iterable[Subscription]) -> tuple[str, ...]:
    """List the users, groups and roles that the subscriptions name."""
    mentions = (mention for subscription in subscriptions for mention in subscription.mentions)
    return tuple(
        dict.fromkeys(mention for mention in mentions if mention not in DIAGNOSED_MENTIONS)
    )


def mentions_actor(subscriptions: Iterable[Subscription]) -> bool:
    """Return whether any of the subscriptions has `mention:actor`."""
    return any(_ACTOR in subscription.mentions for subscription in subscriptions)


def mentions_owners(subscriptions: Iterable[Subscription]) -> bool:
    """Return whether any of the subscriptions has `mention:owners`."""
    return any("owners" in subscription.mentions for subscription in subscriptions)


def pings_for(run: Run, subscriptions: Sequence[Subscription], people: People) -> tuple[str, ...]:
    """List the pings for an alert with no diagnosis, in which `actor` is the run's actor."""
    pings = explicit_pings(subscriptions)
    if mentions_actor(subscriptions):
        pings += _pings_for_logins({run.actor.lower()}, subscriptions[0].channel, people)
    return tuple(dict.fromkeys(pings))


def diagnosed_pings(
    notice: RunNotice, diagnosis: StoredDiagnosis, channel: str, people: People
) -> tuple[str, ...]:
    """List the chat accounts that `mention:actor` and `mention:owners` stand for."""
    names = suspects_to_ping(diagnosis) if notice.wants_suspects else set()
    if notice.mentions_owners:
        names |= _owners_to_ping(diagnosis, Route())
    for route in notice.routes:
        if not (selected := tuple(select(route, diagnosis.failures))):
            continue
        failures = replace(diagnosis.failures, jobs=selected if diagnosis.failures.jobs else ())
        if route.mentions_suspects:
            names |= suspects_to_ping(replace(diagnosis, failures=failures))
        if route.mentions_owners:
            names |= _owners_to_ping(diagnosis, route)
    return _pings_for_logins(names, channel, people)


def _owners_to_ping(diagnosis: StoredDiagnosis, route: Route) -> set[str]:
    """List the owners, without `@`, of the route's failures that somebody needs to act on."""
    if diagnosis.is_excused:
        return set()
    return {
        owner.lower().removeprefix("@")
        for failure in select(route, diagnosis.failures)
        if not failure.unrelated or diagnosis.novelty == "persistent"
        for owner in failure.owners
        if matches_owners(route.owner, [owner])
    }


def suspects_to_ping(diagnosis: StoredDiagnosis) -> set[str]:
    """List the lowercase logins of a failure's suspects, unless it is excused or has too many."""
    if diagnosis.is_excused:
        return set()
    failures = diagnosis.failures
    causes = [failure for failure in failures.jobs if not failure.unrelated]
    if diagnosis.novelty == "persistent":
        causes += (failure for failure in failures.jobs if failure.diagnosis == "inherited")
    # A job's older origins were reported when they began.
    origins = [failure.origins[0] for failure in causes if failure.origins]
    if diagnosis.novelty == "new":
        # The failures of other jobs that began before this run were also reported then.
        began_here = [origin for origin in origins if origin.first_run.id == failures.run.id]
        origins = began_here or origins
    if not origins:
        # The failure could not be traced to its first run, so only this run's change is known.
        is_own_change = actor_made_change(failures.run) and diagnosis.novelty != "persistent"
        return {failures.run.actor.lower()} if is_own_change else set()
    suspects = [suspect for origin in origins for suspect in origin.suspects]
    # An author with no GitHub account cannot be pinged, but is as likely as the others.
    authors = {(suspect.login or suspect.name).lower() for suspect in suspects}
    if len(authors) > _MAX_SUSPECTS:
        return set()
    return {suspect.login.lower() for suspect in suspects if suspect.login}


def accounts_on_platform(people: People, channel: str) -> list[tuple[str, str]]:
    """Pair each account on a channel's platform with its login, in lowercase and without `@`."""
    return [
        (login.lower().removeprefix("@"), account)
        for login, accounts in people.items()
        for account in accounts
        if account.startswith(platform_of(channel))
    ]


def _pings_for_logins(logins: set[str], channel: str, people: People) -> tuple[str, ...]:
    accounts = accounts_on_platform(people, channel)
    return tuple(_ping_of(account) for login, account in accounts if login in logins)


def _ping_of(account: str) -> str:
    is_group = account.startswith(("slack:S", "discord-role:"))
    _, _, account_id = account.partition(":")
    return f"group:{account_id}" if is_group else f"user:{account_id}"

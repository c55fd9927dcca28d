"""Decides whom a message mentions, and finds their chat accounts."""

from collections.abc import Iterable, Mapping, Sequence

from bot.features.failures.suspects import actor_made_change
from bot.model.caller import platform_of
from bot.model.diagnoses import StoredDiagnosis
from bot.model.run import Run
from bot.model.subscription import Subscription

People = Mapping[str, Sequence[str]]
_ACTOR = "actor"
_MAX_SUSPECTS = 3
"""With more suspects than this, a mention would mostly reach people who did nothing wrong."""


def explicit_pings(subscriptions: Iterable[Subscription]) -> tuple[str, ...]:
    """List the users, groups and roles that the subscriptions name."""
    mentions = (mention for subscription in subscriptions for mention in subscription.mentions)
    return tuple(dict.fromkeys(mention for mention in mentions if mention != _ACTOR))


def mentions_actor(subscriptions: Iterable[Subscription]) -> bool:
    return any(_ACTOR in subscription.mentions for subscription in subscriptions)


def pings_for(run: Run, subscriptions: Sequence[Subscription], people: People) -> tuple[str, ...]:
    """List the mentions for an alert with no diagnosis, in which `actor` is the run's actor."""
    pings = explicit_pings(subscriptions)
    if mentions_actor(subscriptions):
        pings += _accounts({run.actor.lower()}, subscriptions[0].channel, people)
    return tuple(dict.fromkeys(pings))


def suspect_pings(diagnosis: StoredDiagnosis, channel: str, people: People) -> tuple[str, ...]:
    """List the chat accounts that `mention:actor` stands for in a failure's message."""
    return _accounts(suspects_to_mention(diagnosis), channel, people)


def suspects_to_mention(diagnosis: StoredDiagnosis) -> set[str]:
    """List the lowercase logins of a failure's suspects, unless it is excused or has too many."""
    if diagnosis.is_excused:
        return set()
    failures = diagnosis.failures
    causes = [failure for failure in failures.jobs if not failure.unrelated]
    if diagnosis.novelty == "persistent":
        causes += (failure for failure in failures.jobs if failure.diagnosis == "inherited")
    # A job's older origins were reported when they began.
    origins = [failure.origins[0] for failure in causes if failure.origins]
    if not origins:
        # The failure could not be traced to its first run, so only this run's change is known.
        is_own_change = actor_made_change(failures.run) and diagnosis.novelty != "persistent"
        return {failures.run.actor.lower()} if is_own_change else set()
    suspects = [suspect for origin in origins for suspect in origin.suspects]
    # An author with no GitHub account cannot be mentioned, but is as likely as the others.
    authors = {(suspect.login or suspect.name).lower() for suspect in suspects}
    if len(authors) > _MAX_SUSPECTS:
        return set()
    return {suspect.login.lower() for suspect in suspects if suspect.login}


def _accounts(logins: set[str], channel: str, people: People) -> tuple[str, ...]:
    platform = f"{platform_of(channel)}:"
    return tuple(
        f"user:{account.removeprefix(platform)}"
        for login, accounts in people.items()
        if login.lower() in logins
        for account in accounts
        if account.startswith(platform)
    )

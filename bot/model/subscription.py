"""A channel's subscription to notifications about runs, and the parsing of its options."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from bot.model.errors import UsageError, did_you_mean, quoted
from bot.model.names import is_same_name, matches_glob, passes_globs
from bot.model.refs import queue_base_branch
from bot.model.run import INDIRECT_EVENTS, Repo, Run

TRIGGERS = ("changes", "failures", "all", "slow", "commits", "stuck", "ejections", "approvals")
DIAGNOSED_MENTIONS = ("actor", "owners")
"""The values of `mention:` that stand for whomever a failure's diagnosis names."""


class Filters(Struct, frozen=True):
    """Glob patterns that select runs. A pattern that starts with `!` excludes."""

    workflow: tuple[str, ...] = ()
    branch: tuple[str, ...] = ()
    event: tuple[str, ...] = ()
    actor: tuple[str, ...] = ()
    owner: tuple[str, ...] = ()
    """Lowercase code owners. This and `job` select a run's failures, so `allow` ignores them."""
    job: tuple[str, ...] = ()

    @property
    def selects_failures(self) -> bool:
        """Whether `owner:` or `job:` narrows the subscription to some of a run's failures."""
        return bool(self.owner or self.job)

    @property
    def default_branch_only(self) -> bool:
        return not (self.branch or self.event)

    def allow(self, run: Run, repo: Repo) -> bool:
        """Return whether a run passes the workflow, branch, event and actor filters."""
        if not self.event and not self._matches_default_scope(run, repo):
            return False
        return (
            passes_globs(run.workflow_names, self.workflow)
            and passes_globs([run.branch], self.branch)
            and passes_globs([run.event], self.event)
            and passes_globs([run.actor], self.actor)
        )

    def _matches_default_scope(self, run: Run, repo: Repo) -> bool:
        """Apply the rules for a subscription that has no `event:` filter.

        A branch name does not match a fork's branch, and the default branch matches only runs that
        test it.
        """
        if not self.branch:
            return on_default_branch(run, repo)
        any_branch = "*" in self.branch or all(glob.startswith("!") for glob in self.branch)
        if any_branch and run.event.startswith("pull_request"):
            return True
        if run.from_fork:
            return any_branch and run.branch != repo.default_branch
        return run.branch != repo.default_branch or on_default_branch(run, repo)


class Subscription(Struct, frozen=True):
    channel: str
    repo: str
    """A name, or a pattern such as `acme/*`."""
    on: tuple[str, ...] = ("changes",)
    filters: Filters = Filters()
    mentions: tuple[str, ...] = ()
    """Each is `user:ID`, `group:ID`, `actor` or `owners`."""
    repo_id: int | None = None
    """Set once a name has been looked up, so that the subscription follows a rename."""
    since: int = 0
    from_settings: bool = False
    id: int = 0

    def covers(self, repo_id: int, name: str) -> bool:
        """Return whether the subscription applies to a repository, by its id or else its name."""
        return repo_id == self.repo_id if self.repo_id else matches_glob(name, self.repo)

    def for_run(self, run: Run, repo: Repo) -> "Subscription | None":
        """Return the part of this subscription that applies to a run, if any does.

        For `ejections`, a merge queue run counts as work on the branch that it would merge into.
        """
        if self.filters.allow(run, repo):
            return self
        base_branch = queue_base_branch(run.branch) if "ejections" in self.on else None
        if base_branch and self.filters.allow(replace(run, branch=base_branch), repo):
            return replace(self, on=("ejections",))
        return None


def on_default_branch(run: Run, repo: Repo) -> bool:
    """Tell whether a run tests the default branch, and does not only carry its name."""
    has_default_name = (run.branch, run.head_repo_id) == (repo.default_branch, repo.id)
    return has_default_name and not any(matches_glob(run.event, event) for event in INDIRECT_EVENTS)


def parse_list(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def parse_names(text: str, known: Iterable[str]) -> tuple[str, ...]:
    """Parse a comma-separated list, in which a known name may itself contain commas."""
    pieces = [piece for piece in map(str.strip, text.split(",")) if piece]
    names = []
    with_commas = sorted((name for name in known if "," in name), key=lambda name: -name.count(","))
    while pieces:
        first = pieces[0].removeprefix("!")
        negation = "!" if pieces[0].startswith("!") else ""
        for name in with_commas:
            parts = [part.strip() for part in name.split(",")]
            typed = [first, *pieces[1 : len(parts)]]
            if len(typed) == len(parts) and all(map(is_same_name, parts, typed)):
                names.append(negation + name)
                del pieces[: len(parts)]
                break
        else:
            names.append(pieces.pop(0))
    return tuple(dict.fromkeys(names))


def parse_triggers(text: str) -> tuple[str, ...]:
    triggers = parse_list(text.lower()) or ("changes",)
    for trigger in triggers:
        if trigger not in TRIGGERS:
            raise UsageError(
                f"on: takes {', '.join(TRIGGERS)}, not {quoted(trigger)}."
                + did_you_mean(trigger, TRIGGERS)
            )
    return tuple(sorted(triggers))


def parse_job_globs(text: str) -> tuple[str, ...]:
    """Parse a list of job names, in which a matrix job's values keep their commas."""
    names = re.findall(r"(?:\([^()]*\)|[^,])+", text)
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def check_triggers(triggers: Iterable[str], filters: Filters) -> None:
    """Refuse a trigger that would ignore `owner:` and `job:`."""
    others = [trigger for trigger in triggers if trigger not in ("changes", "failures", "all")]
    if filters.selects_failures and others:
        raise UsageError(
            "owner: and job: select failures, so they go with on:changes, failures or all. "
            f"Use a separate subscription for on:{others[0]}."
        )


def parse_mentions(text: str) -> tuple[str, ...]:
    """Parse mentions in Slack's or Discord's markup, or the plain ids used in the settings."""
    mentions = []
    for word in re.findall(r"<[^>]*>|[^\s,]+", text):
        if word.lower() in DIAGNOSED_MENTIONS:
            mentions.append(word.lower())
        elif group := re.fullmatch(
            r"<(?:!subteam\^|@&)(\w+)(?:\|.*)?>|(S[A-Z0-9]+)|role:(\d+)", word
        ):
            mentions.append(f"group:{group[group.lastindex or 0]}")
        elif user := re.fullmatch(r"<@!?(\w+)(?:\|.*)?>|([UW][A-Z0-9]+|\d+)", word):
            mentions.append(f"user:{user[user.lastindex or 0]}")
        else:
            raise UsageError(
                "mention: takes a user or a group picked from the list that @ opens, or the word "
                "actor or owners."
            )
    return tuple(dict.fromkeys(mentions))


def subscriptions_covering(
    subscriptions: Iterable[Subscription], repo_id: int, name: str
) -> list[Subscription]:
    """List the subscriptions that apply to a repository."""
    return [subscription for subscription in subscriptions if subscription.covers(repo_id, name)]


def subscribed_to(trigger: str, subscriptions: Iterable[Subscription]) -> list[Subscription]:
    """List the subscriptions whose `on:` option includes a trigger."""
    return [subscription for subscription in subscriptions if trigger in subscription.on]

"""Every setting, with its type and default. `settings_file` reads them from their sources."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

import platformdirs
from msgspec import Struct, field, json
from msgspec.structs import asdict, astuple, replace

from bot.model.errors import UsageError
from bot.model.names import is_repo_pattern, matches_glob, passes_globs
from bot.model.owners import parse_owners
from bot.model.reruns import DEFAULT_RERUNS_PER_DAY
from bot.model.schedule import Schedule, parse_every, parse_time, parse_zone
from bot.model.subscription import (
    Filters,
    Subscription,
    check_triggers,
    parse_job_globs,
    parse_list,
    parse_mentions,
    parse_triggers,
)
from bot.model.trust import DEFAULT_ADDRESSES, github_api_address
from bot.validation import After, Before, Secret, between, validate

T = TypeVar("T")

INSTALLED_WORKSPACE = "slack-team:installed"
"""In an access rule, the Slack workspace that the bot is installed in."""

SECRET_FIELDS = (
    "github_token", "github_app_private_key", "github_webhook_secret", "slack_bot_token",
    "slack_app_token", "slack_signing_secret", "discord_token", "database_url",
)  # fmt: skip
NODE_LOCAL = frozenset({
    *SECRET_FIELDS, *DEFAULT_ADDRESSES, "github_api_url", "github_app_id", "host", "port", "config",
    "data_dir", "ephemeral", "require_volume", "chart_font", "log_level", "worker_id",
    # `serve` copies these two into state, where every node reads them.
    "subscription", "digest",
})  # fmt: skip
"""The settings that each node sets itself. A worker takes all other settings from `serve`."""


def _parser_validator(parse: Callable[[str], T], expected: str) -> Before:
    """Parse a setting with the parser of the same chat option. Errors never repeat the value."""

    def check(value: object) -> T:
        try:
            return parse(
                ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            )
        except UsageError:
            raise ValueError(f"should be {expected}") from None

    return Before(check)


def _chat_id_validator(*kinds: str) -> After:
    def check(value: str) -> str:
        kind, _, name = (part.strip() for part in value.partition(":"))
        if kind.lower() not in kinds or not re.fullmatch(
            r"\d+" if "discord" in kind.lower() else r"\w+", name
        ):
            raise ValueError(f"should be {' or '.join(f'{kind}:ID' for kind in kinds)}")
        return f"{kind.lower()}:{name.upper()}"

    return After(check)


def _validate_repo_pattern(value: str) -> str:
    if not is_repo_pattern(value):
        raise ValueError("should be owner/repo or owner/*")
    return value


def _require_repo(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if not patterns:
        raise ValueError("should name at least one repository")
    return patterns


def _require_workflow(names: tuple[str, ...]) -> tuple[str, ...]:
    # A list of exclusions alone would cover every other workflow.
    if not any(name.strip() and not name.startswith("!") for name in names):
        raise ValueError("should name at least one workflow")
    return names


def _validate_url(value: str) -> str:
    if not re.fullmatch(r"(https?|wss?)://[^\s/@]+(/\S*)?", value):
        raise ValueError("should be an address such as https://example.com")
    return value.rstrip("/")


def _validate_token(value: Secret) -> Secret:
    token = value.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("holds a space or a character that no token has")
    return Secret(token)


def _validate_command(value: str) -> str:
    if not re.fullmatch(r"/?[a-z0-9_-]{1,31}", value.lower()):
        raise ValueError("should be up to 31 letters, digits, - or _")
    return value.lower().removeprefix("/")


_Split = Before(lambda value: parse_list(value) if isinstance(value, str) else value)
Words = Annotated[tuple[str, ...], _Split]
RepoPatterns = Annotated[tuple[Annotated[str, After(_validate_repo_pattern)], ...], _Split]
Channel = Annotated[str, _chat_id_validator("slack", "discord")]
AccessScope = Annotated[str, _chat_id_validator("slack", "discord", "slack-team", "discord-guild")]
People = Annotated[
    tuple[Annotated[str, _chat_id_validator("slack", "discord", "discord-role")], ...], _Split
]
Url = Annotated[str, After(_validate_url)]
Token = Annotated[Secret, After(_validate_token)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """One table of the TOML file."""


class AccessRule(Table, frozen=True):
    repos: RepoPatterns
    channels: Annotated[tuple[AccessScope, ...], _Split]


class SubscriptionTable(Table, frozen=True):
    channel: Channel
    repo: Annotated[RepoPatterns, After(_require_repo)]
    on: Annotated[
        tuple[str, ...],
        _parser_validator(parse_triggers, "changes, failures, all, slow, commits or stuck"),
    ] = ("changes",)
    workflow: Words = ()
    branch: Words = ()
    event: Words = ()
    actor: Words = ()
    owner: Annotated[
        tuple[str, ...], _parser_validator(parse_owners, "names such as @acme/payments, or none")
    ] = ()
    job: Annotated[tuple[str, ...], _parser_validator(parse_job_globs, "job names")] = ()
    mention: Annotated[
        tuple[str, ...], _parser_validator(parse_mentions, "a chat id, role:ID, actor or owners")
    ] = ()

    def __post_init__(self) -> None:
        try:
            check_triggers(self.on, Filters(owner=self.owner, job=self.job))
        except UsageError:
            raise ValueError(
                "should have on = changes, failures or all with owner or job"
            ) from None

    def subscriptions(self) -> list[Subscription]:
        filters = Filters(self.workflow, self.branch, self.event, self.actor, self.owner, self.job)
        return [
            Subscription(self.channel, repo, self.on, filters, self.mention, from_settings=True)
            for repo in self.repo
        ]


class DigestTable(Table, frozen=True):
    channel: Channel
    repo: Annotated[RepoPatterns, After(_require_repo)]
    at: Annotated[str, _parser_validator(parse_time, 'a time of day such as "09:00"')] = "09:00"
    tz: Annotated[str, _parser_validator(parse_zone, "a zone such as Europe/Berlin")] = "UTC"
    every: Annotated[str, _parser_validator(parse_every, "day, weekday, month or a day's name")] = (
        "day"
    )

    def schedule(self) -> Schedule:
        return Schedule(self.channel, self.repo, self.at, self.tz, self.every, from_settings=True)


class RetryTable(Table, frozen=True):
    repos: Annotated[RepoPatterns, After(_require_repo)]
    workflows: Annotated[Words, After(_require_workflow)]
    per_day: Annotated[int, between(0)] = DEFAULT_RERUNS_PER_DAY

    def covers(self, repo: str) -> bool:
        return any(matches_glob(repo, pattern) for pattern in self.repos)


class TestsTable(Table, frozen=True):
    artifacts: Words = ()
    read_artifacts: bool = True


class Settings(Struct, frozen=True):
    github_token: Token | None = None
    github_app_id: Annotated[str, Before(str)] | None = None
    github_app_private_key: Secret | None = None
    github_webhook_secret: Secret | None = None
    github_api_url: Url | None = None
    github_server_url: Url = DEFAULT_ADDRESSES["github_server_url"]

    slack_bot_token: Token | None = None
    slack_app_token: Token | None = None
    slack_signing_secret: Token | None = None
    slack_api_url: Url = DEFAULT_ADDRESSES["slack_api_url"]

    discord_token: Token | None = None
    discord_api_url: Url = DEFAULT_ADDRESSES["discord_api_url"]
    discord_gateway_url: Url = DEFAULT_ADDRESSES["discord_gateway_url"]

    port: Annotated[int, between(0, 65535)] = 8080
    host: str = "127.0.0.1"
    config: Path | None = None
    data_dir: Annotated[Path, After(Path.expanduser)] = field(
        default_factory=lambda: platformdirs.user_data_path("laptime")
    )
    ephemeral: bool = False
    require_volume: bool = False
    command: Annotated[str, After(_validate_command)] = "ci"
    poll_seconds: Annotated[float, between(1, 86400)] = 60
    retention_days: Annotated[int, between(1)] = 400
    step_retention_days: Annotated[int, between(1)] = 30
    commands_per_minute: Annotated[int, between(1)] = 240
    read_logs: bool = True
    read_artifacts: bool = True
    chart_font: str | None = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Before(lambda v: str(v).lower())
    ] = "info"
    database_url: Secret | None = None
    worker_id: str | None = None

    allow: RepoPatterns = ()
    managers: People = ()
    rerun_users: People = ()
    access: tuple[AccessRule, ...] = ()
    subscription: tuple[SubscriptionTable, ...] = ()
    digest: tuple[DigestTable, ...] = ()
    retry: tuple[RetryTable, ...] = ()
    tests: TestsTable = TestsTable()
    people: dict[str, People] = field(default_factory=dict)
    prices: dict[str, Annotated[float, between(0)]] = field(default_factory=dict)

    @property
    def api_url(self) -> str:
        """The API's address.

        It defaults to the server's API, so a token never goes to another host.
        """
        return self.github_api_url or github_api_address(self.github_server_url)

    @property
    def postgres_url(self) -> str | None:
        """The address of the PostgreSQL that nodes share. Hosts give it as `postgres://`."""
        text = self.database_url.get_secret_value() if self.database_url else ""
        return re.sub(r"^postgres://", "postgresql://", text) or None

    @property
    def needs_lasting_disk(self) -> bool:
        """Whether state is kept in the data directory, and its loss has not been accepted."""
        return not (self.postgres_url or self.ephemeral)

    @property
    def reads_artifacts(self) -> bool:
        """Whether test reports are read. The switch works at the top level and in `[tests]`."""
        return self.read_artifacts and self.tests.read_artifacts

    @property
    def shared_json(self) -> str:
        """The settings that a worker takes from `serve`, as JSON."""
        shared = {name: value for name, value in asdict(self).items() if name not in NODE_LOCAL}
        return json.encode(shared).decode()

    def offers_rerun(self, platform: str) -> bool:
        return any(user.startswith(platform) for user in self.rerun_users)

    def retries_in(self, repo: str) -> bool:
        return any(rule.covers(repo) for rule in self.retry)

    def retry_rule(self, repo: str, workflow_names: Sequence[str]) -> RetryTable | None:
        """Find the first `[[retry]]` table that covers a workflow."""
        rules = (rule for rule in self.retry if rule.covers(repo))
        return next((rule for rule in rules if passes_globs(workflow_names, rule.workflows)), None)

    def with_shared(self, shared: str) -> "Settings":
        """Replace these settings with the shared ones that `serve` stored."""
        values = json.decode(shared)
        stored = asdict(validate(values, Settings))
        names = (stored.keys() & values.keys()) - NODE_LOCAL
        return replace(self, **{name: stored[name] for name in names})

    @property
    def link_hosts(self) -> frozenset[str]:
        hosts = (urlsplit(url).hostname or "" for url in (self.github_server_url, self.api_url))
        return frozenset(host.removeprefix("api.").removeprefix("www.") for host in hosts)

    @property
    def access_rules(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """The repository patterns of each access rule, and the scopes that may see them."""
        rules = [(rule.repos, rule.channels) for rule in self.access]
        return [*rules, (self.allow, (INSTALLED_WORKSPACE,))]

    @property
    def secrets(self) -> list[str]:
        values = [value.get_secret_value() for value in astuple(self) if isinstance(value, Secret)]
        password = self.postgres_url and urlsplit(self.postgres_url).password
        return [secret for secret in (*values, password) if isinstance(secret, str) and secret]

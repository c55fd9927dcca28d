"""A credential goes only to an address from its own source, or from a more trusted one.

Laptime is run in other people's checkouts, so the files there must not be able to redirect the
user's own credentials. The rule works on plain dictionaries whose keys are the settings' names.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from urllib.parse import urlsplit

from msgspec import Struct

DEFAULT_ADDRESSES = {
    "github_server_url": "https://github.com",
    "slack_api_url": "https://slack.com/api",
    "discord_api_url": "https://discord.com/api/v10",
    "discord_gateway_url": "wss://gateway.discord.gg",
}
PROXIES = ("https_proxy", "http_proxy", "no_proxy")
FALLBACK_PROXY = "all_proxy"
"""The HTTP client reads this variable itself. Laptime never takes it from a file."""
CERTIFICATES = ("ssl_cert_file", "ssl_cert_dir")
POSTGRES_CREDENTIALS = ("pgpassword", "pgpassfile", "pgservice", "pgservicefile")
"""The PostgreSQL driver reads these variables itself, and uses them with any address."""
STORED_STATE = "stored_state"
"""The user's own `state.db`. It is protected like a credential, because PostgreSQL imports it."""

# The database receives what every token reads, and holds the work that a node carries out.
_DATABASE_ROUTE = ("database", *CERTIFICATES)
_HTTP_ROUTE = (*PROXIES, *_DATABASE_ROUTE)
ROUTES = {
    "github_token": ("github", *_HTTP_ROUTE),
    "github_app_private_key": ("github", *_HTTP_ROUTE),
    "slack_bot_token": ("slack_api_url", *_HTTP_ROUTE),
    "slack_app_token": ("slack_api_url", *_HTTP_ROUTE),
    "discord_token": ("discord_api_url", "discord_gateway_url", *_HTTP_ROUTE),
    **dict.fromkeys(("database_url", STORED_STATE, *POSTGRES_CREDENTIALS), _DATABASE_ROUTE),
}
"""For each credential, the parts of its route: everything that decides who can receive it."""

_SETTINGS_OF_PART = {
    "github": ("github_api_url", "github_server_url"),
    "database": ("database_url",),
}
"""The settings that give a part of a route. The first one that is set decides."""


class Trust(IntEnum):
    DIRECTORY = 0
    """Files found in the working directory, and any file that they name."""
    LINKED = 1
    """A `.env` that links out of the working directory. It may be the user's own file of secrets,
    with a link that someone else made."""
    ENVIRONMENT = 2
    """The process's environment, a settings file that it names, and the user's own programs."""


class Source(Struct, frozen=True):
    name: str
    trust: Trust
    values: Mapping[str, object]


class Conflict(Struct, frozen=True):
    """A setting that would redirect a credential from a more trusted source."""

    credential: str
    credential_source: Source
    setting: str
    setting_source: Source


def merge(sources: Sequence[Source]) -> dict[str, object]:
    """Combine the sources' values. An earlier source wins over a later one."""
    return {key: value for source in reversed(sources) for key, value in source.values.items()}


def source_of(setting: str, sources: Iterable[Source]) -> Source:
    """Find the source whose value of a setting wins."""
    return next(source for source in sources if setting in source.values)


def github_api_address(server_url: str) -> str:
    """Derive the address of GitHub's API from the address of its server."""
    host = urlsplit(server_url).netloc.removeprefix("www.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{server_url}/api/v3"


def github_host(values: Mapping[str, object]) -> str:
    """Name the GitHub instance whose API these settings use, as `gh` names it."""
    host = urlsplit(str(_resolve("github", values))).netloc.lower()
    is_cloud = host == "api.github.com" or host.endswith(".ghe.com")
    return host.removeprefix("api.") if is_cloud else host


def find_conflict(sources: Sequence[Source], *, data_in_directory: bool) -> Conflict | None:
    """Find a credential whose route would be different without the less trusted sources.

    A data directory inside the working directory counts as the database's address: whoever wrote
    the files there may have supplied its queue of work, and may get what is stored in it.
    """
    values = merge(sources)
    for credential, route in ROUTES.items():
        holders = [
            source
            for source in sources
            if credential in source.values and source.values[credential] == values[credential]
        ]
        if not holders or (route is _DATABASE_ROUTE and "database_url" not in values):
            continue
        # A source that holds the same value has nothing to gain by redirecting it.
        owner = min(holders, key=lambda source: source.trust)
        allowed = merge([source for source in sources if source.trust >= owner.trust])
        for part in (*route, "data_dir") if data_in_directory else route:
            changed = _resolve(part, values) != _resolve(part, allowed)
            if changed and _has_effect(part, route, values):
                setting = _deciding_setting(part, values)
                return Conflict(credential, owner, setting, source_of(setting, sources))
    return None


def _has_effect(part: str, route: Sequence[str], values: Mapping[str, object]) -> bool:
    """Tell whether a part of a route is used at all with these settings."""
    if part == "no_proxy":
        return any(proxy in values for proxy in ("https_proxy", "http_proxy", FALLBACK_PROXY))
    # Slack's library uses HTTP_PROXY for HTTPS too. The GitHub client does not.
    if part == "http_proxy" and "github" in route:
        return not str(_resolve("github", values)).startswith("https://")
    return True


def _deciding_setting(part: str, values: Mapping[str, object]) -> str:
    settings = _SETTINGS_OF_PART.get(part, (part,))
    return next((setting for setting in settings if setting in values), settings[-1])


def _resolve(part: str, values: Mapping[str, object]) -> str | None:
    setting = _deciding_setting(part, values)
    if setting not in values and setting not in DEFAULT_ADDRESSES:
        return None
    value = str(values.get(setting, DEFAULT_ADDRESSES.get(setting))).strip().rstrip("/")
    return github_api_address(value) if setting == "github_server_url" else value

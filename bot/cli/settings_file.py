"""Loading of the settings from their sources. An error names the key, but never the value."""

import io
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import webencodings  # type: ignore[import-untyped]
from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from bot.cli.gh_login import with_gh_token
from bot.model import trust
from bot.model.errors import LaptimeError, did_you_mean
from bot.model.trust import Conflict, Source, Trust
from bot.settings import SECRET_FIELDS, Settings
from bot.validation import InvalidValue, UnknownKey, validate

DEFAULT_FILE = Path("config/laptime.toml")
ENV_FILE = Path(".env")
MAX_BYTES = 1_000_000

_ENVIRONMENT = "the environment"
_LIBRARY_VARIABLES = (*trust.PROXIES, *trust.CERTIFICATES)
_TABLES = ("access", "subscription", "digest", "retry", "people", "prices", "tests")
"""A variable holds one of these settings as JSON."""
_FIELDS = (*Settings.__struct_fields__, *_LIBRARY_VARIABLES)
_SERVER_FIELDS = ("port", *(field for field in _FIELDS if field.startswith(("slack_", "discord_"))))
"""Settings that only the server uses, and whose names other programs also put in `.env`."""


def variable_name(field: str) -> str:
    """Name the variable for a setting. A name that other programs use too has no prefix."""
    is_common = field == "port" or field.startswith(("github_", "slack_", "discord_"))
    if is_common or field not in Settings.__struct_fields__:
        return field.upper()
    return f"LAPTIME_{field.upper()}"


def load_settings(*, for_server: bool = True) -> Settings:
    """Load the settings.

    Unless `for_server`, the port and chat settings in `.env` are ignored, and the user's login to
    `gh` is used if no credential is set.
    """
    sources = read_sources() if for_server else with_gh_token(read_sources(_SERVER_FIELDS))
    return settings_from(sources)


def read_sources(ignored_in_dotenv: Collection[str] = ()) -> list[Source]:
    """Read the environment, `.env` and the settings file, in order of precedence."""
    variables = _upper_case(os.environ)
    dotenv, problems = _read_dotenv()
    for name in unknown_variables(dotenv | variables):
        # Ignoring a database's address would silently start Laptime on an empty SQLite file.
        if name.endswith("_URL"):
            raise LaptimeError(
                f"There is no setting {name}. Remove it, or rename it to LAPTIME_DATABASE_URL "
                "if it is the address of PostgreSQL."
            )
        # Of the rest, only a near miss is an error, as Kubernetes sets LAPTIME_PORT and more.
        if hint := did_you_mean(name, map(variable_name, Settings.__struct_fields__), 0.87):
            raise LaptimeError(f"There is no setting {name}.{hint}")

    environment = _settings_in(
        variables, [*_FIELDS, *trust.POSTGRES_CREDENTIALS, trust.FALLBACK_PROXY]
    )
    fields = [field for field in _FIELDS if field not in ignored_in_dotenv]
    for field, problem in _settings_in(problems, fields).items():
        if field not in environment:
            raise LaptimeError(problem)
    dotenv_trust = Trust.DIRECTORY if _is_in_working_directory(ENV_FILE) else Trust.LINKED
    sources = [
        Source(_ENVIRONMENT, Trust.ENVIRONMENT, environment),
        Source(str(ENV_FILE), dotenv_trust, _settings_in(dotenv, fields)),
    ]
    return [*sources, _settings_file(sources)]


def settings_from(sources: Sequence[Source]) -> Settings:
    """Validate the sources' values, and refuse any that would redirect a credential."""
    values = trust.merge(sources)
    for field in values.keys() & _TABLES:
        if _is_variables(trust.source_of(field, sources)):
            values[field] = _decode_table(field, str(values[field]))
    try:
        settings = validate(values, Settings)
    except InvalidValue as error:
        raise LaptimeError(_describe_error(error, sources)) from None
    data_in_directory = _is_in_working_directory(settings.data_dir)
    state_file = settings.data_dir / "state.db"
    if not data_in_directory and os.access(state_file, os.R_OK):
        state = Source(str(state_file), Trust.ENVIRONMENT, {trust.STORED_STATE: True})
        sources = [*sources, state]
    if conflict := trust.find_conflict(sources, data_in_directory=data_in_directory):
        raise LaptimeError(_describe_conflict(conflict))
    # The HTTP libraries look in the environment alone, and aiohttp does so as it is imported.
    for field in values.keys() & _LIBRARY_VARIABLES:
        os.environ[variable_name(field)] = str(values[field])
    return settings


def unknown_variables(given: Iterable[str]) -> list[str]:
    known = set(map(variable_name, Settings.__struct_fields__))
    return [name for name in given if name.startswith("LAPTIME_") and name not in known]


def read_environment() -> dict[str, str]:
    dotenv, _ = _read_dotenv()
    return dotenv | _upper_case(os.environ)


def _is_in_working_directory(path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(Path.cwd())


def _upper_case(variables: Mapping[str, str]) -> dict[str, str]:
    """Normalize the variables' names. An empty variable counts as not set."""
    return {name.upper(): value for name, value in variables.items() if value}


def _settings_in(variables: Mapping[str, str], fields: Iterable[str]) -> dict[str, str]:
    values = {
        field: variables[variable_name(field)]
        for field in fields
        if variable_name(field) in variables
    }
    if "GH_TOKEN" in variables:
        values.setdefault("github_token", variables["GH_TOKEN"])
    return values


def _read_dotenv() -> tuple[dict[str, str], dict[str, str]]:
    """Read `.env`, expanding `${NAME}` only from the file's own lines and from `HOME`.

    Return the usable variables, and an error message for each variable that cannot be used. The
    caller raises only the errors that matter, because the file may belong to another program.
    """
    try:
        # A directory of this name is usually a virtual environment.
        text = _read_text(ENV_FILE, "replace") if ENV_FILE.is_file() or ENV_FILE.is_fifo() else ""
    except OSError as error:
        raise LaptimeError(f"Cannot read {ENV_FILE}: {error.strerror}.") from None
    values = {"HOME": os.environ.get("HOME", "")}
    borrowed: dict[str, str] = {}
    problems: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.key and "\N{REPLACEMENT CHARACTER}" in (line.value or ""):
            problems[line.key] = f"{line.key} in {ENV_FILE} is not UTF-8 text. Save it as UTF-8."
        elif line.key and line.value is not None and not line.key.endswith(":"):
            atoms = list(parse_variables(line.value))
            for used in (atom.name for atom in atoms if isinstance(atom, Variable)):
                if used in borrowed or (used not in values and os.environ.get(used)):
                    borrowed[line.key] = borrowed.get(used, used)
            values[line.key] = "".join(atom.resolve(values) for atom in atoms)[:MAX_BYTES]
        elif start := re.match(r"\s*(?:export\s+)?(\w++)[ \t]*[^\s#]", line.original.string):
            name = start[1]
            problems[name] = f"Cannot parse {name} in {ENV_FILE}. Write it as {name}=value."
    for name, origin in borrowed.items():
        del values[name]
        problems[name] = (
            f"{name} in {ENV_FILE} uses ${{{origin}}} from the environment, which could be a "
            f"secret. Write the value in {ENV_FILE}, or set {name} in the environment."
        )
    return _upper_case(values), _upper_case(problems)


def _read_text(path: Path, errors: str = "strict") -> str:
    """Read a file as UTF-8, or in the encoding that its byte order mark names."""
    try:
        text: str = webencodings.decode(path.read_bytes(), "utf-8", errors=errors)[0]
    except UnicodeDecodeError:
        raise LaptimeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return text


def _settings_file(variables: Sequence[Source]) -> Source:
    """Read the settings file, which is trusted as far as the source that names it."""
    if "config" not in trust.merge(variables):
        table = _read_toml(DEFAULT_FILE) if DEFAULT_FILE.exists() else {}
        return Source(str(DEFAULT_FILE), Trust.DIRECTORY, table)
    named_by = trust.source_of("config", variables)
    path = Path(str(named_by.values["config"])).expanduser()
    return Source(str(path), named_by.trust, _read_toml(path))


def _decode_table(field: str, text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        raise LaptimeError(
            f"{variable_name(field)} is not valid JSON. Put {field} in the settings file instead."
        ) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LaptimeError(f"{path} is over the limit of 1 MB for the settings file.")
        text = _read_text(path)
        table = tomllib.loads(text)
    except OSError as error:
        raise LaptimeError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        hint = ' It has curly quotes; TOML needs straight ones (").' if {*text} & {*"“”‘’"} else ""
        raise LaptimeError(f"{path} is not valid TOML: {error}.{hint}") from None
    known = [field for field in Settings.__struct_fields__ if field != "config"]
    for key in table:
        if key in SECRET_FIELDS:
            raise LaptimeError(f"{key} in {path} is a secret. Set {variable_name(key)} instead.")
        if key not in known:
            raise LaptimeError(f"{path} has an unknown setting, {key}.{did_you_mean(key, known)}")
    return table


def _is_variables(source: Source) -> bool:
    return source.name in (_ENVIRONMENT, str(ENV_FILE))


def _describe_conflict(conflict: Conflict) -> str:
    source, owner = conflict.setting_source, conflict.credential_source
    setting, credential = variable_name(conflict.setting), variable_name(conflict.credential)
    if conflict.credential == trust.STORED_STATE:
        return (
            f"{setting} in {source.name} is not trusted with your data in {owner.name}, so nothing "
            f"was imported. If {source.name} is yours, set {setting} in the environment, or move "
            "state.db away if it has been imported already. If it is not, run Laptime from another "
            "directory."
        )
    trusted = _ENVIRONMENT if owner.trust is Trust.ENVIRONMENT else owner.name
    if _is_variables(source):
        written, fix = setting, f"move {setting} to {trusted}"
    else:
        # A relative path would trust the file of that name in every directory.
        path = Path(source.name).absolute()
        written, fix = conflict.setting, f"set LAPTIME_CONFIG={path} in {trusted}"
    return (
        f"{written} in {source.name} is not trusted with {credential} from {owner.name}, so "
        f"nothing was sent. If {source.name} is yours, {fix}. If it is not, run Laptime from "
        "another directory."
    )


def _describe_error(error: InvalidValue, sources: Sequence[Source]) -> str:
    field, inner = str(error.key[0]), error.key[1:]
    source = trust.source_of(field, sources)
    key = field + "".join(
        f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in inner
    )
    if isinstance(error, UnknownKey):
        return f"{source.name} has an unknown setting, {key}.{error.problem}"
    where = variable_name(field) if _is_variables(source) else f"{key} in {source.name}"
    if not inner and field in ("access", "subscription", "digest", "retry"):
        return f"{where} needs double brackets: [[{field}]]."
    return f"{where} {error.problem}."

"""Validate settings against their type annotations.

People type these values, so more spellings are accepted than `msgspec.convert` allows (`yes`,
` 80`), and an error gives the full key and a plain sentence. An error never repeats the value.
"""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields

from bot.model.errors import did_you_mean

S = TypeVar("S", bound=Struct)
Key = tuple[str | int, ...]

_BOOLEANS = {
    **dict.fromkeys(("1", "on", "t", "true", "y", "yes"), True),
    **dict.fromkeys(("0", "off", "f", "false", "n", "no"), False),
}


class Secret:
    """Text that is hidden when it is printed or logged."""

    def __init__(self, value: str) -> None:
        self._value = value

    def get_secret_value(self) -> str:
        return self._value

    def __bool__(self) -> bool:
        return bool(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return "**********"


class Before(Struct, frozen=True):
    """In `Annotated`, a function that converts a value before its type is checked."""

    convert: Callable[[Any], object]


class After(Struct, frozen=True):
    """In `Annotated`, a function that checks or converts a value of the right type."""

    convert: Callable[[Any], object]


class InvalidValue(Exception):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem


class UnknownKey(InvalidValue):
    """A table has a key that it does not define. `problem` suggests a similar key, if any."""


def between(minimum: float, maximum: float = math.inf) -> After:
    def check(number: float) -> float:
        if number < minimum:
            raise ValueError(f"should be greater than or equal to {minimum}")
        if number > maximum:
            raise ValueError(f"should be less than or equal to {maximum}")
        return number

    return After(check)


def validate(values: Mapping[str, object], table: type[S]) -> S:
    """Build a struct from the values, or raise InvalidValue for the first mistake."""
    return cast(S, _convert(values, table, ()))


def _convert(value: object, kind: Any, key: Key) -> Any:
    origin, args = get_origin(kind), get_args(kind)
    try:
        if origin is Annotated:
            return _annotated(value, args[0], args[1:], key)
        if origin in (Union, UnionType):
            return None if value is None else _convert(value, args[0], key)
        if origin is Literal:
            return _choice(value, args)
        if origin is tuple:
            return tuple(_convert(item, args[0], (*key, i)) for i, item in enumerate(_list(value)))
        if origin is dict:
            entries = _mapping(value).items()
            return {name.strip(): _convert(item, args[1], (*key, name)) for name, item in entries}
        if issubclass(kind, Struct):
            return _struct(_mapping(value), kind, key)
        return _scalar(value, kind)
    except ValueError as error:
        raise InvalidValue(key, str(error)) from None


def _annotated(value: object, kind: Any, steps: tuple[Before | After, ...], key: Key) -> object:
    for step in steps:
        if isinstance(step, Before):
            value = step.convert(value)
    value = _convert(value, kind, key)
    for step in steps:
        if isinstance(step, After):
            value = step.convert(value)
    return value


def _struct(values: Mapping[str, object], table: type[Struct], key: Key) -> Struct:
    # An unknown key explains a missing one, so it is reported first.
    for name in values if table.__struct_config__.forbid_unknown_fields else ():
        if name not in table.__struct_fields__:
            raise UnknownKey((*key, name), did_you_mean(name, table.__struct_fields__))
    converted = {}
    for field in fields(table):
        if field.name in values:
            converted[field.name] = _convert(values[field.name], field.type, (*key, field.name))
        elif field.required:
            raise InvalidValue((*key, field.name), "is missing")
    return table(**converted)


def _choice(value: object, choices: tuple[str, ...]) -> object:
    if value not in choices:
        raise ValueError(f"should be {', '.join(choices[:-1])} or {choices[-1]}")
    return value


def _list(value: object) -> list[object]:
    if not isinstance(value, list | tuple):
        raise ValueError("should be a list")
    return list(value)


def _mapping(value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise ValueError("should be a table of keys and values")
    return value


def _scalar(value: object, kind: type) -> object:
    if kind is bool:
        if (flag := _BOOLEANS.get(str(value).lower())) is None:
            raise ValueError("should be true or false")
        return flag
    if kind in (int, float):
        return _number(value, whole=kind is int)
    if not isinstance(value, str):
        raise ValueError("should be text, in quotes")
    return Path(value) if kind is Path else kind(value.strip())


def _number(value: Any, *, whole: bool) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise ValueError(f"should be a valid {'integer' if whole else 'number'}")
    return int(number) if whole else number

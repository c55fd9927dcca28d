"""Decodes GitHub's JSON into typed payloads, and encodes them for the ETag cache."""

import functools
import logging
import zlib
from typing import Annotated, Any, Generic, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import fields

logger = logging.getLogger(__name__)

T = TypeVar("T")
Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
"""An id that fits in a database's 64-bit integer."""


class Lenient(Generic[T]):
    """A list item whose value is None if it is invalid, so that it does not spoil its list."""

    def __init__(self, value: T | None) -> None:
        self.value = value


def decode(body: bytes | str, shape: type[T]) -> T:
    """Read JSON as the given shape, or raise ValueError."""
    try:
        return msgspec.json.decode(body, type=shape, strict=False, dec_hook=_decode_lenient)
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def encode(content: object) -> str:
    return msgspec.json.encode(content, enc_hook=lambda item: item.value).decode()


def _decode_lenient(kind: Any, item: object) -> Lenient[Any]:
    (shape,) = get_args(kind)
    try:
        return Lenient(msgspec.convert(item, shape, strict=False, dec_hook=_decode_lenient))
    except msgspec.ValidationError as error:
        logger.debug("Skipped an unreadable %s: %s", shape.__name__, error)
        return Lenient(None)


class Payload(Struct, frozen=True):
    """The base class of all response and webhook bodies."""

    @property
    def worth_keeping(self) -> bool:
        """Whether this is likely to be requested again, so that storing its ETag is useful."""
        return True


@functools.cache
def schema_hash(shape: Any) -> str:
    """Hash the fields that a type declares, so a body cached with fewer fields is not reused."""

    def describe(kind: Any) -> str:
        is_struct = isinstance(kind, type) and issubclass(kind, Struct)
        inner = (
            (f"{field.name}({describe(field.type)})" for field in fields(kind)) if is_struct else ()
        )
        return "".join((*inner, *map(describe, get_args(kind))))

    return f"{zlib.crc32(describe(shape).encode()):x}"

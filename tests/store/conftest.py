"""Share the PostgreSQL fixture with the store tests."""

from tests.server.conftest import postgres

__all__ = ["postgres"]

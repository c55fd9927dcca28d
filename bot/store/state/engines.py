"""Creates connections to state.db or to PostgreSQL, with a timeout on every operation."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from bot.model.errors import StorageError

logger = logging.getLogger(__name__)

SCHEMA = "laptime"
POSTGRES_THREADS = 4


def sqlite_engine(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # The directory is private because the state names private repositories.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            connection.execute("PRAGMA synchronous = NORMAL")
            on_failure.pop_all()
        return connection

    return create_engine(f"sqlite:///{path.name}", creator=connect, hide_parameters=True)


def postgres_engine(url: str, **options: Any) -> Engine:
    limits = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise StorageError("LAPTIME_DATABASE_URL is not an address of PostgreSQL.") from None
    engine = create_engine(address, connect_args=limits, hide_parameters=True, **options)

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        # A node that freezes in a transaction would otherwise keep every other from writing.
        connection.execute(
            f"SET search_path = {SCHEMA}; SET statement_timeout = '20s';"
            "SET idle_in_transaction_session_timeout = '10s'"
        )
        connection.commit()

    return engine


def create_database(url: str) -> None:
    """Create the database that a URL names, if it is missing and the user has permission."""
    # The driver's messages can contain the database's address, so only their types are logged.
    try:
        with _temporary_connection(url):
            return
    except OperationalError as error:
        logger.debug("Could not connect, so trying to create the database: %s", type(error.orig))
    address = make_url(url)
    server = address.set(database="postgres").render_as_string(hide_password=False)
    try:
        with _temporary_connection(server) as db:
            name = db.dialect.identifier_preparer.quote(address.database or "")
            db.exec_driver_sql(f"CREATE DATABASE {name}")
    except DBAPIError as error:
        logger.debug("Could not create the database: %s", type(error.orig))


@contextlib.contextmanager
def _temporary_connection(url: str) -> Iterator[Connection]:
    with postgres_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as db:
        yield db


@contextlib.contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    """Open a transaction that excludes other writers, so that it can safely read, then write."""
    with engine.begin() as db:
        db.exec_driver_sql(
            "BEGIN IMMEDIATE"
            if engine.name == "sqlite"
            else "SELECT pg_advisory_xact_lock(hashtext('laptime'), 0)"
        )
        yield db

"""Install a release's data, and read whole databases without going through Laptime."""

import contextlib
import sqlite3
from pathlib import Path

import psycopg
from sqlalchemy import MetaData, NullPool, create_engine, select

from bot.store.state.engines import create_database

RELEASES = Path(__file__).parent / "released"


def connected(name, directory="data"):
    return contextlib.closing(sqlite3.connect(Path(directory, f"{name}.db")))


def install_release(version, github, postgres=None):
    """Load a release's dumps into `data/`. Its state goes into `postgres` if that is given."""

    def dump(name):
        sql = (RELEASES / version / f"{name}.sql").read_text(encoding="utf-8")
        return sql.replace("github.example.com", github.host)

    Path("data").mkdir()
    for name in ["history"] if postgres else ["history", "state"]:
        with connected(name) as connection:
            connection.executescript(dump(name))
    if postgres:
        create_database(postgres.url)
        with psycopg.connect(postgres.url) as connection:
            connection.execute(dump("postgres"))


def sqlite_rows(path):
    return _rows(f"sqlite:///{path}", schema=None)


def postgres_rows(postgres):
    return _rows(postgres.url.replace("postgresql", "postgresql+psycopg", 1), schema="laptime")


def _rows(url, schema):
    """Map the name of each table that the database really has to its rows."""
    metadata = MetaData(schema=schema)
    with create_engine(url, poolclass=NullPool).connect() as db:
        metadata.reflect(db)
        return {
            table.name: [
                dict(row)
                for row in db.execute(select(table).order_by(*table.primary_key)).mappings()
            ]
            for table in metadata.tables.values()
            if table.name != "_sqlite_migrations"
        }

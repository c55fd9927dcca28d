"""A backup is private, has every table, and is whole or absent."""

import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.harness import ROOT
from tests.store.databases import connected, install_release, postgres_rows, sqlite_rows


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(directory):
    return {path.name: path.stat().st_mode & 0o777 for path in Path(directory).iterdir()}


def back_up_in_a_new_process(target):
    """Only a new process shows what `backup` does without the modules that tests import."""
    subprocess.run([sys.executable, "-m", "bot", "backup", target], check=True, timeout=60)


def without_import_marks(tables):
    """Leave out the facts with which a database notes that it has imported another."""
    return tables | {"facts": [row for row in tables["facts"] if "copied" not in row["name"]]}


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_a_backup(usual_umask, github, cli, exists):
    install_release("0.2", github)
    if exists:
        Path("copy").mkdir()

    assert cli("backup", "copy").code == 0

    assert modes("copy") == {"history.db": 0o600, "state.db": 0o600}


def test_only_its_owner_can_read_data_in_an_existing_directory(usual_umask, repo, start):
    Path("data").mkdir()
    repo.run()
    laptime = start()

    laptime.ask("run acme/widgets"), laptime.ask("subscriptions")

    assert modes("data").keys() >= {"history.db", "state.db", "state.db-wal"}
    assert set(modes("data").values()) == {0o600}


def test_every_table_goes_from_sqlite_to_postgres_and_back(usual_umask, github, postgres):
    install_release("0.2", github)
    Path("copy").mkdir()

    # The first command on a new PostgreSQL database imports state.db.
    back_up_in_a_new_process("copy")

    original = sqlite_rows("data/state.db")
    assert original["excerpts"]
    assert without_import_marks(postgres_rows(postgres)) == original
    assert without_import_marks(sqlite_rows("copy/state.db")) == original
    assert modes("copy") == {"history.db": 0o600, "state.db": 0o600}


def test_every_table_goes_from_postgres_to_sqlite_and_back(github, postgres, cli, environment):
    install_release("0.2", github, postgres)
    back_up_in_a_new_process("copy")
    original = without_import_marks(postgres_rows(postgres))
    with psycopg.connect(postgres.url) as connection:
        connection.execute("DROP SCHEMA laptime CASCADE")

    environment(LAPTIME_DATA_DIR="copy")
    assert cli("subscriptions").code == 0

    assert original["excerpts"]
    assert without_import_marks(sqlite_rows("copy/state.db")) == original
    assert without_import_marks(postgres_rows(postgres)) == original


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_database_that_lacks_the_excerpts_table_is_repaired(request, github, cli, database):
    if database == "postgres":
        postgres = request.getfixturevalue("postgres")
        install_release("0.2", github, postgres)
        with psycopg.connect(postgres.url) as connection:
            connection.execute("DROP TABLE laptime.excerpts")
    else:
        install_release("0.2", github)
        with connected("state") as connection:
            connection.execute("DROP TABLE excerpts")

    assert cli("subscriptions").code == 0

    tables = postgres_rows(postgres) if database == "postgres" else sqlite_rows("data/state.db")
    assert (tables["excerpts"], len(tables["subscriptions"])) == ([], 8)


def test_tables_are_declared_in_one_module():
    sources = (ROOT / "bot").rglob("*.py")
    declaring = [
        path
        for path in sources
        if re.search(r"Table\(\s*\S+,\s*(tables\.)?metadata", path.read_text("utf-8"))
    ]
    assert declaring == [ROOT / "bot" / "store" / "state" / "tables.py"]


@pytest.mark.parametrize("kind_of_target", ["new", "existing"])
def test_a_backup_that_is_killed_is_whole_or_absent(github, cli, environment, kind_of_target):
    install_release("0.2", github)
    program = [sys.executable, "-m", "tests.store.kill_backups", kind_of_target]
    subprocess.run(program, check=True, timeout=60)

    refused, targets = [], list(Path("backups").glob("[0-9]*"))
    for target in (target for target in targets if any(target.iterdir())):
        if modes(target).keys() == {"history.db", "state.db"}:
            with connected("state", target) as state, connected("history", target) as history:
                assert state.execute("SELECT count(*) FROM subscriptions").fetchone() == (8,)
                assert history.execute("PRAGMA quick_check").fetchone() == ("ok",)
                assert history.execute("SELECT * FROM runs").fetchone()
        else:
            environment(LAPTIME_DATA_DIR=target)
            restored = cli("subscriptions")
            assert (restored.code, "did not finish" in restored.err) == (1, True), modes(target)
            refused.append(target)

    assert max(int(target.name) for target in targets) > 5
    assert bool(refused) == (kind_of_target == "existing")


@pytest.mark.parametrize("abandoned", ["copy/incomplete-backup-1", ".copy.incomplete-1"])
def test_a_backup_deletes_what_a_killed_one_left(github, cli, abandoned):
    install_release("0.2", github)
    Path(abandoned).mkdir(parents=True)
    Path(abandoned, "history.db").touch()

    assert cli("backup", "copy").code == 0

    assert (Path(abandoned).exists(), sorted(modes("copy"))) == (False, ["history.db", "state.db"])


@pytest.mark.parametrize("target", ["backups", "backups/new"])
def test_a_backup_that_fails_leaves_nothing(github, cli, target):
    install_release("0.2", github)
    Path("data/state.db").write_text("This is not a database." * 100)
    Path("backups").mkdir()

    assert cli("backup", target).code == 1

    assert modes("backups") == {}


def test_a_backup_to_a_file_names_the_target(github, cli):
    install_release("0.2", github)
    Path("notes.txt").touch()

    result = cli("backup", "notes.txt")

    assert result.code == 1
    assert "Cannot write a backup to notes.txt: Not a directory" in result.err
    assert "LAPTIME_DATA_DIR" not in result.err


def test_a_backup_of_a_damaged_file_names_that_file(github, cli):
    install_release("0.2", github)
    Path("data/state.db").write_text("This is not a database." * 100)

    assert "Cannot use state.db: file is not a database" in cli("backup", "copy").err


@pytest.mark.parametrize("watches_were_lost", [False, True])
def test_restoring_into_the_same_database_adds_only_what_is_missing(
    github, postgres, cli, environment, watches_were_lost
):
    install_release("0.2", github, postgres)
    assert cli("backup", "copy").code == 0
    original = without_import_marks(postgres_rows(postgres))
    assert all(original[table] for table in ("subscriptions", "schedules", "watches"))
    if watches_were_lost:
        with psycopg.connect(postgres.url) as connection:
            connection.execute("TRUNCATE laptime.watches, laptime.watched_attempts")

    environment(LAPTIME_DATA_DIR="copy")
    assert cli("subscriptions").code == 0

    assert without_import_marks(postgres_rows(postgres)) == original


def test_a_restored_watch_keeps_its_stages_under_a_new_id(github, postgres, cli, environment):
    install_release("0.2", github, postgres)
    assert cli("backup", "copy").code == 0
    original = postgres_rows(postgres)
    with psycopg.connect(postgres.url) as connection:
        connection.execute("UPDATE laptime.watches SET asker = 'someone else'")
        connection.execute("TRUNCATE laptime.watched_attempts")

    environment(LAPTIME_DATA_DIR="copy")
    assert cli("subscriptions").code == 0

    restored = postgres_rows(postgres)
    new_ids = {row["id"] for row in restored["watches"] if row["asker"] != "someone else"}
    assert len(restored["watched_attempts"]) == len(original["watched_attempts"]) > 0
    assert {row["watch_id"] for row in restored["watched_attempts"]} <= new_ids

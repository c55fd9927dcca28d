"""A real PostgreSQL and a real PgBouncer on loopback, in directories that go with them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.fakes.loopback import eventually


def postgres_programs():
    """Find the directory of the server's programs, which Debian keeps off the PATH."""
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    return initdb and Path(initdb).resolve().parent


def pgbouncer_program():
    return shutil.which("pgbouncer", path=os.pathsep.join(["/usr/sbin", os.environ["PATH"]]))


def _process_options(directory):
    """Hand a directory to the user who will run a server. Both servers refuse to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    shutil.chown(directory, user or os.geteuid())
    return {"user": user, "cwd": directory, "stdout": subprocess.DEVNULL}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Postgres:
    def __init__(self, programs, directory):
        self._programs = programs
        self._how = _process_options(directory)
        create = [programs / "initdb", "-D", "db", "-U", "laptime", "-A", "trust", "--no-sync"]
        subprocess.run([*create, "-E", "UTF8", "--no-locale"], check=True, **self._how)
        self.port = _free_port()
        self._address = ["-h", "127.0.0.1", "-p", str(self.port)]
        self.url = f"postgresql://laptime@127.0.0.1:{self.port}/laptime"

    def start(self):
        command = [self._programs / "postgres", "-D", "db", "-k", "", "-F", *self._address]
        self._server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._how)
        ready = [self._programs / "pg_isready", "-q", *self._address]
        eventually(lambda: not subprocess.call(ready) or time.sleep(0.1), 60)

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait()


@contextmanager
def running_postgres(programs):
    with tempfile.TemporaryDirectory() as directory:
        server = Postgres(programs, directory)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def running_pgbouncer(postgres, **settings):
    """Put PgBouncer in front of a PostgreSQL, and give the address of a database through it."""
    port = _free_port()
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
    lines = [
        "[databases]",
        f"postgres = host=127.0.0.1 port={postgres.port} user=laptime",
        "[pgbouncer]",
        "auth_type = any",
        *(f"{name} = {value}" for name, value in settings.items()),
    ]

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        command = [pgbouncer_program(), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, **_process_options(directory)) as server:
            try:
                eventually(is_listening)
                yield f"postgresql://laptime@127.0.0.1:{port}/postgres"
            finally:
                server.kill()

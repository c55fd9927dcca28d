"""A real PostgreSQL on loopback, in a directory that goes with it."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.fakes.loopback import eventually


def postgres_programs():
    """Find the directory of the server's programs, which Debian keeps off the PATH."""
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    return initdb and Path(initdb).resolve().parent


@contextmanager
def running_postgres(programs):
    """Give the server's address and its process."""
    with tempfile.TemporaryDirectory() as directory:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        shutil.chown(directory, user or os.geteuid())
        how = {"user": user, "cwd": directory, "stdout": subprocess.DEVNULL}
        create = [programs / "initdb", "-D", "db", "-U", "laptime", "-A", "trust", "--no-sync"]
        subprocess.run([*create, "-E", "UTF8", "--no-locale"], check=True, **how)
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = ["-h", "127.0.0.1", "-p", str(free.getsockname()[1])]
        with subprocess.Popen([programs / "postgres", "-D", "db", "-k", "", *address], **how) as db:
            try:
                eventually(lambda: not subprocess.call([programs / "pg_isready", "-q", *address]))
                yield f"postgresql://laptime@127.0.0.1:{address[-1]}/laptime", db
            finally:
                db.send_signal(signal.SIGINT)

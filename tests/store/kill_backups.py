"""Run backups of `data/` that each get SIGKILL one file operation later than the last.

Backup number N goes to `backups/N`. The last one is the first that runs to its end.
"""

import asyncio
import itertools
import os
import signal
import sys
from pathlib import Path

from bot.store.backup import back_up

OPERATIONS = {"sqlite3.connect", "open", "os.mkdir", "os.rename", "os.rmdir", "os.remove"}


def back_up_until(last_operation, target):
    numbers = itertools.count()

    def count(event, arguments):
        if event in OPERATIONS and next(numbers) == last_operation:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    asyncio.run(back_up(Path("data"), None, target))
    os._exit(0)


def main(kind_of_target):
    Path("backups").mkdir()
    for number in itertools.count():
        target = Path("backups", str(number))
        if kind_of_target == "existing":
            target.mkdir()
        if not (child := os.fork()):
            back_up_until(number, target)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(code)


if __name__ == "__main__":
    main(sys.argv[1])

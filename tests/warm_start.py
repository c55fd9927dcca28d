"""Starting `laptime` as a fork of an interpreter that has done its imports: two seconds sooner."""

import multiprocessing
import os
import pkgutil
import sys

from bot.__main__ import main
from bot.commands import handlers

_IMPORTS = (
    *("bot.server.serve", "bot.cli.settings_file", "bot.store.state.stores"),
    *("bot.chat.slack.listener", "bot.chat.discord.listener", "psycopg"),
    *(f"bot.commands.handlers.{module.name}" for module in pkgutil.iter_modules(handlers.__path__)),
)


class WarmPopen:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, log_path, environment, cwd):
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload([__name__, *_IMPORTS])
        log_path.touch()
        self._process = forks.Process(target=_run, args=(command, log_path, environment, cwd))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self.poll() is not None, "It has not ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(command, log_path, environment, cwd):
    with log_path.open("w") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    os.chdir(cwd or ".")
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["laptime", command]
    main()

"""When each distinct failure began, and whose commits may have caused it."""

from msgspec import Struct

from bot.model.run import Run


class Suspect(Struct, frozen=True):
    """A commit that may have caused a failure, with its author."""

    login: str
    """The author's GitHub login. It is empty if no account matches the commit."""
    sha: str = ""
    title: str = ""
    name: str = ""
    """The author's name in the commit, which is shown when there is no login."""

    @property
    def author(self) -> str:
        return self.login or self.name


class Origin(Struct, frozen=True):
    """The start of one distinct failure. A job that was broken twice has two origins."""

    first_run: Run
    """The first run that had this failure, without its jobs."""
    last_good_sha: str = ""
    """The commit of the last run in which the job ran without this failure, if there is one."""
    parts: tuple[str, ...] = ()
    """The parts of the job's signature that first appeared in `first_run`."""
    reason: str | None = None
    """The log line that shows this failure."""
    suspects: tuple[Suspect, ...] = ()
    """The commits after `last_good_sha` up to the commit of `first_run`, oldest first."""

    @property
    def authors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(suspect.author for suspect in self.suspects))

"""Build logs in the runner's format from a few lines of a tool's output."""

from datetime import UTC, datetime
from textwrap import dedent

from bot.logs import LogReader

START = 1_790_000_000
EXIT = "##[error]Process completed with exit code 1."


def stamped(text, second=0):
    time = datetime.fromtimestamp(START + second, UTC).strftime("%Y-%m-%dT%H:%M:%S.1234567Z")
    return "".join(f"{time} {line}\n" for line in text.split("\n"))


def step(output, command="make check", end=EXIT, at=0, until=None):
    heading = f"##[group]Run {command}\n\x1b[36;1m{command}\x1b[0m\nshell: /bin/bash\n##[endgroup]"
    body = "\n".join(filter(None, (dedent(output).strip("\n"), end)))
    return stamped(heading, at) + stamped(body, at if until is None else until)


def job(*steps):
    clean_up = stamped("Post job cleanup.\n[command]/usr/bin/git version", 900)
    return "\ufeff" + stamped("Current runner version: '2.330.0'", -9) + "".join(steps) + clean_up


def read(log, *, cut_short=False, passing=(), step=None):
    reader = LogReader(step)
    reader.feed(log.encode() if isinstance(log, str) else log)
    return reader.excerpt(passing, truncated=cut_short)


def failure_excerpt(output, **options):
    return read(job(step(output, **options)))

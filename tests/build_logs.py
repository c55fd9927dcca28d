"""Build and parse the logs of passing jobs."""

from bot.logs.build_log import BuildLogReader


def stamped(text):
    """Give each line a timestamp, unless it has one."""
    lines = (
        line if line.startswith("2026-") else f"2026-09-21T09:00:00.0000000Z {line}"
        for line in text.splitlines()
    )
    return "".join(f"{line}\n" for line in lines).encode()


def read_log(text):
    reader = BuildLogReader()
    reader.feed(stamped(text))
    return reader.finish()

"""Parsing of a run's Usage page that a user copied from the browser into a file."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from bot.model.durations import DURATION_PATTERN, format_duration, parse_duration
from bot.model.errors import LaptimeError
from bot.model.job import Job, mark_carried_over
from bot.model.run import Run

MAX_BYTES = 5_000_000

_TITLE_PATTERN = r"(?P<title>.+) #(?P<number>[0-9]{1,9})"
_HEADER_PATTERN = r"(?im)^Job\sRun time$"
_CELL_BREAK_PATTERN = rf"(?im)(?:\t|(?<![0-9][dhm])  )(?={DURATION_PATTERN}[\t \r]*$)"


def read_usage_page(path: Path) -> Run:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise LaptimeError(f"{path.name} is over the limit of 5 MB for a saved page.")
        text, _ = webencodings.decode(raw, "utf-8", errors="strict")
        return parse_usage_page(text, path.name)
    except UnicodeDecodeError:
        raise LaptimeError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise LaptimeError(f"Cannot read {path}: {error.strerror}.") from None


def parse_usage_page(text: str, source: str) -> Run:
    # Some browsers copy a row as one line, with a tab between its cells.
    lines = [
        " ".join(line.split()) for line in re.sub(_CELL_BREAK_PATTERN, "\n", text).splitlines()
    ]
    page = "\n".join(line for line in lines if line)
    header = re.search(_HEADER_PATTERN, page)
    if not header:
        raise LaptimeError(
            f"{source} is not a Usage page: it has no “Job  Run time” heading. Open the run's "
            "Usage page, select everything and copy it."
        )
    rows, footer = _parse_table(page[header.end() :].splitlines()[1:])
    listed = sum(seconds for _, seconds in rows)
    if footer != listed:
        ending = (
            "it has no total" if footer is None else f"its footer says {format_duration(footer)}"
        )
        raise LaptimeError(
            f"The {len(rows)} rows of {source} add up to {format_duration(listed)}, but {ending}. "
            "Copy the whole page again."
        )
    workflow, title, number = _parse_heading(page[: header.start()].splitlines())
    jobs = _infer_jobs(rows)
    attempt = max((job.attempt for job in jobs), default=1)
    return Run(number=number, attempt=attempt, workflow=workflow, title=title, jobs=jobs)


def _parse_table(lines: Iterable[str]) -> tuple[list[tuple[str, int]], int | None]:
    """Return each job's name and duration, and the total, which is a duration with no name."""
    rows: list[tuple[str, int]] = []
    name = ""
    for line in lines:
        if re.fullmatch(DURATION_PATTERN, line, re.IGNORECASE):
            if not name:
                return rows, parse_duration(line)
            rows.append((name, parse_duration(line)))
            name = ""
        elif name:
            name += f" {line}"
        else:
            name = line
    return rows, None


def _parse_heading(lines: list[str]) -> tuple[str, str, int]:
    """Find `title #number`, and the workflow's name above it."""
    numbered = [
        (index, match)
        for index, line in enumerate(lines)
        if (match := re.fullmatch(_TITLE_PATTERN, line)) and not _is_back_link(line)
    ]
    if not numbered:
        return "", "", 0
    _, last = numbered[-1]
    first = next(index for index, match in numbered if match.group() == last.group())
    above = lines[first - 1] if first else ""
    workflow = "" if _is_back_link(above) else above
    return workflow, last["title"], int(last["number"])


def _is_back_link(line: str) -> bool:
    return line.lower().startswith(("back to pull request", "skip to content"))


def _infer_jobs(rows: list[tuple[str, int]]) -> tuple[Job, ...]:
    """Build jobs from the rows.

    A repeated name is a re-run, and a repeated name with the same duration is a carried-over job.
    """
    attempts: Counter[str] = Counter()
    jobs = []
    for index, (name, seconds) in enumerate(rows, start=1):
        attempts[name] += 1
        jobs.append(
            Job(index, name, attempts[name], "completed", None, None, 0, seconds, 0, seconds > 0)
        )
    return mark_carried_over(jobs)

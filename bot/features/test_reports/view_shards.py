"""The wording of a shard plan."""

from collections.abc import Iterator, Sequence

from bot.features.test_reports.shards import Shard
from bot.model.durations import MINUTE, format_duration
from bot.model.test_results import CaseResult
from bot.report.report import Section, Span, aside, pluralize, row, section

_FILES_SHOWN = 3
_UNEVEN_RATIO = 1.2


def format_test_time(seconds: float) -> str:
    """Format a time that may be far below a second: `14ms`, `7.5s`, `2m 5s`."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < MINUTE else format_duration(seconds)


def shards_section(shards: Sequence[Shard], *, list_all: bool) -> Section:
    rows = []
    for number, shard in enumerate(shards, 1):
        files = shard.files if list_all else shard.files[:_FILES_SHOWN]
        more = len(shard.files) - len(files)
        rows.append(
            row(
                Span(f"Shard {number}", "strong"),
                aside("also runs whatever is not listed" if shard.runs_unlisted else ""),
                lead=format_test_time(shard.seconds),
                lines=(*files, f"and {more:,} more, listed by csv:yes") if more else files,
            )
        )
    longest = format_test_time(shards[0].seconds)
    return section(f"With {pluralize(len(shards), 'shard')}, the longest takes {longest}", rows)


def shard_notes(shards: Sequence[Shard], wanted: int, cases: Sequence[CaseResult]) -> Iterator[str]:
    longest, mean = shards[0], sum(shard.seconds for shard in shards) / len(shards)
    if len(shards) < wanted:
        yield f"The tests can be split into only {pluralize(len(shards), 'part')}."
    if len(longest.files) == 1 and longest.seconds > mean * _UNEVEN_RATIO:
        yield f"More shards will not help until {longest.files[0]} is split."
    if not all(case.file for case in cases):
        yield "Where a report names no file, the split is by class or package."
    yield "The times are those of the tests alone, run one after another, without a job's set-up."

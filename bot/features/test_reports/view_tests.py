"""The answer to `tests`: the totals, the failed, flaky and slowest tests, and a shard plan."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from bot.features.cost.view_cost import format_usd
from bot.features.test_reports.listing import ResultSet, Selection, filter_results, sort_cases
from bot.features.test_reports.shards import Shard, plan_shards, unit_of, without_subtests
from bot.features.test_reports.view_shards import format_test_time, shard_notes, shards_section
from bot.model.test_results import CaseResult, Totals, count_results
from bot.report.csv_file import csv_file
from bot.report.fitting import truncate
from bot.report.lazy_rows import LazyRows
from bot.report.report import Report, Row, Section, Span, aside, pluralize, row, section
from bot.test_formats.values import is_source_file

_ROWS_SHOWN = 5
_SLOWEST_SHOWN = 10
_ROWS_KEPT = 200
_MAX_ROWS_IN_MEMORY = 25_000
_NAME_LENGTH = 90
_PLACE_LENGTH = 40
_COLUMNS = ("id", "file", "seconds", "result", "owners")


class Output(Struct, frozen=True):
    shards: int | None = None
    as_csv: bool = False
    with_data: bool = True
    """Whether `data` lists the tests, which is costly for a large suite."""
    in_terminal: bool = False
    streams_data: bool = False
    """Whether `data` goes to standard output, which can take a long list piece by piece."""


def listing_report(results: ResultSet, selection: Selection, output: Output) -> Report:
    results = filter_results(results, selection)
    cases = sort_cases(results, selection.sort)
    totals = count_results(case.result for case in cases)
    shards = plan_shards(results.groups, output.shards) if output.shards else []
    listed = cases[: selection.top] if output.with_data or output.as_csv else []
    rows = LazyRows(listed, partial(_case_data, results))
    table = rows if output.streams_data and len(listed) > _MAX_ROWS_IN_MEMORY else list(rows)
    data: dict[str, Any] = {"totals": asdict(totals), "reports": results.reports, "tests": table}
    if output.shards:
        data["shards"] = [asdict(shard) | {"files": list(shard.files)} for shard in shards]
        data["longest_shard_seconds"] = shards[0].seconds if shards else 0
    if shards:
        sections: tuple[Section, ...] = (shards_section(shards, list_all=output.in_terminal),)
        notes = list(shard_notes(shards, output.shards or 0, cases))
    else:
        sections = _test_sections(results, cases, selection)
        notes = [_retries_note(results) if cases else ""]
    attachment = None
    if output.as_csv:
        attachment = csv_file("tests", *_csv_table(listed, list(table), shards))
    return Report(
        _title(totals, selection),
        url=results.url,
        subtitle=_subtitle(results),
        sections=sections,
        notes=(*notes, *results.notes),
        tone="bad" if totals.failed and results.stats is None else "plain",
        attachment=attachment,
        data=data,
    )


def _title(totals: Totals, selection: Selection) -> str:
    if not totals.tests:
        return "No test matches" if selection.name or selection.owner else "No tests"
    counts = {"failed": totals.failed, "flaky": totals.flaky, "skipped": totals.skipped}
    parts = [f"{count:,} {word}" for word, count in counts.items() if count]
    if not totals.failed:
        parts.insert(0, "none failed")
    return f"{pluralize(totals.tests, 'test')}: {', '.join(parts)}"


def _subtitle(results: ResultSet) -> str:
    seconds = sum(case.seconds for group in results.groups for case in without_subtests(group))
    time = f"{format_test_time(seconds)} of test time" if seconds else ""
    return " · ".join(filter(None, (results.subject, pluralize(results.reports, "report"), time)))


def _retries_note(results: ResultSet) -> str:
    if not results.hides_retries:
        return ""
    return "These reports may not record retries, so a flaky test can look like a pass."


def _test_sections(
    results: ResultSet, cases: Sequence[CaseResult], selection: Selection
) -> tuple[Section, ...]:
    """List the failed, flaky and slowest tests, or only those that `sort:` asks for."""
    top = selection.top
    failed_or_flaky = [case for case in cases if case.result in ("failed", "flaky")]

    def listing(title: str, members: Sequence[CaseResult]) -> Section:
        kept = members[: top or _ROWS_KEPT]
        if len(kept) < len(members):
            title += f" ({len(kept):,} of {len(members):,})"
        return section(title, (_row(results, case) for case in kept), top or _ROWS_SHOWN)

    def cases_with(result: str, *, sort: str, counter: str) -> list[CaseResult]:
        if results.stats is None:
            return [case for case in failed_or_flaky if case.result == result]
        counted = [case for case in failed_or_flaky if getattr(results.stats_of(case), counter)]
        return sort_cases(replace(results, groups=[counted]), sort)

    failed = listing("Failed", cases_with("failed", sort="failures", counter="failures"))
    flaky = listing("Flaky", cases_with("flaky", sort="flaky", counter="flakes"))
    if selection.sort != "time":
        return (flaky if selection.sort == "flaky" else failed,)
    slowest = [case for case in cases[: top or _SLOWEST_SHOWN] if case.seconds or selection.name]
    return (
        failed,
        flaky,
        section("Slowest", (_row(results, case) for case in slowest), top or _ROWS_SHOWN),
    )


def id_span(test_id: str) -> Span:
    """Show a test's name and then its file or class. A whole id cannot wrap well on a phone."""
    parts = re.fullmatch(r"(?s)(\[[^\]]*\] )?([^\[(]*)::(.+)", test_id)
    if not parts:
        return Span(truncate(test_id, _NAME_LENGTH), full_text=test_id)
    project, scope, name = parts.groups("")
    scope = scope.rpartition("::")[2]
    separator = "/" if "/" in scope or " " in scope or is_source_file(scope) else "."
    place = truncate(project + scope.rpartition(separator)[2], _PLACE_LENGTH)
    return Span(f"{truncate(name, _NAME_LENGTH)} in {place}", full_text=test_id)


def _row(results: ResultSet, case: CaseResult) -> Row:
    remarks = ["skipped" if case.result == "skipped" else ""]
    if results.stats is not None:
        stats = results.stats_of(case)
        price = f" ({format_usd(stats.lost_usd)})" if stats.lost_usd else ""
        remarks = [
            f"failed {stats.failures:,} of {pluralize(stats.runs, 'run')}"
            if stats.failures
            else "",
            pluralize(stats.flakes, "flake") if stats.flakes else "",
            f"{format_test_time(stats.lost_seconds)} lost{price}" if stats.lost_seconds else "",
        ]
    return row(
        id_span(case.id),
        aside(*remarks, ", ".join(results.owners_of(case))),
        lead=format_test_time(case.seconds),
    )


def _case_data(results: ResultSet, case: CaseResult) -> dict[str, Any]:
    data = {
        "id": case.id,
        "file": case.file or None,
        "seconds": round(case.seconds, 6),
        "result": case.result,
        "owners": list(results.owners_of(case)),
    }
    return data if results.stats is None else data | asdict(results.stats_of(case))


def _csv_table(
    cases: Sequence[CaseResult], table: Sequence[dict[str, Any]], shards: Sequence[Shard]
) -> tuple[Sequence[str], Sequence[dict[str, Any]]]:
    if shards:
        numbers = {file: number for number, shard in enumerate(shards, 1) for file in shard.files}
        table = [
            data | {"shard": numbers.get(unit_of(case))}
            for case, data in zip(cases, table, strict=True)
        ]
    return tuple(table[0]) if table else _COLUMNS, table

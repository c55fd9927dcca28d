"""Prepare results from GitHub for listing, with the files and owners of their tests."""

import functools

from msgspec.structs import replace

from bot.features.owners.ownership import Ownership
from bot.features.test_reports.listing import CaseStats, ResultSet
from bot.features.test_reports.period_stats import PeriodTests
from bot.model.test_results import CaseResult


def period_results(subject: str, period: PeriodTests, notes: tuple[str, ...]) -> ResultSet:
    stats = {
        test.case.id: CaseStats(
            test.runs,
            test.stats.failures,
            test.stats.flakes,
            round(test.stats.lost_seconds, 3),
            round(test.stats.lost_usd, 6),
        )
        for test in period.tests
    }
    return ResultSet(
        subject,
        [[test.case for test in period.tests]],
        sum(upload.reports for upload in period.uploads),
        notes=notes,
        hides_retries=any(upload.hides_retries for upload in period.uploads),
        stats=stats,
    )


def with_locations(results: ResultSet, ownership: Ownership) -> ResultSet:
    """Replace each test's file with its path in the repository where known, and add its owners."""
    locate = functools.cache(lambda file, classname: ownership.locate(file or None, classname))

    def with_path(case: CaseResult) -> CaseResult:
        path = locate(case.file, case.classname).path
        return replace(case, file=path) if path and path != case.file else case

    return replace(
        results,
        groups=[list(map(with_path, group)) for group in results.groups],
        owners_of=lambda case: locate(case.file, case.classname).owners,
    )

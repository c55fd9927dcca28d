"""The test results that an answer is about, and how they are filtered and sorted."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from bot.model.names import matches_glob, normalize_name
from bot.model.owners import matches_owners, parse_owners
from bot.model.test_results import CaseResult, FoundReports


class CaseStats(Struct, frozen=True, gc=False):
    """A test's history over a period."""

    runs: int = 0
    failures: int = 0
    flakes: int = 0
    lost_seconds: float = 0
    lost_usd: float = 0


class ResultSet(Struct, frozen=True):
    """The results of some files, a run or a repository."""

    subject: str
    groups: Sequence[Sequence[CaseResult]]
    """The cases of each report. A repository has one group, with each test's median time."""
    reports: int
    url: str = ""
    notes: tuple[str, ...] = ()
    hides_retries: bool = False
    """Whether some report may leave no trace of a retry."""
    stats: Mapping[str, CaseStats] | None = None
    """Each test's history by its id, if the results cover a period."""
    owners_of: Callable[[CaseResult], tuple[str, ...]] = lambda case: ()

    @classmethod
    def from_reports(cls, subject: str, found: FoundReports, url: str = "") -> "ResultSet":
        groups = [report.cases for report in found.reports]
        hides_retries = not all(report.shows_retries for report in found.reports)
        return cls(subject, groups, len(groups), url, found.notes, hides_retries)

    def stats_of(self, case: CaseResult) -> CaseStats:
        if self.stats is not None:
            return self.stats.get(case.id) or CaseStats()
        return CaseStats(1, int(case.result == "failed"), int(case.result == "flaky"))


class Selection(Struct, frozen=True):
    name: str = ""
    """Part of a test's id or file. `*` matches any text."""
    owner: str = ""
    """Users or teams separated by commas, or `none` for the tests that have no owner."""
    sort: str = "time"
    top: int | None = None


def filter_results(results: ResultSet, selection: Selection) -> ResultSet:
    if not (selection.name or selection.owner):
        return results
    name, owners = normalize_name(selection.name), parse_owners(selection.owner)

    def has_name(text: str) -> bool:
        return matches_glob(text, f"*{name}*") if "*" in name else name in normalize_name(text)

    def is_wanted(case: CaseResult) -> bool:
        is_named = has_name(case.id) or has_name(case.file)
        return is_named and matches_owners(owners, results.owners_of(case))

    return replace(results, groups=[list(filter(is_wanted, group)) for group in results.groups])


def sort_cases(results: ResultSet, sort: str) -> list[CaseResult]:
    """List every case, with the slowest, flakiest or most often failing first."""
    cases = [case for group in results.groups for case in group]
    cases.sort(key=attrgetter("seconds"), reverse=True)

    def flakiness(case: CaseResult) -> tuple[int, float]:
        stats = results.stats_of(case)
        return stats.flakes, stats.lost_seconds

    if sort == "flaky":
        cases.sort(key=flakiness, reverse=True)
    elif sort == "failures":
        cases.sort(key=lambda case: results.stats_of(case).failures, reverse=True)
    return cases

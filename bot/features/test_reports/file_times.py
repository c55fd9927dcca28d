"""The time that each test file takes in each job, which limits what sharding can save."""

from collections.abc import Iterable, Mapping
from statistics import median

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.test_reports.period_stats import collect_times
from bot.features.test_reports.shards import seconds_by_unit
from bot.model.artifacts import TimeSample
from bot.model.test_results import CaseResult

_RECENT_SAMPLES = 10


class FileTimes(Struct, frozen=True):
    longest_file: str
    """The file, or the class or package if the reports name no file."""
    longest_seconds: float
    total_seconds: float

    def shortest_shard_seconds(self, work_seconds: int) -> int:
        """Estimate how long the longest file keeps a shard busy, given the job's time at work."""
        # The times of tests that ran in parallel add up to more than the job took.
        return round(self.longest_seconds * min(1, work_seconds / self.total_seconds))


def file_times_by_job(
    samples: Iterable[TimeSample], tests: Mapping[int, tuple[str, str, str, str]]
) -> dict[str, FileTimes]:
    """Summarize samples, given oldest first, by the name of their job."""
    found = {}
    for name, job_samples in map_reduce(samples, lambda sample: sample.leg).items():
        recent = job_samples[-_RECENT_SAMPLES:]
        # Tests move between shards, and a sample may be partial, so one full sample lists them.
        fullest = max(reversed(recent), key=lambda sample: len(sample.tests))
        cases = []
        for index, times in collect_times(recent, set(fullest.tests)).items():
            _, file, classname, test = tests[index]
            cases.append(
                CaseResult(test, "passed", median(times) / 1000, classname, classname, file)
            )
        seconds = seconds_by_unit([cases])
        if total := sum(seconds.values()):
            longest = max(seconds, key=seconds.__getitem__)
            found[name] = FileTimes(longest, seconds[longest], total)
    return found

"""Sample each job's remaining time in many scenarios, each modelled on one earlier run.

A job's samples come from its own history, given how long it has already run. Its slowest samples go
to the scenarios of the runs in which it was slowest, which keeps the correlation between jobs.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from statistics import median

from bot.model.job import Job
from bot.model.run import Run

SCENARIO_COUNT = 50

_WEIGHT_DECAY = 0.9
"""The weight of a run relative to the next newer run."""
_BANDWIDTH_FACTOR = 0.5
"""The smoothing applied to each earlier duration, as a fraction of the durations' spread."""
_MIN_BANDWIDTH = 0.02
_MAX_BANDWIDTH = 0.1
_TAIL_WEIGHT = 0.02
_TAIL_BANDWIDTH = 0.5
"""With this value, a job far beyond its earlier durations is expected to run about 40% longer."""


class PastRuns:
    """The jobs of earlier runs. A run is identified by its age, where the newest has age 0."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.jobs_by_run = [_executions(run) for run in runs]
        self.names = dict.fromkeys(chain.from_iterable(self.jobs_by_run)).keys()
        """The names of all jobs that ran, in a deterministic order."""
        counts = _allocate_scenarios([_WEIGHT_DECAY**age for age in range(len(runs))])
        self.scenario_ages = [age for age, count in enumerate(counts) for _ in range(count)]
        """The age of the run that each scenario is modelled on."""
        self._odds = [
            (rank + 0.5) / (count - rank - 0.5) for count in counts for rank in range(count)
        ]
        """For each scenario, the odds of a quantile, which spread out the scenarios of one run."""
        self._executions: dict[str, dict[int, Job]] = {}

    def executions(self, name: str) -> dict[int, Job]:
        """Map the age of each run in which the named job ran to that job."""
        if name not in self._executions:
            runs = enumerate(self.jobs_by_run)
            self._executions[name] = {age: jobs[name] for age, jobs in runs if name in jobs}
        return self._executions[name]

    def durations(self, name: str) -> dict[int, int]:
        """Map run age to a job's duration. A new job uses its matrix's medians, or all jobs'."""
        if name in self.names:
            return {age: job.seconds or 0 for age, job in self.executions(name).items()}
        medians = self._medians_by_matrix.get(matrix_name(name)) or self._medians
        count = len(self.runs)
        # The newest runs have the most weight, so they get the values nearest the median.
        ranks = sorted(range(count), key=lambda rank: abs(2 * rank + 1 - count))
        return {
            age: medians[int((rank + 0.5) / count * len(medians))] for age, rank in enumerate(ranks)
        }

    def waits(self, name: str) -> dict[int, int]:
        """Map run age to the seconds that a job waited for a runner. A new job waits 0."""
        return {age: job.runner_wait or 0 for age, job in self.executions(name).items()} or {0: 0}

    def sample_durations(self, times: Mapping[int, int]) -> list[float]:
        """Sample a duration for each scenario, for a job that has not started."""
        middle = median(times.values())
        bandwidth = _bandwidth(times)
        pairs = zip(self.scenario_ages, self._odds, strict=True)
        return [times.get(age, middle) * odds**bandwidth for age, odds in pairs]

    def sample_remaining(self, times: Mapping[int, int], spent: int) -> list[float]:
        """Sample the time left after `spent` for each scenario. Slower runs get larger samples."""
        middle = median(times.values())
        # Durations already exceeded get the same rank, so jobs that are all late stay correlated.
        past_times = [max(spent, times.get(age, middle)) for age in range(len(self.runs))]
        order = sorted(
            range(SCENARIO_COUNT), key=[past_times[age] for age in self.scenario_ages].__getitem__
        )
        left = [0.0] * SCENARIO_COUNT
        for scenario, seconds in zip(order, _remaining_quantiles(times, spent), strict=True):
            left[scenario] = seconds
        return left

    @cached_property
    def _medians_by_matrix(self) -> dict[str, list[int]]:
        medians = defaultdict(list)
        for name in self.names:
            medians[matrix_name(name)].append(round(median(self.durations(name).values())))
        return {matrix: sorted(times) for matrix, times in medians.items()}

    @cached_property
    def _medians(self) -> list[int]:
        return sorted(time for times in self._medians_by_matrix.values() for time in times) or [0]


def matrix_name(name: str) -> str:
    """Strip the matrix values from a job's name: `test (3.12)` becomes `test`."""
    return name.partition(" (")[0]


def _executions(run: Run) -> dict[str, Job]:
    """Map names to the jobs that ran. If jobs share a name, the last to end is kept."""
    jobs = [job for job in run.latest_jobs if job.ran and job.started_at and job.completed_at]
    jobs.sort(key=attrgetter("completed_at"))
    return {job.name: job for job in jobs}


def _bandwidth(times: Mapping[int, int]) -> float:
    middle = median(times.values())
    spread = median([abs(seconds - middle) for seconds in times.values()]) / (middle + 1)
    return min(_MAX_BANDWIDTH, max(_MIN_BANDWIDTH, _BANDWIDTH_FACTOR * spread))


def _remaining_quantiles(times: Mapping[int, int], spent: int) -> list[float]:
    """Return one quantile of the time left after `spent` for each scenario, in ascending order.

    The model is a mixture with a log-logistic distribution around each earlier duration. One wide
    component with little weight takes over once the job has exceeded all the others.
    """
    # A second is added throughout, since a time can be 0.
    logs = [math.log(seconds + 1) for seconds in times.values()]
    middle = median(logs)
    so_far = math.log(spent + 1)
    newest = min(times)
    bandwidth = _bandwidth(times)
    components = [
        (log, bandwidth, _WEIGHT_DECAY ** (age - newest))
        for age, log in zip(times, logs, strict=True)
    ]
    components = [*sorted(components), (middle, _TAIL_BANDWIDTH, _TAIL_WEIGHT)]
    survivals = [
        1 / (1 + math.exp(min(500, (so_far - log) / width))) for log, width, _ in components
    ]
    counts = _allocate_scenarios(
        [weight * survival for (_, _, weight), survival in zip(components, survivals, strict=True)]
    )
    left = [
        math.exp(log) * (count / (survival * (rank + 0.5)) - 1) ** width - 1 - spent
        for (log, width, _), survival, count in zip(components, survivals, counts, strict=True)
        for rank in range(count)
    ]
    return sorted(left)


def _allocate_scenarios(weights: Sequence[float]) -> list[int]:
    """Divide the scenarios in proportion to the weights."""
    scale = SCENARIO_COUNT / sum(weights)
    edges = [round(total * scale) for total in accumulate(weights, initial=0.0)]
    return [after - before for before, after in pairwise(edges)]

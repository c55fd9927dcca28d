"""How long a job may yet take, in many scenarios that are each modelled on one earlier run.

A job's times come from its own history, given how long it has run. Its slowest go to the
scenarios of the runs in which it was slowest, so that jobs which are slow together stay so.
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
"""The weight of a run against the one after it."""
_BANDWIDTH_FACTOR = 0.5
"""How far each earlier time is blurred, as a share of the spread of them all."""
_MIN_BANDWIDTH, _MAX_BANDWIDTH = 0.02, 0.1
_TAIL_WEIGHT = 0.02
_TAIL_BANDWIDTH = 0.5
"""A job that has long outlasted its history is given about 40% as long again."""


class PastRuns:
    """What each job did in each earlier run. A run is known by its age: the newest is 0."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.jobs_by_run = [_executions(run) for run in runs]
        self.names = dict.fromkeys(chain.from_iterable(self.jobs_by_run)).keys()
        """The jobs that ever ran, in an order that does not vary as a set's does."""
        counts = _allocate_scenarios([_WEIGHT_DECAY**age for age in range(len(runs))])
        self.scenario_ages = [age for age, count in enumerate(counts) for _ in range(count)]
        """The run that each scenario is modelled on."""
        self._odds = [(rank + 0.5) / (n - rank - 0.5) for n in counts for rank in range(n)]
        """What spreads out the scenarios that are modelled on one run."""
        self._executions: dict[str, dict[int, Job]] = {}

    def executions(self, name: str) -> dict[int, Job]:
        if name not in self._executions:
            runs = enumerate(self.jobs_by_run)
            self._executions[name] = {age: jobs[name] for age, jobs in runs if name in jobs}
        return self._executions[name]

    def durations(self, name: str) -> dict[int, int]:
        """Give a job's time by the age of the run. A new job borrows from those most like it."""
        if name in self.names:
            return {age: job.seconds or 0 for age, job in self.executions(name).items()}
        alike = self._medians_by_matrix.get(matrix_name(name)) or self._medians
        count = len(self.runs)
        # Taken from the middle outwards, since the first count the most.
        ranks = sorted(range(count), key=lambda rank: abs(2 * rank + 1 - count))
        return {age: alike[int((r + 0.5) / count * len(alike))] for age, r in enumerate(ranks)}

    def waits(self, name: str) -> dict[int, int]:
        return {age: job.runner_wait or 0 for age, job in self.executions(name).items()} or {0: 0}

    def sample_durations(self, times: Mapping[int, int]) -> list[float]:
        """Give the time in each scenario of something that has not begun."""
        middle, blur = median(times.values()), _bandwidth(times)
        pairs = zip(self.scenario_ages, self._odds, strict=True)
        return [times.get(age, middle) * odds**blur for age, odds in pairs]

    def sample_remaining(self, times: Mapping[int, int], spent: int) -> list[float]:
        """Give what is left of a time in each scenario, the most where the run took the most."""
        middle = median(times.values())
        # Outlasted times rank alike, so jobs that are all late are late for one cause.
        then = [max(spent, times.get(age, middle)) for age in range(len(self.runs))]
        order = sorted(
            range(SCENARIO_COUNT), key=[then[age] for age in self.scenario_ages].__getitem__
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
        return {matrix: sorted(each) for matrix, each in medians.items()}

    @cached_property
    def _medians(self) -> list[int]:
        return sorted(time for each in self._medians_by_matrix.values() for time in each) or [0]


def matrix_name(name: str) -> str:
    return name.partition(" (")[0]


def _executions(run: Run) -> dict[str, Job]:
    """Take the jobs that ran, and of namesakes the last to end."""
    jobs = [job for job in run.latest_jobs if job.ran and job.started_at and job.completed_at]
    jobs.sort(key=attrgetter("completed_at"))
    return {job.name: job for job in jobs}


def _bandwidth(times: Mapping[int, int]) -> float:
    middle = median(times.values())
    spread = median([abs(seconds - middle) for seconds in times.values()]) / (middle + 1)
    return min(_MAX_BANDWIDTH, max(_MIN_BANDWIDTH, _BANDWIDTH_FACTOR * spread))


def _remaining_quantiles(times: Mapping[int, int], spent: int) -> list[float]:
    """List a quantile of what is left after `spent` for each scenario, least first.

    Each earlier time stands for a log-logistic distribution around it. One more, wide and of
    little weight, takes over as the others are outlasted.
    """
    # A second is added throughout, since a time can be 0.
    logs = [math.log(seconds + 1) for seconds in times.values()]
    middle, so_far, newest = median(logs), math.log(spent + 1), min(times)
    blur = _bandwidth(times)
    parts = [
        (log, blur, _WEIGHT_DECAY ** (age - newest)) for age, log in zip(times, logs, strict=True)
    ]
    parts = [*sorted(parts), (middle, _TAIL_BANDWIDTH, _TAIL_WEIGHT)]
    lasting = [1 / (1 + math.exp(min(500, (so_far - log) / width))) for log, width, _ in parts]
    counts = _allocate_scenarios(
        [part[2] * chance for part, chance in zip(parts, lasting, strict=True)]
    )
    left = [
        math.exp(log) * (count / (chance * (rank + 0.5)) - 1) ** width - 1 - spent
        for (log, width, _), chance, count in zip(parts, lasting, counts, strict=True)
        for rank in range(count)
    ]
    return sorted(left)


def _allocate_scenarios(weights: Sequence[float]) -> list[int]:
    """Divide the scenarios in proportion to the weights."""
    scale = SCENARIO_COUNT / sum(weights)
    edges = [round(total * scale) for total in accumulate(weights, initial=0.0)]
    return [after - before for before, after in pairwise(edges)]

"""Group runs into pushes to pull requests, and measure how long each took to go green."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from more_itertools import map_reduce
from msgspec import Struct

from bot.model.run import Run

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
_PRECEDENCE = ("running", "other", "waiting_for_runner", "waiting_for_rerun")
"""A moment at which several of these hold counts as the first of them."""
TIME_USES = ("running", "waiting_for_runner", "waiting_for_rerun", "other")


class Push(Struct, frozen=True, dict=True):
    """A pull request's head commit."""

    runs: tuple[Run, ...]
    """The commit's runs, oldest first."""

    @property
    def began_at(self) -> int:
        return self.runs[0].created_at

    @cached_property
    def runs_by_workflow(self) -> list[list[Run]]:
        ran = (run for run in self.runs if run.conclusion != "skipped")
        return list(map_reduce(ran, lambda run: (run.workflow_id, run.event)).values())

    @cached_property
    def seconds_to_green(self) -> int | None:
        """The time until the last workflow passed, or None if the push is not green."""
        latest = [runs[-1] for runs in self.runs_by_workflow]
        if not (latest and all(run.succeeded for run in latest)):
            return None
        return max(0, max(run.approximate_end for run in latest) - self.began_at)

    @property
    def was_rerun(self) -> bool:
        # An earlier attempt that has no jobs only waited for a maintainer's approval.
        return any(
            len(run.attempts()) > 1 if run.has_jobs else run.attempt > 1 for run in self.runs
        )

    @cached_property
    def time_use(self) -> Counter[str]:
        """Divide the time to green among TIME_USES, so that every second counts once."""
        begin, end = self.began_at, self.began_at + (self.seconds_to_green or 0)
        edges = [(begin, 0, "other"), (end, 0, "other")]
        for runs in self.runs_by_workflow:
            for use, since, until in _spans(runs):
                if max(since, begin) < min(until, end):
                    edges += (max(since, begin), 1, use), (min(until, end), -1, use)
        seconds, open_spans = Counter[str](), Counter[str]()
        for (at, change, use), (next_at, _, _) in pairwise(sorted(edges)):
            open_spans[use] += change
            current = next((name for name in _PRECEDENCE if open_spans[name]), "other")
            seconds[current] += next_at - at
        return seconds


class PushFigures(Struct, frozen=True, dict=True):
    pushes: Sequence[Push]

    @cached_property
    def green(self) -> list[Push]:
        """The green pushes, fastest first."""
        green = (push for push in self.pushes if push.seconds_to_green is not None)
        return sorted(green, key=lambda push: push.seconds_to_green or 0)

    @property
    def median_seconds(self) -> int | None:
        times = [push.seconds_to_green or 0 for push in self.green]
        return round(statistics.median(times)) if times else None

    @property
    def p90_seconds(self) -> int | None:
        green = self.green
        return green[math.ceil(len(green) * 9 / 10) - 1].seconds_to_green if green else None

    @property
    def first_try_rate(self) -> float | None:
        green = self.green
        return sum(not push.was_rerun for push in green) / len(green) if green else None

    @property
    def time_use(self) -> dict[str, int]:
        return {use: sum(push.time_use[use] for push in self.green) for use in TIME_USES}


def find_pushes(runs: Iterable[Run], since: int, until: int) -> list[Push]:
    """List the pushes whose first run was created in a period, oldest first.

    A `push` run belongs to a pull request only on its own branch, and not once it is merged.
    """
    tested = (run for run in runs if run.event in (*_PULL_REQUEST_EVENTS, "push"))
    ordered = sorted(tested, key=lambda run: run.sort_key)
    pushes = []
    for commit_runs in map_reduce(ordered, lambda run: (run.repo_id, run.sha)).values():
        branches = {run.branch for run in commit_runs if run.event in _PULL_REQUEST_EVENTS}
        own_runs = tuple(run for run in commit_runs if run.branch in branches)
        if own_runs and since <= own_runs[0].created_at < until:
            pushes.append(Push(own_runs))
    return pushes


def _spans(runs: Sequence[Run]) -> Iterator[tuple[str, int, int]]:
    """Yield what one workflow's runs were doing, and from when to when. The spans overlap."""
    attempts = [attempt for run in runs for attempt in run.attempts()]
    for attempt in attempts:
        began = attempt.started_at or attempt.created_at
        yield "waiting_for_runner" if attempt.jobs else "running", began, attempt.approximate_end
        for job in attempt.attempt_jobs:
            started = job.started_at or began
            yield "running", started, started + job.listed_seconds
            if job.blocked or job.maybe_blocked:
                yield "other", job.created_at or began, job.released_at or started
    for earlier, later in pairwise(attempts):
        if later.id == earlier.id or not earlier.succeeded:
            yield "waiting_for_rerun", earlier.approximate_end, later.started_at or later.created_at

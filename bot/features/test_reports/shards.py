"""Splits tests into shards that take about the same time."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.model.test_results import CaseResult

_GOOD_ENOUGH = 1.005
"""Balancing stops once the longest shard is within this factor of its lower bound."""
_MAX_RESPLITS = 2000
_TIME_STEPS = 20_000
"""The total time of two shards is rounded to this many steps when they are split again."""
_MAX_MOVABLE_UNITS = 200


class Shard(Struct, frozen=True):
    seconds: float
    files: tuple[str, ...]
    """The files, or the classes or packages where a report names no file, longest first."""
    runs_unlisted: bool
    """Whether this shard must also run every test that no shard lists, such as a new one."""


def unit_of(case: CaseResult) -> str:
    """Name the smallest group of tests that a runner can be told to run."""
    return case.file or case.classname or case.id


def plan_shards(groups: Sequence[Sequence[CaseResult]], count: int) -> list[Shard]:
    """Split the cases of some reports into at most `count` shards, the longest first."""
    seconds = seconds_by_unit(groups)
    shards = balance(seconds, min(count, len(seconds)))
    shards.sort(key=lambda units: -_total(seconds, units))
    return [
        Shard(
            round(_total(seconds, units), 6),
            tuple(sorted(units, key=lambda unit: (-seconds[unit], unit))),
            runs_unlisted=units is shards[-1],
        )
        for units in shards
    ]


def seconds_by_unit(groups: Sequence[Sequence[CaseResult]]) -> dict[str, float]:
    """Add up each unit's time. A test that is in several reports counts once, with its mean."""
    reports_with: Counter[tuple[str, str]] = Counter()
    if len(groups) > 1:
        for group in groups:
            reports_with.update({(case.file, case.id) for case in group})
    seconds: dict[str, float] = defaultdict(float)
    for group in groups:
        for case in without_subtests(group):
            copies = reports_with[case.file, case.id] if reports_with else 1
            seconds[unit_of(case)] += case.seconds / copies
    return seconds


def without_subtests(cases: Sequence[CaseResult]) -> Sequence[CaseResult]:
    """Leave out Go's subtests, whose time is already part of their parent's."""
    is_subtest = re.compile(r"(?:Test|Fuzz)\w*/").match
    if not any(is_subtest(case.name) for case in cases):
        return cases
    listed = {(case.scope, case.name) for case in cases}
    return [
        case
        for case in cases
        if not (is_subtest(case.name) and (case.scope, case.name.partition("/")[0]) in listed)
    ]


def balance(seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """Give each unit, longest first, to the shortest shard, and then even out pairs of shards."""
    shards: list[list[str]] = [[] for _ in range(count)]
    loads = [(0.0, 0, index) for index in range(count)]
    for unit in sorted(seconds, key=lambda unit: (-seconds[unit], unit)):
        load, size, index = loads[0]
        shards[index].append(unit)
        heapq.heapreplace(loads, (load + seconds[unit], size + 1, index))
    if count > 1:
        _even_out(seconds, shards)
    return shards


def _even_out(seconds: Mapping[str, float], shards: list[list[str]]) -> None:
    """Split pairs of shards again, until the longest is near its lower bound or nothing helps.

    Evening out two shorter shards does not help by itself, but can make room for a later move.
    """
    bound = max(*seconds.values(), sum(seconds.values()) / len(shards))
    remaining = _MAX_RESPLITS
    while remaining > 0:
        shards.sort(key=lambda units: -_total(seconds, units))
        if _total(seconds, shards[0]) <= bound * _GOOD_ENOUGH:
            return
        pairs = (
            (longer, shorter)
            for index, longer in enumerate(shards)
            for shorter in reversed(shards[index + 1 :])
        )
        for longer, shorter in pairs:
            remaining -= 1
            if _split_again(seconds, longer, shorter) or remaining <= 0:
                break
        else:
            return


def _split_again(seconds: Mapping[str, float], longer: list[str], shorter: list[str]) -> bool:
    """Divide two shards' units as evenly as possible. Return whether that shortened the longer."""
    units = sorted((*longer, *shorter), key=lambda unit: -seconds[unit])
    total = _total(seconds, units)
    if len(longer) < 2 or not total:
        return False
    # The many tiny units of a large suite stay together, which bounds the work.
    movable, tiny = units[:_MAX_MOVABLE_UNITS], units[_MAX_MOVABLE_UNITS:]
    parts = [[unit] for unit in movable] + ([tiny] if tiny else [])
    steps = [round(_total(seconds, part) / total * _TIME_STEPS) for part in parts]
    # Bit n of reachable[i] is set if some of the first i parts add up to n steps.
    reachable = [1]
    for step in steps:
        reachable.append(reachable[-1] | reachable[-1] << step)
    # The target is the largest reachable sum that is at most half of the total.
    up_to_half = (1 << (sum(steps) // 2 + 1)) - 1
    target = (reachable[-1] & up_to_half).bit_length() - 1
    first: list[str] = []
    second: list[str] = []
    for index in reversed(range(len(parts))):
        if reachable[index] >> target & 1:
            first += parts[index]
        else:
            second += parts[index]
            target -= steps[index]
    if max(_total(seconds, first), _total(seconds, second)) >= _total(seconds, longer) * 0.9999:
        return False
    longer[:], shorter[:] = first, second
    return True


def _total(seconds: Mapping[str, float], units: Sequence[str]) -> float:
    return sum(map(seconds.__getitem__, units))

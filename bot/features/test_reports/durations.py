"""The timing file that pytest-split reads, which maps each test's node id to its seconds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from bot.model.test_results import CaseResult


def pytest_durations(
    cases: Iterable[CaseResult], file_exists: Callable[[str], bool]
) -> dict[str, float]:
    """Give the mean time of each case that looks like one of pytest's."""
    prefixes: dict[tuple[str, str], str] = {}
    times: dict[str, list[float]] = defaultdict(list)
    for case in cases:
        key = case.classname, case.file
        if key not in prefixes:
            prefixes[key] = _node_prefix(*key, file_exists)
        # A doctest has the dotted name of the object that it documents.
        if prefixes[key] and case.name.partition("[")[0].replace(".", "_").isidentifier():
            times[f"{prefixes[key]}::{case.name}"].append(case.seconds)
    return {node_id: round(fmean(times[node_id]), 6) for node_id in sorted(times)}


def _node_prefix(classname: str, file: str, file_exists: Callable[[str], bool]) -> str:
    """Turn `tests.test_a.TestK` into `tests/test_a.py::TestK`, or give "" if it is not Python.

    A report does not say where the module ends. The report's file decides, or else a file that
    exists, or else the convention that only classes start with a capital letter.
    """
    parts = classname.split(".")
    if "/" in classname or not all(parts) or (file and not file.endswith(".py")):
        return ""
    paths = {size: "/".join(parts[:size]) + ".py" for size in range(len(parts), 0, -1)}
    known = (size for size, path in paths.items() if path == file or file_exists(path))
    by_convention = (
        size
        for size in paths
        if not parts[size - 1][:1].isupper() and "test" in parts[size - 1].lower()
    )
    size = next(known, 0) or next(by_convention, 0)
    return "::".join((paths[size], *parts[size:])) if size else ""

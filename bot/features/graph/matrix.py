"""Computes job time by matrix value. The API does not report matrices, so job names are parsed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from bot.features.graph.run_graph import JobGraph
from bot.features.runs.job_names import (
    VALUE_PLACEHOLDER,
    NamePart,
    is_certain_matrix_value,
    parse_name_part,
    split_job_name,
    value_shape,
    without_value,
)
from bot.model.job import Job


class AxisValue(Struct, frozen=True):
    value: str
    seconds: int
    ratio: float | None
    """The time relative to the fastest value, over jobs whose other values are equal.

    It is None if there are no such jobs.
    """
    jobs: int


class Axis(Struct, frozen=True):
    values: tuple[AxisValue, ...]
    """The values of the axis, slowest first."""
    comparable_jobs: int
    """The number of jobs per value that the ratios are based on."""
    name: str | None = None
    """The name of the axis in the workflow file, if it is known."""


class MatrixGroup(Struct, frozen=True):
    name: str
    jobs: tuple[Job, ...]
    axes: tuple[Axis, ...]

    @property
    def seconds(self) -> int:
        return sum(job.listed_seconds for job in self.jobs)


class _MatrixJob(Struct, frozen=True):
    job: Job
    inline_values: tuple[str, ...]
    bracketed_values: tuple[str, ...]
    truncated: bool
    values_by_axis: Mapping[str, str]
    """The job's matrix values, keyed by the axis names in the workflow file."""


def find_matrices(jobs: Iterable[Job], graph: JobGraph | None = None) -> list[MatrixGroup]:
    """Group jobs into matrices, largest total time first. The graph supplies the axis names."""
    named = [(job, split_job_name(job.name)) for job in jobs if "${{" not in job.name]
    callees: defaultdict[str, set[str]] = defaultdict(set)
    for job, (caller, *_) in named:
        callees[caller].add(job.name)
    groups: defaultdict[tuple[str, ...], list[_MatrixJob]] = defaultdict(list)
    for job, pieces in named:
        parts = _parse_name_parts(pieces, sole_callee=len(callees[pieces[0]]) == 1)
        words = tuple(word for part in parts for word in ("/", *part.words))[1:]
        inline = tuple(value for part in parts for value in part.inline_values)
        bracketed = tuple(value for part in parts for value in part.bracketed_values)
        truncated = any(part.truncated for part in parts)
        values = graph.matrix_values(job.id) if graph else {}
        groups[words].append(_MatrixJob(job, inline, bracketed, truncated, values))
    matrices = (_build_matrix(words, members) for words, members in groups.items())
    return sorted(
        (group for group in matrices if group.axes),
        key=lambda matrix: (-matrix.seconds, matrix.name),
    )


def _parse_name_parts(pieces: list[str], *, sole_callee: bool) -> list[NamePart]:
    """Parse the parts of a job name, omitting values that a called job repeats from its caller."""
    parts: list[NamePart] = []
    for piece in pieces:
        known = [value for part in parts for value in part.bracketed_values]
        if known and sole_callee:
            break
        for value in sorted(known, key=len, reverse=True):
            piece = without_value(piece, value)
        parts.append(parse_name_part(piece))
    return parts


def _build_matrix(words: tuple[str, ...], members: list[_MatrixJob]) -> MatrixGroup:
    aligned = _align_values([member.bracketed_values for member in members])
    rows = [(*member.inline_values, *rest) for member, rest in zip(members, aligned, strict=True)]
    varying = [
        column_index
        for column_index, column in enumerate(zip(*rows, strict=True))
        if len({*column} - {""}) > 1
    ]
    # `deploy 1` and `deploy 2` are numbered jobs, not a matrix.
    if not any(
        member.bracketed_values or any(map(is_certain_matrix_value, member.inline_values))
        for member in members
    ):
        varying = []
    slots = iter(
        "" if column_index in varying else value
        for column_index, value in enumerate(members[0].inline_values)
    )
    name = " ".join(
        filter(None, (next(slots, word) if word == VALUE_PLACEHOLDER else word for word in words))
    )
    axes = tuple(_build_axis(index, rows, members) for index in varying)
    return MatrixGroup(name.strip(" -–:/") or "jobs", tuple(member.job for member in members), axes)


def _align_values(rows: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Reorder each job's matrix values into the column order that most of the jobs use.

    Jobs added by `include` can list their values in another order. Extra values go in a last
    column.
    """
    rows_by_width = Counter(map(len, rows))
    width = max(rows_by_width, key=lambda width: (rows_by_width[width], width))
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    values = [Counter(column) for column in columns]
    shapes = [Counter(map(value_shape, column)) for column in columns]

    def fit(value: str, index: int) -> int:
        return shapes[index][value_shape(value)] + values[index][value]

    def is_misplaced(value: str, index: int) -> bool:
        odd_shape = 2 * shapes[index][value_shape(value)] < len(columns[index])
        return odd_shape or (
            values[index][value] == 1 and any(counts[value] > 1 for counts in values)
        )

    def arrange(row: tuple[str, ...]) -> tuple[str, ...]:
        if len(row) == width and sum(is_misplaced(value, i) for i, value in enumerate(row)) < 2:
            return (*row, "")
        best_fit_first = sorted(
            (-fit(value, index), abs(position - index), position, index)
            for position, value in enumerate(row)
            for index in range(width)
        )
        placed = [""] * width
        remaining = dict(enumerate(row))
        for _, _, position, index in best_fit_first:
            if position in remaining and not placed[index]:
                placed[index] = remaining.pop(position)
        return (*placed, ", ".join(remaining.values()))

    return [arrange(row) for row in rows]


def _build_axis(index: int, rows: Sequence[tuple[str, ...]], members: Sequence[_MatrixJob]) -> Axis:
    totals: Counter[str] = Counter()
    by_others: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for row, member in zip(rows, members, strict=True):
        if value := row[index]:
            totals[value] += member.job.listed_seconds
            if not member.truncated:
                by_others[*row[:index], *row[index + 1 :]][value] += member.job.listed_seconds
    comparable = [times for times in by_others.values() if len(times) == len(totals)]
    sums = {value: sum(times[value] for times in comparable) for value in totals}
    fastest = min(sums.values())
    jobs = Counter(row[index] for row in rows)
    values = [
        AxisValue(value, totals[value], sums[value] / fastest if fastest else None, jobs[value])
        for value in totals
    ]
    values.sort(key=lambda value: (-(value.ratio or 0), -value.seconds, value.value))
    return Axis(tuple(values), len(comparable), _axis_name([row[index] for row in rows], members))


def _axis_name(column: Sequence[str], members: Sequence[_MatrixJob]) -> str | None:
    """Return the name of the declared axis that matches a column of values in most jobs.

    A partial match counts, so `py3.9` matches `3.9`.
    """
    votes: Counter[str] = Counter()
    values_by_axis: defaultdict[str, set[str]] = defaultdict(set)
    for shown, member in zip(column, members, strict=True):
        for name, value in member.values_by_axis.items():
            values_by_axis[name].add(value)
            if shown and (value in shown or shown in value):
                votes[name] += 3 if value == shown else 2
    varying = (name for name, count in votes.most_common() if count > len(members))
    return next((name for name in varying if len(values_by_axis[name]) > 1), None)

"""Shorten job names to fit a phone's screen, by dropping repeated parts and whole words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from bot.features.runs.job_names import parse_name_part, split_job_name
from bot.model.workflow_file import EXPRESSION
from bot.report.report import Span

_PREFERRED_CHARS = 52
_LONG_LABEL_CHARS = 80
_MAX_LABEL_CHARS = 120


class JobLabels:
    """Short labels for a set of job names. A name is shortened only if it stays unique."""

    def __init__(self, names: Iterable[str]) -> None:
        split = {name: split_job_name(_clean_name(name)) for name in names}
        whole = {name: " / ".join(pieces) for name, pieces in split.items()}
        self._full = _shorten_if_unique(
            whole, {name: _without_repeats(pieces) for name, pieces in split.items()}
        )
        long = {
            name: split[name] for name, text in self._full.items() if len(text) > _PREFERRED_CHARS
        }
        short = _shorten_if_unique(self._full, {name: pieces[-1] for name, pieces in long.items()})
        # If the last part is not unique, a caller with matrix values may be.
        callers = {
            name: pieces[0]
            for name, pieces in long.items()
            if short[name] == self._full[name] and len(pieces) > 1 and "(" in pieces[0]
        }
        short = _shorten_if_unique(short, callers)
        self._short = _shorten_if_unique(short, _with_varying_values(short))

    def text(self, name: str) -> str:
        short = self._short.get(name, name)
        if len(short) <= _MAX_LABEL_CHARS:
            return short
        # Names that run on tend to differ at the end.
        head, tail = short[:70], short[-45:]
        return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"

    def __call__(self, name: str) -> Span:
        return Span(self.text(name), full_text=self._full.get(name, name))


def _clean_name(name: str) -> str:
    """Remove line breaks and unevaluated expressions from a job's name."""
    if "${{" not in name and "\n" not in name:
        return name
    text = " ".join(EXPRESSION.sub("", name).split())
    text = re.sub(r"([/,])(?: [/,])+", r"\1", text)
    text = re.sub(r"\([ /,]*|[ /,]{1,9}\)", lambda mark: mark[0].strip(" /,"), text)
    text = text.replace("()", "").strip(" /,-")
    return text if text[:1].isalnum() else name


def _without_repeats(pieces: list[str]) -> str:
    """Drop a caller that its job repeats, or a job that only repeats its caller's values."""
    kept = pieces[:1]
    for piece in pieces[1:]:
        values = parse_name_part(kept[-1]).bracketed_values
        if piece == kept[-1] or piece.startswith(f"{kept[-1]} "):
            kept[-1] = piece
        elif not (values and _only_repeats_values(piece, values)):
            kept.append(piece)
    return " / ".join(kept)


def _only_repeats_values(piece: str, values: tuple[str, ...]) -> bool:
    return all(value in piece for value in values) and sum(map(len, values)) >= len(piece) / 2 - 1


def _with_varying_values(labels: Mapping[str, str]) -> dict[str, str]:
    """Among long names of one matrix, leave out the values that all of them have."""
    matrices: defaultdict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for name, label in labels.items():
        if label.count("(") == 1 and label.endswith(")") and " (" in label:
            stem, _, values = label.partition(" (")
            matrices[stem][name] = parse_name_part(f"({values}").bracketed_values
    shortened = {}
    for stem, matrix in matrices.items():
        shared = set.intersection(*map(set, matrix.values()))
        for name, job_values in matrix.items():
            varying = [value for value in job_values if value not in shared]
            if shared and varying and len(labels[name]) > _LONG_LABEL_CHARS:
                shortened[name] = f"{stem} ({', '.join(varying)}, …)"
    return shortened


def _shorten_if_unique(labels: Mapping[str, str], shorter: Mapping[str, str]) -> dict[str, str]:
    counts = Counter({**labels, **shorter}.values())
    return {
        **labels,
        **{name: text for name, text in shorter.items() if text and counts[text] == 1},
    }

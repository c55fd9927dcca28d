"""Job names short enough for a phone, cut where the jobs do not differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from bot.analysis.job_names import parts
from bot.reports.report import Span

_COMFORTABLE = 52
_LONGEST = 80


class JobLabels:
    def __init__(self, names: Iterable[str]) -> None:
        split = {name: parts(name) for name in names}
        firsts = Counter(pieces[0] for pieces in split.values())
        lasts = Counter(pieces[-1] for pieces in split.values())
        short = {}
        for name, pieces in split.items():
            short[name] = " / ".join(pieces)
            if len(name) > _COMFORTABLE and len(pieces) > 1:
                if firsts[pieces[0]] == 1 and "(" in pieces[0]:
                    short[name] = pieces[0]
                elif lasts[pieces[-1]] == 1:
                    short[name] = f"… / {pieces[-1]}"
        self._short = short | _without_shared_words(short)

    def text(self, name: str) -> str:
        short = self._short.get(name, name)
        return short if len(short) <= _LONGEST else f"{short[:39]}…{short[-40:]}"

    def __call__(self, name: str) -> Span:
        return Span(self.text(name), full=name)


def _without_shared_words(labels: dict[str, str]) -> dict[str, str]:
    """Among long names of one pattern, keep the first words and those that vary."""
    patterns: defaultdict[tuple[str, int], dict[str, list[str]]] = defaultdict(dict)
    for name, label in labels.items():
        if len(label) > _LONGEST:
            words = label.split(" ")
            patterns[words[0], len(words)][name] = words
    shortened = {}
    for group in patterns.values():
        varies = [len(set(column)) > 1 for column in zip(*group.values(), strict=True)]
        for name, words in group.items() if any(varies) else ():
            kept = (word if i < 3 or varies[i] else "…" for i, word in enumerate(words))
            shortened[name] = re.sub(r"…( …)+", "…", " ".join(kept))
    return shortened

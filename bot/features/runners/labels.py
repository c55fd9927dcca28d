"""Identify a runner pool by the labels that its jobs ask for."""

from collections.abc import Iterable

Labels = tuple[str, ...]


def pool_labels(labels: Iterable[str]) -> Labels:
    """Lowercase and sort runner labels, because GitHub ignores their case and order."""
    return tuple(sorted({label.lower() for label in labels}))

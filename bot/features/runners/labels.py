"""The labels that make jobs one pool."""

from collections.abc import Iterable

Labels = tuple[str, ...]


def pool_labels(labels: Iterable[str]) -> Labels:
    """Even out letter case and order, which GitHub repeats from `runs-on` but does not heed."""
    return tuple(sorted({label.lower() for label in labels}))

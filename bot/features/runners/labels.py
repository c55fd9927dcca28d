"""Identify a runner pool by the labels that its jobs ask for."""

from collections.abc import Iterable

from bot.model.runner_labels import WILDCARD, normalize_label

Labels = tuple[str, ...]


def pool_labels(labels: Iterable[str]) -> Labels:
    """Normalize and sort runner labels, because GitHub ignores their case and order."""
    return tuple(sorted(set(map(normalize_label, labels))))


def is_per_run(pool: Labels) -> bool:
    """Tell whether a pool's labels held an ID, so that each runner was started for one run."""
    return any(WILDCARD in label for label in pool)


def can_serve(job_labels: Labels, pool: Labels) -> bool:
    """Tell whether the runner that took a job with `job_labels` could also serve `pool`."""
    return bool(pool) and set(pool) <= set(job_labels)

"""Which events start runs that can be compared with each other."""

MERGE_QUEUE_BOT = "github-merge-queue[bot]"
"""The actor of the runs and pushes that a merge queue makes."""

_SCHEDULED_OR_MANUAL_EVENTS = ("schedule", "workflow_dispatch")
_BUILD_EVENTS = ("push", "pull_request", "merge_group", *_SCHEDULED_OR_MANUAL_EVENTS)
_OPTIONAL_BUILD_EVENTS = ("pull_request_target", "release")
"""Events that either build the code or do a chore, depending on the workflow."""


def comparable_events(event: str) -> tuple[str, ...]:
    """List the events whose runs can be the baseline of a run that `event` started.

    A run for a comment, a label, a review or another workflow names a branch too, but usually does
    other work. Such an event, and any that GitHub adds, is comparable only with itself.
    """
    if event in _BUILD_EVENTS:
        return _BUILD_EVENTS
    if event in _OPTIONAL_BUILD_EVENTS:
        return (event, *_BUILD_EVENTS)
    return (event,)


def preferred_events(event: str) -> tuple[str, ...]:
    """List the comparable events whose runs make the best baseline for a run of `event`.

    A scheduled or manual run can do much more or much less work than a run for a code change, so
    one kind is the baseline of the other only when there is no better run.
    """
    if event in _SCHEDULED_OR_MANUAL_EVENTS:
        return (event,)
    return tuple(
        other for other in comparable_events(event) if other not in _SCHEDULED_OR_MANUAL_EVENTS
    )

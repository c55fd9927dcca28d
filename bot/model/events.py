"""Which events start runs that can be compared with each other."""

_BUILD_EVENTS = ("push", "pull_request", "merge_group", "schedule", "workflow_dispatch")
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

"""The time that a run has left, and the live message for a commit."""

"""Pull requests: the time from a push to green, and failures in the merge queue."""

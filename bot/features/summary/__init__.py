"""The answers to `run`, `jobs` and `slowest`."""

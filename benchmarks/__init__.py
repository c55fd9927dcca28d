"""Laptime's speed and memory, against the fakes. docs/performance.md has the method."""

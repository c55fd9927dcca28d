"""Runs in, figures out. No I/O and no clock."""

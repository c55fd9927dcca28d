"""Lasting changes in duration, and comparisons between runs."""

"""Scheduled workflows that have stopped running."""

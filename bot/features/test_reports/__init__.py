"""Slow, failed and flaky tests, and balanced shards, from test reports."""

"""Runs by id or by search, from the cache or from GitHub."""

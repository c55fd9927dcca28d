"""Reads repositories, runs, files and logs from the cache or from GitHub."""

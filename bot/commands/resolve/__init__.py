"""Resolves a request's options into repositories, runs, jobs and periods."""

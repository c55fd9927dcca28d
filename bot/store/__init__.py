"""Stores the cache and the state. No other package contains SQL."""

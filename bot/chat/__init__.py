"""Adapters: an event becomes a command, a Report becomes a message."""

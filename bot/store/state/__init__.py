"""Stores the data that decides which messages are sent, in state.db or a shared PostgreSQL."""

FILE = "state.db"

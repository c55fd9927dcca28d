"""Adapters for Slack, Discord and the terminal, which receive commands and send reports."""

"""Defines, parses and dispatches the commands that Slack, Discord and the terminal share."""

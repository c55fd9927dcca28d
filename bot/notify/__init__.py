"""Notifications: poll GitHub, record results, choose channels, then render and deliver."""

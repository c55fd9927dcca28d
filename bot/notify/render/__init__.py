"""Renders a message's subject as a report."""

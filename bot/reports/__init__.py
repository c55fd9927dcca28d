"""Figures in, a Report out: text for people, never markup."""

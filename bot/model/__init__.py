"""Runs, jobs and subscriptions: frozen data and the rules of time."""

"""Deployments that wait for a reviewer."""

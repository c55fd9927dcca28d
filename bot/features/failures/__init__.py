"""Diagnosis of failed jobs, flakes and failure streaks."""

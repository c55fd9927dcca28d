"""Outcomes, baselines, periods and the wording that all answers about a run share."""

"""Laptime: why GitHub Actions runs fail, and how to speed them up."""

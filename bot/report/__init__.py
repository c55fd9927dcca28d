"""The `Report` type, its size limits, CSV and charts. This package knows nothing about runs."""

"""The terminal adapter, which prints reports."""

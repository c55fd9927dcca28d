"""The SQLite files. The only SQL."""

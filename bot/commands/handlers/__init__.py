"""The command handlers. Each takes a Context and returns a Report."""

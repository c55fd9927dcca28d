"""The check that every edit passes through, and what it knows about workflows."""

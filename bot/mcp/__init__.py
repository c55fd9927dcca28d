"""The Model Context Protocol adapter, through which coding agents use the read-only commands."""

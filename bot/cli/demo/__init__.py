"""Sample repositories that need no token and no network."""

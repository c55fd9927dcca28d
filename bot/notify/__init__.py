"""Who hears what, durably. The only DBOS."""

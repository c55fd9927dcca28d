"""Direct messages for watches, and the periodic checks for watches and stuck jobs."""

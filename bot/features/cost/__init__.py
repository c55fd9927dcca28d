"""Runner prices and billable minutes."""

"""Runner pools, queue times and stuck jobs."""

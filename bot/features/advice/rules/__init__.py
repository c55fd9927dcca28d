"""What to change in a workflow, and what that would have saved: a module for each kind."""

"""Personal watches on a run, a commit or a pull request."""

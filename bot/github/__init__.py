"""GitHub's API, links and saved pages. The only httpx."""

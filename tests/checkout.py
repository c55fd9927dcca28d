"""A real git checkout of the fake GitHub's repository."""

import subprocess

_IDENTITY = ("-c", "user.name=Author", "-c", "user.email=author@example.com")


class Checkout:
    def __init__(self, directory, repo):
        self.directory, self.repo = directory, repo
        self._git("init")
        self.add_remote("origin", repo)

    def add_remote(self, name, repo):
        self._git("remote", "add", name, f"git@github.com:{repo.name}.git")

    def commit(self):
        self._git(*_IDENTITY, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Fix the widget")
        return self._git("rev-parse", "HEAD")

    def push(self):
        """Make a commit that the fake GitHub knows, and return its hash."""
        sha = self.commit()
        self.repo.commits.append((sha, "author", "Fix the widget"))
        return sha

    def _git(self, *words):
        command = ("git", "-C", self.directory, *words)
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

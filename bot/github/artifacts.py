"""GitHub's endpoints for artifacts."""

from collections.abc import AsyncIterator
from datetime import datetime

from bot.github.api import Download, GitHub
from bot.github.decoding import Id, Lenient, Payload
from bot.model.artifacts import Artifact


class _ArtifactRun(Payload, frozen=True):
    id: Id = 0


class _Artifact(Payload, frozen=True):
    id: Id
    name: str
    size_in_bytes: Id = 0
    expired: bool = False
    created_at: datetime | None = None
    workflow_run: _ArtifactRun | None = None

    def to_artifact(self, run_id: int) -> Artifact:
        created_at = int(self.created_at.timestamp()) if self.created_at else 0
        run_id = run_id or (self.workflow_run.id if self.workflow_run else 0)
        return Artifact(self.id, self.name, run_id, created_at, self.size_in_bytes, self.expired)


class _Artifacts(Payload, frozen=True):
    artifacts: list[Lenient[_Artifact]]


async def artifact_pages(
    github: GitHub, repo: str, run_id: int = 0
) -> AsyncIterator[list[Artifact]]:
    """Yield the artifacts of one run, or else those of the whole repository, newest first.

    An artifact's `run_id` and `created_at` are 0 where GitHub does not give them.
    """
    path = f"/repos/{repo}/actions{f'/runs/{run_id}' if run_id else ''}/artifacts"
    url: str | None = github.client.url(path, per_page=100)
    while url:
        page = await github.client.get(url, _Artifacts, repo, github.reserve)
        yield [item.value.to_artifact(run_id) for item in page.content.artifacts if item.value]
        url = page.next_url


def download_artifact(github: GitHub, repo: str, artifact_id: int) -> Download:
    """Stream an artifact. Despite the path, it is a plain file if it was uploaded unarchived."""
    path = f"/repos/{repo}/actions/artifacts/{artifact_id}/zip"
    return github.client.download(path, repo, github.reserve)

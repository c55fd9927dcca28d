"""GitHub's endpoints, in the words of the model."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable
from typing import Protocol, TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from bot.github import payloads
from bot.github.auth import TokenAuth
from bot.github.client import Client, Page, ServerError, Unprocessable
from bot.model.errors import Forbidden, NotFound
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import PullDetails, Repo, Run, Workflow

T = TypeVar("T")
Download = contextlib.AbstractAsyncContextManager[AsyncIterator[bytes]]

MAX_SEARCH_RESULTS = 1000
"""A filtered list ends here, with no error."""

_SMALL_PAGE_SIZE = 30
_MAX_PREFETCHED_PAGES = 6
_MAX_UNREADABLE_RUNS = 100
"""A list is given up when this many runs at its start cannot be read."""


class PageSizes(Protocol):
    async def needs_small_pages(self, kind: str) -> bool: ...

    async def record_small_pages(self, kind: str) -> None: ...


class GitHub(Struct, frozen=True):
    client: Client
    reserve: float = 0
    """The share of the quota that this work must leave to more urgent work."""
    prefetches_pages: bool = False
    """Whether a long list's later pages are asked for early, at the risk of wasting a few."""
    page_sizes: PageSizes | None = None
    on_unreadable: Callable[[str, int], None] | None = None
    """Called with a repository, and how many runs of one list could not be read so far."""

    @property
    def anonymous(self) -> bool:
        return self.client.auth.anonymous

    async def repo(self, name: str) -> Repo:
        found = await self._get(name, f"/repos/{name}", payloads.Repository)
        return found.to_repo(self._now())

    async def repo_by_id(self, repo_id: int, last_name: str) -> Repo:
        """With no name to go on, an App has to try each of its installations."""
        path, by_token = f"/repositories/{repo_id}", isinstance(self.client.auth, TokenAuth)
        for owner in () if last_name or by_token else await self.installations():
            with contextlib.suppress(NotFound):
                return (await self._get(owner, path, payloads.Repository)).to_repo(self._now())
        return (await self._get(last_name, path, payloads.Repository)).to_repo(self._now())

    async def repos_of(self, owner: str) -> list[Repo]:
        """List an organisation's or a user's repositories, less the archived ones."""
        found: list[payloads.Repository] = []
        if (await self.client.auth.credential(owner, self.client.send)).is_installation_token:
            # GitHub ignores `of`, which keeps each installation's list apart in the cache.
            path = "/installation/repositories"
            async for page in self._pages(owner, path, payloads.InstalledRepositories, of=owner):
                found += page.repositories
        else:
            try:
                found = await self._repo_list(owner, f"/orgs/{owner}/repos")
            except NotFound:
                found = await self._repo_list(owner, f"/users/{owner}/repos")
                found += await self._private_repos_of(owner)
        return list({r.id: r.to_repo(self._now()) for r in found if not r.archived}.values())

    async def workflows(self, repo: str) -> list[Workflow]:
        pages = self._pages(repo, f"/repos/{repo}/actions/workflows", payloads.WorkflowFiles)
        found = {w.id: w.to_workflow() async for p in pages for w in p.workflows}
        return list(found.values())

    async def run(self, repo: str, run_id: int, attempt: int | None = None) -> Run:
        path = f"/repos/{repo}/actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
        return (await self._get(repo, path, payloads.WorkflowRun)).to_run(self._now())

    async def jobs(self, repo: str, run_id: int, attempt: int | None = None) -> list[Job]:
        """List the rows of one attempt, or of all."""
        path = f"/repos/{repo}/actions/runs/{run_id}"
        if attempt:
            pages = self._pages(repo, f"{path}/attempts/{attempt}/jobs", payloads.WorkflowJobs)
        else:
            pages = self._pages(repo, f"{path}/jobs", payloads.WorkflowJobs, filter="all")
        try:
            rows = {job.id: job.to_job(self._now()) async for page in pages for job in page.jobs}
        except NotFound:
            if not attempt:
                raise
            # An attempt's own list can be missing while the run's is there.
            return await self.jobs(repo, run_id)
        return list(rows.values())

    async def run_id_of_job(self, repo: str, job_id: int) -> int:
        path = f"/repos/{repo}/actions/jobs/{job_id}"
        return (await self._get(repo, path, payloads.JobRunId)).run_id

    async def runs(self, repo: str, query: RunQuery, size: int = 100) -> AsyncIterator[list[Run]]:
        """Page through runs, newest first. GitHub applies only the query's `indexed` part."""
        try:
            async for page in self._runs(repo, query.api_filters, size):
                yield page
        except NotFound:
            if not query.workflow_id:
                raise
            # A workflow that a ruleset requires belongs to another repository, and has no list.
            async for page in self.runs(repo, replace(query, workflow_id=None), size):
                yield page

    async def _runs(self, repo: str, query: RunQuery, size: int) -> AsyncIterator[list[Run]]:
        workflow = f"/workflows/{query.workflow_id}" if query.workflow_id else ""
        filters = {"branch": query.branch, "event": query.event, "head_sha": query.sha}
        filters |= {"actor": query.actor, "status": "".join(query.conclusions + query.statuses)}
        until = query.before[0] - 1 if query.before else None
        seen: set[int] = set()
        unreadable = 0
        while True:
            filters["created"] = f"<={payloads.iso_timestamp(until)}" if until else None
            path, listed, before = f"/repos/{repo}/actions{workflow}/runs", 0, len(seen)
            async for page in self._pages(repo, path, payloads.WorkflowRuns, size, **filters):
                listed += len(page.workflow_runs)
                unreadable += page.unreadable
                if page.unreadable and self.on_unreadable:
                    self.on_unreadable(repo, unreadable)
                unseen = (run for run in page.readable if run.id not in seen)
                if runs := [run.to_run(self._now()) for run in unseen]:
                    seen.update(run.id for run in runs)
                    until = min(run.created_at for run in runs)
                    yield runs
                if not seen and unreadable >= _MAX_UNREADABLE_RUNS:
                    return
            if listed < MAX_SEARCH_RESULTS or not any(filters.values()) or len(seen) == before:
                return

    async def pull_request(self, repo: str, number: int) -> PullDetails:
        found = await self._get(repo, f"/repos/{repo}/pulls/{number}", payloads.PullRequestDetails)
        return PullDetails(found.head.sha, found.title, found.state == "open", found.base.ref)

    async def full_sha(self, repo: str, short: str) -> str:
        try:
            return (await self._get(repo, f"/repos/{repo}/commits/{short}", payloads.Sha)).sha
        except Unprocessable:
            # An unknown hash is a 422, and any hash in an empty repository is a 409.
            raise NotFound(f"{repo} has no commit {short[:7]}.") from None

    async def annotations(self, repo: str, job_id: int) -> list[str]:
        """Read the errors noted on a job. Fine-grained tokens cannot, and get nothing."""
        path = f"/repos/{repo}/check-runs/{job_id}/annotations"
        try:
            found = await anext(self._pages(repo, path, list[payloads.Annotation], 50))
        except (Forbidden, NotFound):
            return []
        return [note.error for note in found if note.error]

    def log(self, repo: str, job_id: int) -> Download:
        return self.client.download(f"/repos/{repo}/actions/jobs/{job_id}/logs", repo, self.reserve)

    def file(self, repo: str, path: str, ref: str) -> Download:
        address = f"/repos/{repo}/contents/{quote(path)}"
        return self.client.download(address, repo, self.reserve, ref=ref)

    async def rerun_failed_jobs(self, repo: str, run_id: int) -> None:
        credential = await self.client.auth.credential(repo, self.client.send)
        path = f"/repos/{repo}/actions/runs/{run_id}/rerun-failed-jobs"
        await self.client.send("POST", path, credential)

    async def rate_limit(self) -> tuple[payloads.RateLimit | None, list[str] | None]:
        """Find a token's quota and scopes. A server may have no limits, and a token no scopes."""
        try:
            found, headers = await self.client.probe("/rate_limit", payloads.RateLimits)
        except NotFound:
            return None, None
        listed = headers.get("x-oauth-scopes")
        scopes = None if listed is None else listed.replace(",", " ").split()
        return found.resources.get("core"), scopes

    async def installations(self) -> list[str]:
        """Name the accounts that have installed the App."""
        found, _ = await self.client.probe("/app/installations", list[payloads.Installation])
        return [installation.account.login for installation in found if installation.account]

    async def sees_private_repos(self) -> bool:
        if isinstance(self.client.auth, TokenAuth):
            url = self.client.url("/user/repos", visibility="private", per_page=1)
            try:
                page = await self.client.get(url, list[payloads.Repository], "")
            except (Forbidden, NotFound):
                return False
            return any(not repo.public for repo in page.content)
        owned = [await self.repos_of(owner) for owner in await self.installations()]
        return any(not repo.public for repos in owned for repo in repos)

    def _now(self) -> int:
        return int(self.client.clock())

    async def _get(self, repo: str, path: str, shape: type[T]) -> T:
        return (await self.client.get(self.client.url(path), shape, repo, self.reserve)).content

    async def _private_repos_of(self, user: str) -> list[payloads.Repository]:
        """A user's own list has only the public ones, even for that user."""
        with contextlib.suppress(Forbidden, NotFound):
            own = {"visibility": "private", "affiliation": "owner,collaborator"}
            found = [] if self.anonymous else await self._repo_list(user, "/user/repos", **own)
            return [r for r in found if r.full_name.lower().startswith(f"{user.lower()}/")]
        return []

    async def _repo_list(self, owner: str, path: str, **params: str) -> list[payloads.Repository]:
        pages = self._pages(owner, path, list[payloads.Repository], **params)
        return [repo async for page in pages for repo in page]

    async def _pages(
        self, repo: str, path: str, shape: type[T], size: int = 100, /, **params: str | None
    ) -> AsyncIterator[T]:
        """Follow a list's pages. Items repeat if it has to start again."""
        kind, sizes = f"{repo.lower()}/{path.rpartition('/')[2]}", self.page_sizes
        lighter = params | {"exclude_pull_requests": "true" * path.endswith("/runs")}
        if size > _SMALL_PAGE_SIZE and sizes and await sizes.needs_small_pages(kind):
            size, params = _SMALL_PAGE_SIZE, lighter
        url: str | None = self.client.url(path, per_page=size, **params)
        shrunk = False
        started: dict[str, asyncio.Task[Page[T]]] = {}
        while url:
            for each in [url, *(_next_page_urls(url) if self.prefetches_pages else ())]:
                started[each] = started.get(each) or self.client.start_get(
                    each, shape, repo, self.reserve
                )
            try:
                page = await asyncio.shield(started.pop(url))
            except ServerError:
                if size <= _SMALL_PAGE_SIZE:
                    raise
                # A page that takes GitHub over 10 s to build fails every time; a smaller one works.
                size, shrunk = _SMALL_PAGE_SIZE, True
                url = self.client.url(path, per_page=size, **lighter)
                continue
            if shrunk and sizes:
                await sizes.record_small_pages(kind)
            yield page.content
            url = page.next_url


def _next_page_urls(url: str) -> list[str]:
    """Guess at the next pages' addresses: the longer a list has proved, the more of them."""
    if not (found := re.search(r"(?<=[?&]page=)\d+", url)):
        return []
    number = int(found[0])
    following = range(number + 1, number + min(number - 1, _MAX_PREFETCHED_PAGES))
    return [f"{url[: found.start()]}{each}{url[found.end() :]}" for each in following]

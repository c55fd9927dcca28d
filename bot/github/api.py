"""GitHub's REST endpoints, with their responses converted to model types."""

import asyncio
import base64
import contextlib
import logging
import re
from collections.abc import AsyncIterator, Callable
from typing import Protocol, TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from bot.github import payloads
from bot.github.auth import TokenAuth
from bot.github.client import Client, Page, ServerError, Unprocessable
from bot.github.deployments import PastReview, Pending
from bot.model.approvals import PendingDeployment, Review
from bot.model.errors import Forbidden, NotFound
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import PullDetails, Repo, Run, Workflow
from bot.model.suspects import Suspect

logger = logging.getLogger(__name__)

T = TypeVar("T")
Download = contextlib.AbstractAsyncContextManager[AsyncIterator[bytes]]

MAX_SEARCH_RESULTS = 1000
"""GitHub silently truncates a filtered list at this many results."""

_SMALL_PAGE_SIZE = 30
_MAX_COMPARED_FILES = 300
_MAX_PREFETCHED_PAGES = 6
_MAX_UNREADABLE_RUNS = 100
"""Listing stops when this many runs at the start of the list cannot be decoded."""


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
        response = await self._get(name, f"/repos/{name}", payloads.Repository)
        return response.to_repo(self._now())

    async def repo_by_id(self, repo_id: int, last_name: str) -> Repo:
        """Fetch a repository by id. If its name is unknown, an App tries each installation."""
        path = f"/repositories/{repo_id}"
        by_token = isinstance(self.client.auth, TokenAuth)
        for owner in () if last_name or by_token else await self.installations():
            try:
                return (await self._get(owner, path, payloads.Repository)).to_repo(self._now())
            except NotFound:
                logger.debug("The installation for %s has no repository %s", owner, repo_id)
        return (await self._get(last_name, path, payloads.Repository)).to_repo(self._now())

    async def repos_of(self, owner: str) -> list[Repo]:
        """List an organisation's or a user's repositories, except the archived ones."""
        repos: list[payloads.Repository] = []
        if (await self.client.auth.credential(owner, self.client.send)).is_installation_token:
            # GitHub ignores `of`, which keeps each installation's list apart in the cache.
            path = "/installation/repositories"
            async for page in self._pages(owner, path, payloads.InstalledRepositories, of=owner):
                repos += page.repositories
        else:
            try:
                repos = await self._repo_list(owner, f"/orgs/{owner}/repos")
            except NotFound:
                repos = await self._repo_list(owner, f"/users/{owner}/repos")
                repos += await self._private_repos_of(owner)
        by_id = {repo.id: repo.to_repo(self._now()) for repo in repos if not repo.archived}
        return list(by_id.values())

    async def workflows(self, repo: str) -> list[Workflow]:
        pages = self._pages(repo, f"/repos/{repo}/actions/workflows", payloads.WorkflowFiles)
        by_id = {file.id: file.to_workflow() async for page in pages for file in page.workflows}
        return list(by_id.values())

    async def run(self, repo: str, run_id: int, attempt: int | None = None) -> Run:
        path = f"/repos/{repo}/actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
        return (await self._get(repo, path, payloads.WorkflowRun)).to_run(self._now())

    async def jobs(self, repo: str, run_id: int, attempt: int | None = None) -> list[Job]:
        """List the jobs of one attempt, or of all attempts."""
        path = f"/repos/{repo}/actions/runs/{run_id}"
        if attempt:
            pages = self._pages(repo, f"{path}/attempts/{attempt}/jobs", payloads.WorkflowJobs)
        else:
            pages = self._pages(repo, f"{path}/jobs", payloads.WorkflowJobs, filter="all")
        try:
            jobs = {job.id: job.to_job(self._now()) async for page in pages for job in page.jobs}
        except NotFound:
            if not attempt:
                raise
            # An attempt's own list can be missing while the run's is there.
            return await self.jobs(repo, run_id)
        return list(jobs.values())

    async def run_id_of_job(self, repo: str, job_id: int) -> int:
        path = f"/repos/{repo}/actions/jobs/{job_id}"
        return (await self._get(repo, path, payloads.JobRunId)).run_id

    async def runs(self, repo: str, query: RunQuery, size: int = 100) -> AsyncIterator[list[Run]]:
        """Yield pages of runs, newest first. GitHub applies only the query's `api_filters`."""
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
        """Yield pages of runs. A list that GitHub truncates is continued from its oldest run."""
        workflow = f"/workflows/{query.workflow_id}" if query.workflow_id else ""
        filters = {"branch": query.branch, "event": query.event, "head_sha": query.sha}
        filters |= {"actor": query.actor, "status": "".join(query.conclusions + query.statuses)}
        until = query.before[0] - 1 if query.before else None
        seen: set[int] = set()
        unreadable = 0
        while True:
            filters["created"] = f"<={payloads.iso_timestamp(until)}" if until else None
            path = f"/repos/{repo}/actions{workflow}/runs"
            listed = 0
            count_before = len(seen)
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
            was_truncated = listed >= MAX_SEARCH_RESULTS and any(filters.values())
            if not was_truncated or len(seen) == count_before:
                return

    async def pull_request(self, repo: str, number: int) -> PullDetails:
        response = await self._get(
            repo, f"/repos/{repo}/pulls/{number}", payloads.PullRequestDetails
        )
        author = response.user.login if response.user else ""
        return PullDetails(
            response.head.sha, response.title, response.state == "open", response.base.ref, author
        )

    async def commits_between(self, repo: str, base: str, head: str) -> list[Suspect]:
        """List the commits after `base` up to `head`, oldest first. A force push gives none."""
        response = await self._compare(repo, base, head)
        commits = response.commits if response.status == "ahead" else []
        return [commit.to_suspect() for commit in commits]

    async def changed_files(self, repo: str, base: str, head: str) -> list[str] | None:
        """List the paths that `head` changed since it left `base`, or None if that is not known.

        GitHub truncates a long list, and lists nothing once `base` contains `head`.
        """
        files = (await self._compare(repo, base, head)).files
        if not 0 < len(files) < _MAX_COMPARED_FILES:
            return None
        return [path for file in files for path in (file.filename, file.previous_filename) if path]

    async def _compare(self, repo: str, base: str, head: str) -> payloads.Comparison:
        path = f"/repos/{repo}/compare/{quote(base)}...{quote(head)}"
        try:
            return await self._get(repo, path, payloads.Comparison)
        except Unprocessable:
            raise NotFound(f"GitHub cannot compare {base[:7]} with {head[:7]}.") from None

    async def pull_request_base(self, repo: str, run: Run) -> str | None:
        """Find the target branch of a run that lists no pull request, such as a fork's.

        Return None if there is no such pull request, or several with different targets.
        """
        head = await self._get(repo, f"/repos/{repo}/actions/runs/{run.id}", payloads.RunHead)
        if not head.head_repository:
            return None
        label = f"{head.head_repository.full_name.partition('/')[0]}:{run.branch}"
        url = self.client.url(f"/repos/{repo}/pulls", head=label, state="all")
        page = await self.client.get(url, list[payloads.PullRequestDetails], repo, self.reserve)
        # A branch can be used again after its pull request is closed.
        pulls = (
            [pull for pull in page.content if pull.head.sha == run.sha]
            or [pull for pull in page.content if pull.state == "open"]
            or page.content
        )
        targets = {pull.base.ref for pull in pulls}
        return targets.pop() if len(targets) == 1 else None

    async def full_sha(self, repo: str, short: str) -> str:
        try:
            return (await self._get(repo, f"/repos/{repo}/commits/{short}", payloads.Sha)).sha
        except Unprocessable:
            # An unknown hash is a 422, and any hash in an empty repository is a 409.
            raise NotFound(f"{repo} has no commit {short[:7]}.") from None

    async def annotations(self, repo: str, job_id: int) -> list[str]:
        """Return a job's error annotations, or an empty list if the token may not read them.

        Fine-grained tokens never may.
        """
        path = f"/repos/{repo}/check-runs/{job_id}/annotations"
        try:
            response = await anext(self._pages(repo, path, list[payloads.Annotation], 50))
        except (Forbidden, NotFound) as error:
            logger.debug("Could not read the annotations of job %s in %s: %s", job_id, repo, error)
            return []
        return [note.error for note in response if note.error]

    def log(self, repo: str, job_id: int) -> Download:
        return self.client.download(f"/repos/{repo}/actions/jobs/{job_id}/logs", repo, self.reserve)

    def file(self, repo: str, path: str, ref: str) -> Download:
        address = f"/repos/{repo}/contents/{quote(path)}"
        return self.client.download(address, repo, self.reserve, ref=ref)

    async def current_file(self, repo: str, path: str) -> bytes:
        """Read a small file of the default branch. Unlike a download, this is conditional."""
        address = f"/repos/{repo}/contents/{quote(path)}"
        return base64.b64decode((await self._get(repo, address, payloads.FileContent)).content)

    async def pending_deployments(self, repo: str, run_id: int) -> list[PendingDeployment]:
        path = f"/repos/{repo}/actions/runs/{run_id}/pending_deployments"
        return [pending.to_deployment() for pending in await self._get(repo, path, list[Pending])]

    async def deployment_reviews(self, repo: str, run_id: int) -> list[Review]:
        path = f"/repos/{repo}/actions/runs/{run_id}/approvals"
        response = await self._get(repo, path, list[PastReview])
        return [review for entry in response for review in entry.to_reviews()]

    async def rerun_failed_jobs(self, repo: str, run_id: int) -> None:
        credential = await self.client.auth.credential(repo, self.client.send)
        path = f"/repos/{repo}/actions/runs/{run_id}/rerun-failed-jobs"
        await self.client.send("POST", path, credential)

    async def rate_limit(self) -> tuple[payloads.RateLimit | None, list[str] | None]:
        """Find a token's quota and scopes. A server may have no limits, and a token no scopes."""
        try:
            response, headers = await self.client.probe("/rate_limit", payloads.RateLimits)
        except NotFound:
            return None, None
        listed = headers.get("x-oauth-scopes")
        scopes = None if listed is None else listed.replace(",", " ").split()
        return response.resources.get("core"), scopes

    async def installations(self) -> list[str]:
        """Name the accounts that have installed the App."""
        response, _ = await self.client.probe("/app/installations", list[payloads.Installation])
        return [installation.account.login for installation in response if installation.account]

    async def sees_private_repos(self) -> bool:
        if isinstance(self.client.auth, TokenAuth):
            url = self.client.url("/user/repos", visibility="private", per_page=1)
            try:
                page = await self.client.get(url, list[payloads.Repository], "")
            except (Forbidden, NotFound) as error:
                logger.debug("Could not list the token's private repositories: %s", error)
                return False
            return any(not repo.public for repo in page.content)
        owned = [await self.repos_of(owner) for owner in await self.installations()]
        return any(not repo.public for repos in owned for repo in repos)

    def _now(self) -> int:
        return int(self.client.clock())

    async def _get(self, repo: str, path: str, shape: type[T]) -> T:
        return (await self.client.get(self.client.url(path), shape, repo, self.reserve)).content

    async def _private_repos_of(self, user: str) -> list[payloads.Repository]:
        """List a user's private repositories, which `/users/NAME/repos` never includes."""
        if self.anonymous:
            return []
        try:
            repos = await self._repo_list(
                user, "/user/repos", visibility="private", affiliation="owner,collaborator"
            )
        except (Forbidden, NotFound) as error:
            logger.debug("Could not list the private repositories of %s: %s", user, error)
            return []
        return [repo for repo in repos if repo.full_name.lower().startswith(f"{user.lower()}/")]

    async def _repo_list(self, owner: str, path: str, **params: str) -> list[payloads.Repository]:
        pages = self._pages(owner, path, list[payloads.Repository], **params)
        return [repo async for page in pages for repo in page]

    async def _pages(
        self, repo: str, path: str, shape: type[T], size: int = 100, /, **params: str | None
    ) -> AsyncIterator[T]:
        """Yield every page of a list. Items repeat if the listing restarts with smaller pages."""
        kind = f"{repo.lower()}/{path.rpartition('/')[2]}"
        sizes = self.page_sizes
        lighter = params | {"exclude_pull_requests": "true" if path.endswith("/runs") else None}
        if size > _SMALL_PAGE_SIZE and sizes and await sizes.needs_small_pages(kind):
            size = _SMALL_PAGE_SIZE
            params = lighter
        url: str | None = self.client.url(path, per_page=size, **params)
        shrunk = False
        started: dict[str, asyncio.Task[Page[T]]] = {}
        while url:
            for page_url in [url, *(_next_page_urls(url) if self.prefetches_pages else ())]:
                started[page_url] = started.get(page_url) or self.client.start_get(
                    page_url, shape, repo, self.reserve
                )
            try:
                page = await asyncio.shield(started.pop(url))
            except ServerError:
                if size <= _SMALL_PAGE_SIZE:
                    raise
                # A page that takes GitHub over 10 s to build fails every time; a smaller one works.
                size = _SMALL_PAGE_SIZE
                shrunk = True
                url = self.client.url(path, per_page=size, **lighter)
                continue
            if shrunk and sizes:
                await sizes.record_small_pages(kind)
            yield page.content
            url = page.next_url


def _next_page_urls(url: str) -> list[str]:
    """Predict the next pages' URLs. The more pages a list has had, the more are predicted."""
    if not (match := re.search(r"(?<=[?&]page=)\d+", url)):
        return []
    number = int(match[0])
    following = range(number + 1, number + min(number - 1, _MAX_PREFETCHED_PAGES))
    return [f"{url[: match.start()]}{page}{url[match.end() :]}" for page in following]

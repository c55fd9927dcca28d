"""The read-through cache of GitHub's data, with one instance for each reply."""

from collections.abc import Sequence

from bot.github.api import GitHub
from bot.github.quota import Priority
from bot.history.access import Access
from bot.history.artifacts import ArtifactResources, Artifacts
from bot.history.computing import ComputeQueue
from bot.history.default_branch import DefaultBranch
from bot.history.files import Files
from bot.history.lists import RunLists
from bot.history.logs import LogResources, Logs
from bot.history.lookup import RunLookup
from bot.history.repos import Repos
from bot.history.samples import Samples
from bot.history.schedules import Schedules
from bot.history.source import Source
from bot.model.approvals import PendingDeployment, Review
from bot.model.clock import Clock
from bot.model.run import PullDetails, Repo, Run
from bot.model.staleness import Staleness
from bot.model.suspects import Suspect
from bot.store.cache import Cache


class History:
    """Reads GitHub's data for one caller.

    Every Repo that it returns has passed the access check, and the other methods take a Repo.

    When GitHub cannot answer, a read raises Unavailable. If the priority allows and the cache has
    the data, the read returns the cached data instead, and `stale` reports that.
    """

    def __init__(
        self,
        github: GitHub,
        cache: Cache,
        access: Access,
        priority: Priority,
        log_resources: LogResources,
        artifact_resources: ArtifactResources,
        computing: ComputeQueue,
        clock: Clock,
        *,
        read_logs: bool,
    ) -> None:
        self._source = source = Source(github, cache, priority, clock)
        repos = Repos(source, access)
        lookup = RunLookup(source, repos)
        lists = RunLists(source, repos, computing)
        self.anonymous = github.anonymous
        self.tolerate_unavailable = source.tolerate_unavailable
        self.compute = computing.compute
        self.unreadable = source.unreadable

        self.repo = repos.find
        self.expand_pattern = repos.expand_pattern
        self.cached_repo = repos.find_cached
        self.cached_repos = repos.search_cached

        self.run = lookup.run
        self.fetch_run = lookup.fetch_run
        self.annotations = lookup.annotations
        self.run_id_of_job = lookup.run_id_of_job
        self.artifacts = Artifacts(source, artifact_resources)

        files = Files(source)
        default_branch = DefaultBranch(source, files)
        self.file = files.read
        self.codeowners = default_branch.codeowners
        self.file_listing = default_branch.file_listing

        logs = Logs(source, lookup, log_resources, enabled=read_logs)
        self.read_log = logs.read_log
        self.read_annotations = logs.read_annotations
        self.read_log_start = logs.read_start
        self.flakes = logs.flakes
        self.mark_flake = logs.mark_flake

        samples = Samples(source, read_logs=read_logs)
        self.build_logs = samples.build_logs
        self.changed_files = samples.changed_files

        schedules = Schedules(source)
        self.cached_schedules = schedules.find
        self.cache_schedules = schedules.save

        self.search = lists.search
        self.cached_runs = lists.cached_runs
        self.cached_between = lists.cached_between
        self.pages = lists.pages
        self.cache_jobs = lists.cache_jobs
        self.with_jobs = lists.with_jobs
        self.require_jobs = lists.require_jobs
        self.period_runs = lists.period_runs
        self.reruns_checked_at = lists.reruns_checked_at
        self.history_start = lists.history_start
        self.workflows = lists.workflows
        self.cached_workflows = lists.cached_workflows

        self.is_previous_known = cache.runs.is_previous_known

    def now(self) -> int:
        """Return the current time, in whole seconds since the Unix epoch."""
        return int(self._source.clock())

    @property
    def stale(self) -> list[Staleness]:
        return self._source.stale

    async def mark_previous_known(self, run: Run) -> None:
        if not self._source.has_failed(run.repo):
            await self._source.cache.runs.mark_previous_known(run)

    async def cache_runs(self, runs: Sequence[Run]) -> None:
        """Cache runs that arrived in a webhook event."""
        await self._source.cache.runs.save_runs(runs)

    async def mark_private(self, repo_id: int) -> None:
        await self._source.cache.repos.mark_private(repo_id)

    async def prune(self, runs_before: int, steps_before: int) -> None:
        await self._source.cache.prune(self.now(), runs_before, steps_before)

    async def pull_request(self, repo: Repo, number: int) -> PullDetails:
        return await self._source.github.pull_request(repo.name, number)

    async def pull_request_base(self, repo: Repo, run: Run) -> str | None:
        return await self._source.github.pull_request_base(repo.name, run)

    async def commits_between(self, repo: Repo, base: str, head: str) -> list[Suspect]:
        return await self._source.github.commits_between(repo.name, base, head)

    async def current_file(self, repo: Repo, path: str) -> bytes:
        self._source.raise_if_failed(repo.name)
        return await self._source.github.current_file(repo.name, path)

    async def pending_deployments(self, repo: Repo, run_id: int) -> list[PendingDeployment]:
        self._source.raise_if_failed(repo.name)
        return await self._source.github.pending_deployments(repo.name, run_id)

    async def deployment_reviews(self, repo: Repo, run_id: int) -> list[Review]:
        return await self._source.github.deployment_reviews(repo.name, run_id)

    async def full_sha(self, repo: Repo, short: str) -> str:
        return await self._source.github.full_sha(repo.name, short)

    async def rerun_failed_jobs(self, run: Run) -> None:
        await self._source.github.rerun_failed_jobs(run.repo, run.id)

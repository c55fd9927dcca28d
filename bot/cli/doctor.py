"""`laptime doctor`, which checks the installation and says how to fix each problem."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from operator import itemgetter
from typing import Literal

from more_itertools import flatten, map_reduce
from msgspec import Struct, to_builtins

from bot.app import App, open_app
from bot.chat.platforms import Platform, chats_by_name, open_platforms, require_platform
from bot.cli.settings_file import read_environment, unknown_variables
from bot.github import grants
from bot.github.api import Download
from bot.github.quota import FRESH, POLL
from bot.model.caller import SYSTEM, Caller, platform_of
from bot.model.errors import (
    Forbidden,
    LaptimeError,
    NotFound,
    SetupWarning,
    SignOnRequired,
    Unavailable,
)
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.report.report import Report, pluralize, row, section
from bot.settings import Settings
from bot.store.disk import require_lasting_disk
from bot.store.state.locks import check_locks

_DOWNLOAD_TIMEOUT_SECONDS = 10
_MIN_FREE_MB = 200


class _Finding(Struct, frozen=True):
    subject: str
    status: Literal["ok", "warning", "fault"]
    detail: str


async def check_setup(settings: Settings) -> Report:
    async with AsyncExitStack() as stack:
        try:
            platforms, chat_fault = await stack.enter_async_context(open_platforms(settings)), None
            require_platform(platforms)
        except LaptimeError as error:
            platforms, chat_fault = [], error
        app = await stack.enter_async_context(open_app(settings, chats_by_name(platforms)))
        findings = await _Doctor(app, platforms, chat_fault).run_checks()
    faults = sum(finding.status == "fault" for finding in findings)
    icons = {"ok": "✅", "warning": "⚠️", "fault": "❌"}
    rows = (
        row(f"{icons[finding.status]} {finding.subject}: ", finding.detail) for finding in findings
    )
    return Report(
        f"{pluralize(faults, 'fault')} to fix" if faults else "Ready to serve",
        sections=(section("", rows),),
        tone="bad" if faults else "good",
        data={"checks": list(map(to_builtins, findings))},
    )


class _Doctor:
    def __init__(
        self, app: App, platforms: list[Platform], chat_error: LaptimeError | None
    ) -> None:
        self._app = app
        self._settings = app.settings
        self._platforms = platforms
        self._chat_error = chat_error
        self._signed_in: set[str] = set()
        self._findings: list[_Finding] = []
        self._reachable_repos: list[Repo] = []

    async def run_checks(self) -> list[_Finding]:
        await self._run_check("Settings", self._check_variables)
        has_state = has_data = await self._run_check("Data directory", self._check_data_directory)
        if self._settings.needs_lasting_disk:
            self._check_disk()
        has_github = has_data and await self._run_check("GitHub", self._check_github)
        if has_github and not self._app.github.anonymous:
            await self._run_check("Access", self._check_access)
        if self._settings.postgres_url:
            has_state = await self._run_check("Queue", self._check_database)
        await self._run_check("Chat", self._check_chats)
        for platform in self._platforms:
            await self._run_check(platform.name.title(), partial(self._check_sign_in, platform))
        watched = await self._channels_by_repo() if has_state else {}
        for channel in dict.fromkeys(flatten(watched.values())):
            await self._run_check(channel, partial(self._check_channel, channel))
        if has_state:
            for subscription in await self._subscriptions():
                await self._check_mentions(subscription)
        if has_github:
            await self._check_all_repos(watched)
        return self._findings

    async def _check_all_repos(self, watched: dict[str, list[str]]) -> None:
        for pattern, channels in watched.items():
            await self._run_check(pattern, partial(self._check_subscribed_repos, pattern, channels))
        if self._app.github.anonymous:
            return
        rule_patterns = (
            pattern for patterns, _ in self._settings.access_rules for pattern in patterns
        )
        for pattern in dict.fromkeys(name for name in rule_patterns if name not in watched):
            await self._run_check(pattern, partial(self._check_access_rule_repos, pattern))
        # A private repository is where a permission can be missing.
        if sample := min(self._reachable_repos, key=lambda repo: repo.public, default=None):
            await self._run_check("Logs", partial(self._check_logs, sample))
            await self._run_check("Workflow files", partial(self._check_workflow_files, sample))
        for pattern in dict.fromkeys(name for rule in self._settings.retry for name in rule.repos):
            await self._run_check(f"Re-runs in {pattern}", partial(self._check_retries, pattern))
        if sample and self._settings.rerun_users:
            await self._run_check("Re-runs", partial(self._check_rerun_permission, sample))
        if self._settings.github_webhook_secret:
            await self._run_check("Webhook", self._check_webhook)

    async def _run_check(self, subject: str, check: Callable[[], Awaitable[str]]) -> bool:
        """Run a check and record its finding. Return False for a fault, but not for a warning."""
        try:
            finding = _Finding(subject, "ok", await check())
        except LaptimeError as error:
            finding = _Finding(
                subject, "warning" if isinstance(error, SetupWarning) else "fault", str(error)
            )
        self._findings.append(finding)
        return finding.status != "fault"

    async def _check_variables(self) -> str:
        if unknown := unknown_variables(read_environment()):
            raise SetupWarning(f"no setting is named {' or '.join(unknown)}, so it is ignored.")
        return "valid"

    async def _check_data_directory(self) -> str:
        directory = self._settings.data_dir
        await self._app.cache.database.verify()
        if not self._settings.postgres_url:
            await self._app.state.database.verify()
        if (free := shutil.disk_usage(directory).free // 10**6) < _MIN_FREE_MB:
            raise SetupWarning(
                f"{directory} has only {free} MB free. Make room, or set LAPTIME_DATA_DIR."
            )
        return f"{directory}, {free:,} MB free"

    def _check_disk(self) -> None:
        """Report a disk that `serve` would refuse."""
        settings = self._settings
        try:
            require_lasting_disk(settings.data_dir, require_volume=settings.require_volume)
        except LaptimeError as error:
            self._findings.append(_Finding("Disk", "fault", str(error)))

    async def _check_github(self) -> str:
        github = self._app.github
        if self._settings.github_app_id:
            if not (owners := await github.installations()):
                raise LaptimeError("The App is not installed. Install it from its settings page.")
            return f"the App is installed for {', '.join(owners)}"
        allowance, scopes = await github.rate_limit()
        left = (
            f"{allowance.remaining:,} of {allowance.limit:,} requests left"
            if allowance
            else "no rate limit"
        )
        if github.anonymous:
            raise SetupWarning(
                f"no token, {left}. Set GITHUB_TOKEN to watch, or to see private repositories."
            )
        if allowance and allowance.remaining < allowance.limit * POLL.reserve:
            raise SetupWarning(
                f"only {left}, so polling waits. Give Laptime a token of its own, or an App."
            )
        if scopes is not None and "repo" not in scopes:
            if self._settings.rerun_users or self._settings.retry:
                raise LaptimeError("Re-running jobs needs the repo scope. Add it to the token.")
            return f"{left}; without the repo scope, public repositories only"
        return left

    async def _check_access(self) -> str:
        if not self._settings.github_app_id and await grants.has_repos_hidden_by_sso(
            self._app.github.client
        ):
            raise SetupWarning(
                "an organisation's repositories are hidden, as the token is not authorised for its "
                f"single sign-on (SSO). Authorise it at {self._settings.github_server_url}"
                "/settings/tokens"
            )
        if self._settings.access or self._settings.allow:
            return "private repositories are shown only where an access rule allows"
        if await self._app.github.sees_private_repos():
            raise SetupWarning(
                "the token sees private repositories, and no access rule exists, so chat is shown "
                "none of them. Set LAPTIME_ALLOW=owner/*, or add [[access]] to the settings."
            )
        return "the token sees only public repositories"

    async def _check_database(self) -> str:
        await check_locks(str(self._settings.postgres_url))
        await self._app.state.database.open()
        return "connected to PostgreSQL, which holds the state"

    async def _check_chats(self) -> str:
        if self._chat_error:
            raise self._chat_error
        return " and ".join(platform.name.title() for platform in self._platforms)

    async def _check_sign_in(self, platform: Platform) -> str:
        await platform.chat.sign_in()
        self._signed_in.add(platform.name)
        return await platform.chat.check_setup()

    async def _subscriptions(self) -> list[Subscription]:
        declared = (
            subscription
            for table in self._settings.subscription
            for subscription in table.subscriptions()
        )
        stored = await self._app.state.subscriptions.subscriptions()
        return [
            *declared,
            *(subscription for subscription in stored if not subscription.from_settings),
        ]

    async def _check_mentions(self, subscription: Subscription) -> None:
        channel = subscription.channel
        if platform_of(channel) in self._signed_in:
            warning = await self._app.chat_for(channel).mention_warning(
                channel, subscription.mentions
            )
            finding = _Finding(f"Mentions in {channel}", "warning", warning)
            if warning and finding not in self._findings:
                self._findings.append(finding)

    async def _channels_by_repo(self) -> dict[str, list[str]]:
        """Map each repository or pattern to the channels with a subscription or digest for it."""
        store, settings = self._app.state.subscriptions, self._settings
        pairs = [
            (subscription.repo, subscription.channel)
            for subscription in await self._subscriptions()
        ]
        pairs += [(repo, digest.channel) for digest in settings.digest for repo in digest.repo]
        pairs += [
            (repo, schedule.channel)
            for schedule in await store.schedules()
            if not schedule.from_settings
            for repo in schedule.repos
        ]
        return map_reduce(dict.fromkeys(pairs), itemgetter(0), itemgetter(1))

    async def _check_channel(self, channel: str) -> str:
        platform = platform_of(channel)
        if platform not in self._signed_in:
            raise LaptimeError(f"Laptime is not signed in to {platform.title()}. Set its token.")
        await self._app.chats[platform].check_can_post(channel)
        return "Laptime can post there"

    async def _check_subscribed_repos(self, pattern: str, channels: list[str]) -> str:
        if self._app.github.anonymous:
            raise LaptimeError("Watching a repository needs a token. Set GITHUB_TOKEN.")
        repos = await self._fetch_repos(pattern)
        for channel in channels:
            history = self._app.history(Caller(channel))
            for repo in repos:
                if not await history.cached_repo(repo.id):
                    error_type = SetupWarning if "*" in pattern else LaptimeError
                    raise error_type(
                        f"{repo.name} is private, and no access rule shows it in {channel}. Add "
                        f'[[access]] with repos = ["{pattern}"] and channels = ["{channel}"].'
                    )
        if await grants.is_read_anonymously(self._app.github.client, repos[0].name):
            raise SetupWarning(
                "it is outside the App's installations, so it is polled within 60 requests an "
                "hour, and its logs cannot be read. Install the App there, or set GITHUB_TOKEN too."
            )
        return f"{len(repos):,} found and can be read" if "*" in pattern else "can be read"

    async def _check_access_rule_repos(self, pattern: str) -> str:
        """Check repositories that only an access rule names. Most errors are only warnings here."""
        try:
            await self._fetch_repos(pattern)
        except SignOnRequired:
            raise
        except LaptimeError as error:
            raise SetupWarning(str(error)) from None
        return "can be read"

    async def _fetch_repos(self, pattern: str) -> list[Repo]:
        history = self._app.history(SYSTEM, FRESH)
        repos = await history.expand_pattern(pattern)
        # Listing runs tests the permission Actions: read.
        await anext(history.pages(repos[0], RunQuery(), 1), None)
        self._reachable_repos += repos
        return repos

    async def _check_logs(self, repo: Repo) -> str:
        if not self._settings.read_logs:
            return "not read, because read_logs is off. Failures are reported without log lines"
        github = self._app.github
        latest: list[Run] = await anext(github.runs(repo.name, RunQuery(), 10), [])
        run = next((run for run in latest if run.succeeded or run.failed), None)
        jobs = await github.jobs(repo.name, run.id) if run else []
        job = next((job for job in jobs if job.executed), None)
        gain = "Laptime would say why a job failed, and quote its log"
        download = github.log(repo.name, job.id) if job else None
        return await _try_download(download, repo, "Actions: read", gain)

    async def _check_workflow_files(self, repo: Repo) -> str:
        github = self._app.github
        paths = (workflow.path for workflow in await github.workflows(repo.name))
        path = next((candidate for candidate in paths if candidate.startswith(".github/")), None)
        gain = (
            "timeline and whatif would use the jobs' real dependencies, advise would name the "
            "lines to change, and CODEOWNERS would give each failure its owners"
        )
        download = github.file(repo.name, path, repo.default_branch) if path else None
        return await _try_download(download, repo, "Contents: read", gain)

    async def _check_retries(self, pattern: str) -> str:
        repo = min(await self._fetch_repos(pattern), key=lambda repo: repo.public)
        permitted = await self._check_rerun_permission(repo)
        if not self._settings.read_logs:
            raise SetupWarning("read_logs is off, so hardly any failure can qualify for a re-run.")
        return permitted

    async def _check_rerun_permission(self, repo: Repo) -> str:
        if not await grants.may_rerun(self._app.github.client, repo.name):
            raise LaptimeError(
                f"Re-running jobs in {repo.name} needs the permission Actions: write. Grant it. "
                "For an App, the installation's owner also has to accept it."
            )
        return f"GitHub does not refuse Actions: write in {repo.name}"

    async def _check_webhook(self) -> str:
        gain = "progress and failed jobs are reported within seconds, not at the next poll"
        if not self._settings.github_app_id:
            return f"on. If it sends Workflow jobs as well as Workflow runs, {gain}"
        if not await grants.app_receives_event(self._app.github.client, "workflow_job"):
            raise SetupWarning(f"Subscribe the App to the event Workflow job, so that {gain}.")
        return "on, and the App sends workflow jobs"


async def _try_download(download: Download | None, repo: Repo, permission: str, gain: str) -> str:
    """Read the start of a download. If that is forbidden, warn with the `permission` to grant.

    `gain` tells the user what the permission would make possible.
    """
    try:
        if download:
            async with asyncio.timeout(_DOWNLOAD_TIMEOUT_SECONDS), download as chunks:
                await anext(chunks, b"")
            return f"can be read in {repo.name}"
    except Forbidden:
        raise SetupWarning(
            f"cannot be read in {repo.name}. With the permission {permission}, {gain}."
        ) from None
    except (Unavailable, TimeoutError) as error:
        raise SetupWarning(
            f"cannot be read in {repo.name}. {str(error) or 'The download took too long.'} A "
            "firewall must also allow GitHub's storage hosts."
        ) from None
    except NotFound:
        pass
    return f"not checked, because {repo.name} has none to download"

"""A node's DBOS workflows: ingest, check, diagnose, deliver and tick. They take only ids."""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, StepOptions
from dbos import error as dbos_error
from msgspec.structs import replace

from bot.app import App
from bot.chat.in_flight import InFlight
from bot.model.diagnoses import DIAGNOSIS_WAIT_SECONDS, DiagnosisKey
from bot.model.run import Repo
from bot.notify.deliver import DeliveryHooks, deliver
from bot.notify.diagnose import diagnose, due_diagnoses
from bot.notify.ingest import ingest
from bot.notify.reruns import RerunHooks, rerun_if_due
from bot.notify.tick import tick
from bot.notify.watches.checks import check_repo, due_repos, needs_check
from bot.notify.work import Work
from bot.server import dbos_runtime
from bot.server.cluster import Node, NodeLockLost
from bot.server.metrics import Metrics
from bot.server.periodic import log_error
from bot.server.queue_migrations import retire_errands

logger = logging.getLogger(__name__)

T = TypeVar("T")
QUEUES = "ingest", "check", "diagnose", "deliver", "tick"
INGEST, CHECK, DIAGNOSE, DELIVER, TICK = QUEUES
_INBOX_SWEEP_SECONDS = 30


class Workflows:
    """Defines and enqueues the workflows.

    The state database records what is left to do, so any workflow can safely be repeated or lost.
    """

    def __init__(
        self, app: App, node: Node, in_flight: InFlight, metrics: Metrics, *, is_worker: bool
    ) -> None:
        self._app = app
        self._node = node
        self._in_flight = in_flight
        self._metrics = metrics
        self._is_worker = is_worker
        self._running: dict[str, asyncio.Task[Any]] = {}
        self._abandoned: set[str] = set()
        self._swept_at = 0.0

        @DBOS.workflow(name=INGEST, max_recovery_attempts=None)
        async def ingest_workflow(repo_id: int, tries: int) -> None:
            if result := await self._step(self._ingest, repo_id, tries):
                retry_at, work = result
                await self.start(work)
                await self._enqueue_at(INGEST, retry_at, repo_id, tries + 1)

        @DBOS.workflow(name=CHECK, max_recovery_attempts=None)
        async def check_workflow(repo_id: int) -> None:
            await self.start(await self._step(self._check, repo_id) or Work())

        @DBOS.workflow(name=DIAGNOSE, max_recovery_attempts=None)
        async def diagnose_workflow(key: DiagnosisKey) -> None:
            if result := await self._step(self._diagnose, key):
                retry_at, work = result
                await self.start(work)
                await self._enqueue_at(DIAGNOSE, retry_at, key)

        @DBOS.workflow(name=DELIVER, max_recovery_attempts=None)
        async def deliver_workflow(channel: str) -> None:
            await self._enqueue_at(DELIVER, await self._step(self._deliver, channel), channel)

        @DBOS.workflow(name=TICK)
        async def tick_workflow(due: datetime | None, context: None) -> None:
            await self.start(await self._step(self._tick) or Work())

        self._workflows: dict[str, Callable[..., Any]] = {
            INGEST: ingest_workflow,
            CHECK: check_workflow,
            DIAGNOSE: diagnose_workflow,
            DELIVER: deliver_workflow,
            TICK: tick_workflow,
        }

    async def register(self) -> None:
        for name, seconds in (INGEST, 0.25), (CHECK, 1), (DIAGNOSE, 0.25), (DELIVER, 0.25):
            await DBOS.register_queue_async(
                name, partition_concurrency=1, worker_concurrency=200, polling_interval_sec=seconds
            )
        await DBOS.register_queue_async(TICK, worker_concurrency=1)
        await retire_errands(self._app)
        if not self._is_worker:
            every = f"*/{min(10, int(self._app.settings.poll_seconds))} * * * * *"
            ticks = {"schedule": every, "workflow_fn": self._workflows[TICK], "queue_name": TICK}
            await DBOS.apply_schedules_async([{"schedule_name": TICK, **ticks}])  # type: ignore[typeddict-item]

    async def ingest(self, repo_id: int) -> None:
        await self._enqueue_soon(INGEST, repo_id, 0)

    async def start(self, work: Work) -> None:
        for key in work.diagnose:
            await self._enqueue_soon(DIAGNOSE, key)
        for channel in work.deliver:
            await self._enqueue_soon(DELIVER, channel)
        for repo_id in work.ingest:
            await self.ingest(repo_id)
        for repo_id in work.check:
            await self._enqueue_soon(CHECK, repo_id)

    async def tick(self) -> None:
        await self._enqueue(TICK, None, None)

    async def ingest_now(self, repo: Repo) -> None:
        """Enqueue a new ingest of a repository, and wait up to ten seconds for it to finish."""
        try:
            async with asyncio.timeout(10):
                with SetEnqueueOptions(queue_partition_key=str(repo.id)):
                    handle = await self._enqueue(INGEST, repo.id, 0)
                await handle.get_result(polling_interval_sec=0.05)
        except TimeoutError:
            logger.info("Stopped waiting for the ingest of %s", repo.name)

    async def recover(self) -> None:
        """Free the partitions whose workflows nobody is running.

        Every node does this, since there may be no leader. DBOS puts a workflow back in its queue
        only while a dead node owns it, so it is harmless for two nodes to recover the same one.
        """
        if not self._node.term:
            return
        pending = await dbos_runtime.list_workflows(status="PENDING")
        owners = {workflow.executor_id for workflow in pending if workflow.executor_id}
        if dead := await self._node.find_dead(owners):
            await DBOS.recover_workflows_async(dead)
        # A workflow whose outcome could not be written, as on a full disk, stays pending for ever.
        own_ids = {
            workflow.workflow_id for workflow in pending if workflow.executor_id == self._node.id
        }
        idle = own_ids - self._running.keys()
        if abandoned := idle & self._abandoned:
            await DBOS.cancel_workflows_async(list(abandoned))
        self._abandoned = idle

    async def close(self) -> None:
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _enqueue_soon(self, queue: str, key: object, *arguments: object) -> None:
        """Ensure that a workflow starts after this call, with at most two in a partition.

        A running workflow may have read the state already, so a second slot is needed. If both
        slots are taken, one of the two workflows has not started yet.
        """
        for slot in "ab":
            with (
                contextlib.suppress(dbos_error.DBOSQueueDeduplicatedError),
                SetEnqueueOptions(queue_partition_key=str(key), deduplication_id=f"{key} {slot}"),
            ):
                await self._enqueue(queue, key, *arguments)
                return

    async def _enqueue_at(
        self, queue: str, due_at: float | None, key: object, *arguments: object
    ) -> None:
        if due_at is None:
            return
        wait = max(0, math.ceil(due_at) - self._app.clock())
        with (
            SetWorkflowID(f"{queue} {key} at {math.ceil(due_at)}"),
            SetEnqueueOptions(queue_partition_key=str(key), delay_seconds=wait),
        ):
            await self._enqueue(queue, key, *arguments)

    async def _enqueue(self, queue: str, *arguments: object) -> Any:
        handle = await DBOS.enqueue_workflow_async(queue, self._workflows[queue], *arguments)
        DBOS.wake_queue(queue)
        return handle

    async def _step(self, work: Callable[..., Awaitable[T]], *arguments: object) -> T | None:
        """Run a workflow's only step. Without the node's lock it is left for the next tick."""

        async def guarded() -> T | None:
            try:
                await self._node.confirm_lock(term := self._node.term)
                return await work(await self._current_app(), term, *arguments)
            except NodeLockLost:
                return None
            except Exception as error:
                log_error(error)
                # DBOS stores the error, and the original message could contain a secret.
                raise RuntimeError(type(error).__name__) from None

        workflow_id, task = DBOS.workflow_id, asyncio.current_task()
        assert workflow_id
        assert task
        self._running[workflow_id] = task
        task.add_done_callback(lambda _: self._running.pop(workflow_id, None))
        options: StepOptions = {"name": "work", "retries_allowed": True, "max_attempts": 3}
        return await DBOS.run_step_async(options, guarded)

    async def _current_app(self) -> App:
        if not self._is_worker:
            return self._app
        if (shared := await self._app.state.subscriptions.shared_settings()) is None:
            raise NodeLockLost
        return replace(self._app, settings=self._app.settings.with_shared(shared))

    async def _ingest(
        self, app: App, term: int, repo_id: int, tries: int
    ) -> tuple[float | None, Work]:
        retry_at = await ingest(app, repo_id, tries, self._metrics.count_unreadable)
        candidates = await app.state.subscriptions.candidates_for(repo_id)
        to_check = [repo_id] if await needs_check(app, repo_id, candidates) else []
        subscribed_channels = {subscription.channel for subscription in candidates}
        work = await _due_work(app, repo_id, subscribed_channels)
        return retry_at, work._replace(check=to_check)

    async def _check(self, app: App, term: int, repo_id: int) -> Work:
        await check_repo(app, repo_id)
        return await _due_work(app, repo_id)

    async def _diagnose(self, app: App, term: int, key: DiagnosisKey) -> tuple[float | None, Work]:
        retry_at = await diagnose(app, key)
        if retry_at is None:
            hooks = RerunHooks(partial(self._acting, term), self._metrics.count_rerun)
            await rerun_if_due(app, key, hooks)
        readers = await app.state.diagnoses.channels(key)
        channels = await app.state.messages.due_channels(app.clock(), among=readers)
        return retry_at, Work(deliver=channels)

    async def _deliver(self, app: App, term: int, channel: str) -> float | None:
        hooks = DeliveryHooks(partial(self._acting, term), self._metrics.count_delivery)
        return await deliver(app, channel, hooks)

    @contextlib.asynccontextmanager
    async def _acting(self, term: int) -> AsyncIterator[None]:
        """Guard a request that changes something: it needs the lock, and shutdown waits for it."""
        await self._node.confirm_lock(term)
        with self._in_flight:
            yield

    async def _tick(self, app: App, term: int) -> Work:
        now = app.clock()
        repo_ids: list[int] = []
        await tick(app, int(now))
        if now > self._swept_at + _INBOX_SWEEP_SECONDS:
            repo_ids = await app.state.results.repos_with_inbox(now)
            self._swept_at = now
        to_check = await due_repos(app, int(now))
        return (await _due_work(app))._replace(ingest=repo_ids, check=to_check)


async def _due_work(
    app: App, repo_id: int | None = None, among: Collection[str] | None = None
) -> Work:
    """List the diagnoses and deliveries to start, optionally for some repository and channels."""
    # The workflow that diagnoses an attempt also decides about its re-run.
    keys = list(
        dict.fromkeys([*await due_diagnoses(app, repo_id), *await app.state.reruns.due(repo_id)])
    )
    # A delivery that finds its message waiting for a diagnosis schedules itself for the deadline.
    horizon = app.clock() + (DIAGNOSIS_WAIT_SECONDS if keys else 0)
    return Work(deliver=await app.state.messages.due_channels(horizon, among=among), diagnose=keys)

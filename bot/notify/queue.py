"""The durable queue, on DBOS: SQLite beside `serve`, or PostgreSQL shared with workers."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, SetWorkflowID

from bot.model.errors import LaptimeError, Unavailable
from bot.model.job import Job
from bot.notify.errands import Errands, Fetch, Outcome, Post
from bot.pending import Pending
from bot.settings import Settings
from bot.store.stores import prepare_queue_file

_POSTS, _FETCHES = "posts", "fetches"
_VERSION = "1"
"""DBOS leaves another version's work undone, so this never changes. Nor do a workflow's steps."""


class Queue:
    def __init__(self, errands: Errands, pending: Pending, *, works_here: bool) -> None:
        self._errands = errands
        self._works_here = works_here
        boot = uuid.uuid4().hex

        async def name_this_process() -> str:
            return boot

        @DBOS.workflow(name="errand")
        async def errand(request: str) -> str:
            with pending:
                # After a crash, this step gives the answer of the process that crashed.
                began_in = await DBOS.run_step_async({"name": "begin"}, name_this_process)
                return await DBOS.run_step_async(
                    {"name": "run"}, errands.run, request, began_in != boot
                )

        self._workflow = errand

    async def post(self, ticket: str, post: Post) -> None:
        """Post once for a ticket, however often it is handed in."""
        await self._send(_POSTS, ticket, post)

    async def resume(self, ticket: str) -> bool:
        """See a post through if it was handed in before a restart, and tell whether it was."""
        if await DBOS.get_workflow_status_async(ticket) is None:
            return False
        await self._outcome(DBOS.retrieve_workflow_async(ticket))
        return True

    async def fetch_jobs(self, repo: str, run_id: int, attempt: int | None) -> list[Job]:
        outcome = await self._send(_FETCHES, uuid.uuid4().hex, Fetch(repo, run_id, attempt))
        return list(outcome.jobs)

    async def prune(self) -> None:
        """Forget errands whose outcomes have long been read. state.db is what remembers."""
        before = (datetime.now(UTC) - timedelta(minutes=10)).isoformat()
        while done := await DBOS.list_workflows_async(
            completed_before=before, limit=500, load_input=False, load_output=False
        ):
            await DBOS.delete_workflows_async([each.workflow_id for each in done])

    async def _send(self, queue: str, ticket: str, errand: Post | Fetch) -> Outcome:
        async def enqueue() -> Any:
            request = self._errands.requests.dump_json(errand).decode()
            with SetWorkflowID(ticket):
                handle = await DBOS.enqueue_workflow_async(queue, self._workflow, request)
            if self._works_here:
                DBOS.wake_queue(queue)
            return handle

        return await self._outcome(enqueue())

    async def _outcome(self, handle: Awaitable[Any]) -> Outcome:
        hint = "" if self._works_here else "Are PostgreSQL and the workers running?"
        overdue = asyncio.get_running_loop().call_later(
            60, logging.getLogger(__name__).warning, "An errand has waited a minute. %s", hint
        )
        try:
            result = await (await handle).get_result(polling_interval_sec=0.05)
        except Exception as error:
            logging.getLogger(__name__).exception("The queue failed")
            raise Unavailable(f"The queue failed ({type(error).__name__}).") from None
        finally:
            overdue.cancel()
        outcome = self._errands.outcomes.validate_json(result)
        outcome.check()
        return outcome


@asynccontextmanager
async def open_queue(
    settings: Settings, errands: Errands, pending: Pending, *, worker_id: str | None = None
) -> AsyncIterator[Queue]:
    """With PostgreSQL, workers take the errands. With SQLite, this process does."""
    shared = settings.queue_url and settings.queue_url.get_secret_value()
    url = str(shared or f"sqlite:///{prepare_queue_file(settings.data_dir.absolute())}")
    works_here = bool(worker_id or not shared)
    try:
        try:
            DBOS(
                config={
                    "name": "laptime",
                    "system_database_url": url,
                    "application_version": _VERSION,
                    # A restart takes up the unfinished work of its own name, and no other's.
                    "executor_id": f"worker-{worker_id}" if worker_id else "serve",
                    # A failed launch is told of in one line, below.
                    "log_level": "CRITICAL",
                }
            )
            queue = Queue(errands, pending, works_here=works_here)
            DBOS.listen_queues([_POSTS, _FETCHES] if works_here else [])
            DBOS.launch()
            for name in _POSTS, _FETCHES:
                await DBOS.register_queue_async(
                    name, worker_concurrency=8, polling_interval_sec=0.25
                )
        except Exception as error:
            where = "LAPTIME_QUEUE_URL" if shared else f"the disk of {settings.data_dir}"
            raise LaptimeError(
                f"Cannot open the queue ({type(error).__name__}). Check {where}."
            ) from None
        logging.getLogger("dbos").setLevel(logging.ERROR)
        yield queue
    finally:
        DBOS.destroy(destroy_registry=True)
        # DBOS has put its own threads in place of the loop's, and has just shut them down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())

"""Starts DBOS, and queries and prunes its workflows."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from dbos import DBOS, WorkflowStatus

from bot.model.errors import LaptimeError
from bot.settings import Settings
from bot.store.directory import prepare_queue_file

T = TypeVar("T")
_APPLICATION_VERSION = "1"
"""DBOS ignores work from other versions, so neither this nor a workflow's steps may change."""


@asynccontextmanager
async def run_dbos(
    settings: Settings, node_id: str, queues: list[str], register: Callable[[], T]
) -> AsyncIterator[T]:
    url = settings.postgres_url or f"sqlite:///{prepare_queue_file(settings.data_dir.absolute())}"
    try:
        try:
            DBOS(
                config={
                    "name": "laptime",
                    "system_database_url": url,
                    "application_version": _APPLICATION_VERSION,
                    "executor_id": node_id,
                    # Small hosted databases allow 20 connections in all.
                    "sys_db_pool_size": 4,
                    "use_listen_notify": False,
                    "scheduler_polling_interval_sec": 2,
                    # A failed launch is reported as a one-line error, below.
                    "log_level": "CRITICAL",
                }
            )
            registered = register()
            DBOS.listen_queues(queues)
            DBOS.launch()
        except Exception as error:
            where = (
                "LAPTIME_DATABASE_URL" if settings.postgres_url else "the disk of LAPTIME_DATA_DIR"
            )
            raise LaptimeError(
                f"Cannot open the queue ({type(error).__name__}). Check {where}."
            ) from None
        logging.getLogger("dbos").setLevel(logging.ERROR)
        yield registered
    finally:
        DBOS.destroy(destroy_registry=True)
        # DBOS has put its own threads in place of the loop's, and has just shut them down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def list_workflows(**filters: Any) -> list[WorkflowStatus]:
    # DBOS retries an unreachable PostgreSQL for ever.
    async with asyncio.timeout(10):
        return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)


def iso_time_ago(seconds: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


async def prune() -> None:
    """Delete finished workflows. Their results are already in the state database."""
    while done := await list_workflows(completed_before=iso_time_ago(300), limit=500):
        await DBOS.delete_workflows_async([workflow.workflow_id for workflow in done])

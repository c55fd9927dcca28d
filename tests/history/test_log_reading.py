"""Test that the log reader gets a file's decoded text and all of a job's failed steps."""

import asyncio
from contextlib import nullcontext

import pytest

from bot.history.log_reading import FailedLog, read_log_files
from bot.model.job import Job, Step
from tests.logs.builders import START, job, step

TEST = "FAILED tests/test_café.py::test_sum - assert 3 == 4"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_log_file_is_decoded_by_its_byte_order_mark(tmp_path, encoding):
    path = tmp_path / "failed.log"
    path.write_bytes(job(step(TEST)).replace("\n", "\r\n").encode(encoding))

    results = asyncio.run(read_log_files(path, None))

    assert results["failed.log"].excerpt.lines == (TEST,)


def test_the_steps_that_the_api_lists_as_failed_are_read():
    outputs = [
        ("KeyError: 'tolerated'", "success"),
        ("OSError: No space left on device", "failure"),
        (TEST, "failure"),
    ]
    steps, sections = [], []
    for number, (output, conclusion) in enumerate(outputs):
        steps.append(Step(number, "Check", conclusion, 10, START + 20 * number))
        sections.append(step(output, at=20 * number, until=20 * number + 10))
    times = dict.fromkeys(("created_at", "started_at", "completed_at", "seen_at"), START)
    log = FailedLog(
        Job(1, "test", 1, "completed", "failure", ran=True, steps=tuple(steps), **times)
    )

    async def chunks():
        yield job(*sections).encode()

    asyncio.run(log.consume(nullcontext(chunks())))

    assert asyncio.run(log.result()).excerpt.lines == (outputs[1][0], TEST)

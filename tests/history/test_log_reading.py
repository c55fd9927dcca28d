"""Test that log files are decoded before they are parsed."""

import asyncio

import pytest

from bot.history.log_reading import read_log_files
from tests.logs.builders import job, step

TEST = "FAILED tests/test_café.py::test_sum - assert 3 == 4"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_log_file_is_decoded_by_its_byte_order_mark(tmp_path, encoding):
    path = tmp_path / "failed.log"
    path.write_bytes(job(step(TEST)).replace("\n", "\r\n").encode(encoding))

    results = asyncio.run(read_log_files(path, None))

    assert results["failed.log"].excerpt.lines == (TEST,)

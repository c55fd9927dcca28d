"""Test the log reader on the sample tool output in `tools.txt`."""

import re
from pathlib import Path

import pytest

from tests.logs.builders import failure_excerpt


def cases():
    text = Path(__file__).with_name("tools.txt").read_text(encoding="utf-8")
    found = re.split(r"\n\n=== (?!RUN)", text)[1:]
    assert found
    for case in found:
        head, output = case.split("\n---\n", 1)
        name, *fields = head.split("\n")
        yield pytest.param([field.split(": ", 1) for field in fields], output, id=name)


@pytest.mark.parametrize(("fields", "output"), list(cases()))
def test_a_tools_report_is_understood(fields, output):
    excerpt = failure_excerpt(output)

    assert dict(fields)["reason"] in excerpt.reason
    assert dict(fields).get("shows", "") in "\n".join(excerpt.lines)
    assert list(excerpt.tests) == [value for key, value in fields if key == "test"]
    assert not excerpt.infrastructure
    assert not excerpt.timed_out

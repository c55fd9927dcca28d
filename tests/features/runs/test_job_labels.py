"""Test the short labels that are shown for long job names."""

import pytest

from bot.features.runs.view_job_labels import JobLabels


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (["wheels / wheels"], "wheels"),
        (["docs / docs (3.9)"], "docs (3.9)"),
        (
            ["build (windows-2019, 3.9, 2.1.0, 118) / windows-2019-py3.9-torch2.1.0+cu118"],
            "build (windows-2019, 3.9, 2.1.0, 118)",
        ),
        (["test (linux) / unit linux", "test (linux) / e2e linux"], "test (linux) / unit linux"),
        (["E2E (\n  standard /\n  k3s\n   /\n  x86_64\n)"], "E2E (standard / k3s / x86_64)"),
        (["test (${{ matrix.os }}, ${{ matrix.python }})"], "test"),
    ],
)
def test_a_job_label_omits_repeated_parts(names, label):
    span = JobLabels(names)(names[0])

    assert (span.text, span.full_text) == (label, label)

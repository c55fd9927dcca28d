"""Real reports of every format give their known figures."""

import json

import pytest
from msgspec.structs import asdict

from bot.model.test_results import count_results
from bot.test_formats.reader import read_reports


def test_every_real_report_gives_its_expected_figures(shared):
    folder = shared / "test-reports"
    expected = json.loads((folder / "expected.json").read_text())

    assert len(expected) >= 36
    for name, figures in expected.items():
        with (folder / name).open("rb") as file:
            found = read_reports("report", file)
        slowest, wanted = max(found.cases, key=lambda case: case.seconds), figures.pop("slowest")
        assert found.notes == (), name
        assert asdict(count_results(case.result for case in found.cases)) == figures, name
        assert (wanted["name"] or "") in slowest.id, name
        if wanted["seconds"] is not None:
            assert slowest.seconds == pytest.approx(wanted["seconds"], abs=1e-5), name

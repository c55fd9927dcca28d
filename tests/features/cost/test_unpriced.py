"""Test that every price says how many minutes on unpriced runners it leaves out."""

import time

import pytest

from tests.fakes.github_world import job

YESTERDAY = int(time.time()) - 86400
UNPRICED, PRICED = ("depot-ubuntu-24.04",), ("windows-2022",)


@pytest.mark.parametrize("command", ["cost", "digest"])
@pytest.mark.parametrize(("labels", "minutes"), [(UNPRICED, 30), (PRICED, 0)])
def test_a_periods_price_says_what_it_leaves_out(repo, laptime, command, labels, minutes):
    repo.run(job("lint", 120), job("test", 1800, labels=labels), at=YESTERDAY)

    text, data = (ask(f"{command} acme/widgets days:7") for ask in (laptime.text, laptime.data))

    assert ("leaves out 30 minutes on unpriced runners" in text) == bool(minutes)
    assert data["unpriced_minutes"] == data["workflows"][0]["unpriced_minutes"] == minutes


@pytest.mark.parametrize("command", ["cost", "digest"])
@pytest.mark.parametrize(("labels", "unknown"), [(UNPRICED, True), (("self-hosted",), False)])
def test_only_unpriced_runners_make_the_cost_unknown(repo, laptime, command, labels, unknown):
    repo.run(job("test", 1800, labels=labels), at=YESTERDAY)

    text = laptime.text(f"{command} acme/widgets days:7")

    assert ("Cost unknown: 30 minutes on unpriced runners" in text) == unknown


def test_the_rows_of_cost_add_up_to_its_headline(repo, laptime):
    repo.run(job("a", 120), job("b", 420, labels=("self-hosted",)), at=YESTERDAY)
    for run_id in 1234567, 1234568:
        repo.run(job("c", 900, labels=(f"runs-on={run_id}/cpu=2",)), workflow="Docs", at=YESTERDAY)

    text, data = laptime.text("cost acme/widgets"), laptime.data("cost acme/widgets")

    assert "39 minutes in all, of which 7 self-hosted and free" in text
    assert "CI · 2 billable minutes · 7 self-hosted minutes" in text
    assert "Docs · 30 unpriced minutes" in text
    assert [runner["minutes"] for runner in data["runners"]] == [2, 30, 7]
    for key in "billable_minutes", "unpriced_minutes", "self_hosted_minutes":
        assert sum(workflow[key] for workflow in data["workflows"]) == data[key] > 0


@pytest.mark.parametrize("command", ["trend acme/widgets", "compare acme/widgets since:#13"])
@pytest.mark.parametrize(("labels", "minutes"), [(UNPRICED, 20), (("ubuntu-slim",), 0)])
def test_a_move_to_an_unpriced_runner_is_not_shown_as_a_plain_saving(
    repo, laptime, command, labels, minutes
):
    before, after = job("test", 1200), job("test", 1200, labels=labels)
    repo.series([job("lint", 60), test] for test in [before] * 12 + [after] * 12)

    text = laptime.text(command)

    assert "List price" in text
    assert ("on unpriced runners: 0 → 20 a run" in text) == bool(minutes)
    assert laptime.data(command)["unpriced_minutes"] == 12 * minutes

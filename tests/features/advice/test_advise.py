"""Test the `advise` command against the fake GitHub."""

import re

import pytest

from tests.fakes.github import failure
from tests.fakes.github_world import job

TOP = ".github/workflows/ci.yml"
SLOW = """\
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-node@v4
      - run: npm ci
      - run: npx jest
"""


@pytest.fixture
def slow_runs(github, repo):
    """Add five runs that install for 5m and test for 20m, and one that hung for 3h."""
    github.files.put(repo, {TOP: SLOW})
    steps = {"Run npm ci": 300, "Run npx jest": 1200}
    runs = [[job("test", 10_800, "cancelled")], *[[job("test", 1500, steps=steps)]] * 5]
    return repo.series(runs, every=20_000, event="pull_request", branch="fix")


def by_kind(data):
    return {recommendation["kind"]: recommendation for recommendation in data["advice"]}


def test_each_recommendation_has_its_location_and_its_saving(slow_runs, laptime):
    found = by_kind(laptime.data("advise acme/widgets"))

    keys = "workflow", "job", "file", "line", "saved_seconds", "elapsed_saved_seconds"
    assert found.keys() == {"cache", "split", "timeout"}
    assert [found["cache"][key] for key in keys] == ["CI", "test", TOP, 7, 5 * 300, 5 * 300 / 6]
    assert [found["timeout"][key] for key in keys] == ["CI", "test", TOP, 3, 7800, 7800 / 6]
    assert found["timeout"]["saved_usd"] == pytest.approx(130 * 0.006)
    assert (
        "up to 4m 10s a run on average (5 of 6 runs gain), 25 job minutes, $0.15"
        in laptime.text("advise acme/widgets")
    )


def test_a_weekly_digest_ends_with_the_best_advice(slow_runs, laptime):
    digest, text = (
        laptime.data("digest acme/widgets days:7"),
        laptime.text("digest acme/widgets days:7"),
    )

    assert digest["advice"][0] == laptime.data("advise acme/widgets days:7")["advice"][0]
    assert "Give test a limit" in text.partition("Worth changing")[2]


def test_only_the_days_asked_for_count(slow_runs, laptime):
    found = by_kind(laptime.data("advise acme/widgets days:1"))

    assert ("timeout" in found, found["cache"]["saved_seconds"]) == (False, 4 * 300)


def test_a_button_shows_the_yaml_until_the_advice_is_taken(github, repo, slow_runs, chat, laptime):
    reply = chat.command("advise acme/widgets")
    button = "YAML for " + re.search(r"(\d)\\?\.\W+Give test a limit", reply.text)[1]

    assert "+    timeout-minutes: 50" in chat.click(reply, button).text

    github.files.put(
        repo, {TOP: SLOW.replace("    steps", "    timeout-minutes: 50\n    steps")}, "main"
    )
    assert "no longer applies" in chat.click(reply, button).text
    assert "timeout" not in by_kind(laptime.data("advise acme/widgets"))


def test_a_goal_takes_the_fewest_changes_or_reports_the_nearest_time(slow_runs, laptime):
    cases = [
        ("60m", set(), "already takes 1h or less"),
        ("20m", {"split"}, "1 change would bring CI within 20m"),
        ("12m", {"split", "timeout"}, "2 changes would bring CI within 12m"),
        ("8m", {"split", "timeout", "cache"}, "3 changes could bring CI within 8m"),
        ("1m", {"split", "timeout", "cache"}, "would not reach 1m: the nearest is 6m 15s"),
    ]

    for goal, kinds, words in cases:
        report = laptime.ask(f"advise acme/widgets goal:{goal}")

        assert (by_kind(report.data).keys(), words in report.title) == (kinds, True)
        assert report.data["goal"]["reached"] == (goal != "1m")


def test_across_repositories_one_unreadable_file_does_not_affect_the_others(
    github, slow_runs, laptime
):
    github.repo("acme/other").run()

    report = laptime.ask("advise acme/*")

    assert (len(report.data["advice"]), report.data["unread"]) == (3, ["acme/other CI"])


def test_with_no_advice_the_reply_says_where_the_time_goes(github, repo, laptime):
    github.files.put(repo, {TOP: "on: push\njobs:\n  build:\n    steps:\n      - run: make"})
    repo.series([[job("build", 200, steps={"Run make": 200})]] * 5)
    repo.run(workflow="Dependabot", event="dynamic", path="dynamic/dependabot/updates")

    data, text = laptime.data("advise acme/widgets"), laptime.text("advise acme/widgets")

    where = {"repo": "acme/widgets", "workflow": "CI", "job": "build"}
    assert (data["advice"], data["bottlenecks"]) == ([], [{**where, "last_share": 1}])
    assert data["costliest_steps"] == [{**where, "step": "Run make", "seconds": 1000}]
    assert "build ends last in 100% of runs" in text
    assert "Run make in build: 17 job minutes" in text


def test_without_the_permission_it_does_not_claim_that_all_is_well(github, slow_runs, laptime):
    github.files.forbidden = True

    text = laptime.text("advise acme/widgets")

    assert (text.startswith("No advice without"), "Contents: read" in text) == (True, True)
    assert "test ends last in 100% of runs" in text


def test_in_an_outage_the_cached_file_answers(github, slow_runs, laptime):
    before = laptime.data("advise acme/widgets")
    github.interfere = lambda request: failure(503) if "contents" in request.path else None

    report = laptime.ask("advise acme/widgets")

    assert (report.data, "From the cache" in "".join(report.notes)) == (before, True)

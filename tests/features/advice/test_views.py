"""Test what the `advise` and `whatif` reports say about goals, trade-offs and unpriced runners."""

import pytest

from bot.features.advice.goal import parse_goal
from bot.features.advice.ranking import Advice
from bot.features.advice.simulation import JobOverride, find_job_ids, replay
from bot.features.advice.view_advice import advice_report
from bot.features.advice.view_whatif import ReplayedRun, whatif_report
from bot.features.graph.run_graph import build_graph
from bot.model.errors import UsageError
from tests.features.advice.test_ranking import WASTEFUL, wasteful_runs
from tests.workflows import make_job, make_run

UNPRICED = ("depot-ubuntu-24.04",)


def text_of(report):
    rows = (row for section in report.sections for row in section.rows)
    lines = ("".join(span.text for span in row.spans) for row in rows)
    return "\n".join([report.title, *lines, *report.notes])


@pytest.fixture
def report_for(advice_for):
    def build(text, runs, goal=""):
        advice = Advice(advice_for(text, runs), {}, public=False)
        return advice_report(advice, "", parse_goal(goal) if goal else None, None, with_yaml=False)

    return build


def test_the_plain_list_reaches_the_same_time_as_the_most_ambitious_goal(report_for):
    runs = wasteful_runs()

    plain, goal = report_for(WASTEFUL, runs), report_for(WASTEFUL, runs, "1s")

    assert plain.data["new_elapsed_seconds"] == goal.data["goal"]["new_elapsed_seconds"] == 450
    assert all(item in plain.data["advice"] for item in goal.data["advice"])
    assert "Saves nothing alone, but 23m a run with the other changes" in text_of(plain)


@pytest.mark.parametrize(
    ("goal", "kinds", "title"),
    [
        ("33%", ["duplicate_trigger"], "1 change would cut the bill by 50%"),
        ("55%", ["duplicate_trigger", "cache"], "2 changes could cut the bill by 55%"),
        (
            "90%",
            ["duplicate_trigger", "cache"],
            "The changes would not cut the bill by 90%: the nearest is 55%",
        ),
    ],
)
def test_a_share_of_the_bill_takes_the_fewest_changes(report_for, goal, kinds, title):
    report = report_for(WASTEFUL, wasteful_runs(("push", "pull_request"), branch="fix"), goal)

    assert ([item["kind"] for item in report.data["advice"]], report.title) == (kinds, title)
    assert report.data["goal"]["reached"] == (goal != "90%")


@pytest.mark.parametrize("text", ["0%", "101%", "%", "a third%", "-5%"])
def test_a_share_that_makes_no_sense_is_refused(text):
    with pytest.raises(UsageError, match="share of the bill"):
        parse_goal(text)


def test_a_change_that_runs_less_says_what_is_given_up(report_for):
    report = report_for(WASTEFUL, wasteful_runs(("push", "pull_request"), branch="fix"))

    tradeoffs = {item["kind"]: item["tradeoff"] for item in report.data["advice"]}

    assert tradeoffs["cache"] is None
    assert f"Trade-off: {tradeoffs['duplicate_trigger'].rstrip('.')}" in text_of(report)


def test_advice_gives_the_minutes_that_its_prices_leave_out(report_for):
    text = "on: push\njobs:\n  lint: {}\n  unit: {steps: [{run: npm ci}, {run: npm test}]}"
    steps = {"Run npm ci": 240, "Run npm test": 360}
    runs = [
        make_run(make_job("lint"), make_job("unit", steps=steps, labels=UNPRICED)) for _ in range(5)
    ]

    report = report_for(text, runs)

    (item,) = report.data["advice"]
    assert (report.data["unpriced_minutes"], item["unpriced_minutes"]) == (50, 20)
    assert "leave out 50 minutes on unpriced runners, of which the changes save 20" in text_of(
        report
    )


@pytest.mark.parametrize(("labels", "minutes"), [(UNPRICED, [10, 5]), (("self-hosted",), [0, 0])])
def test_a_change_to_an_unpriced_job_never_reads_no_change(labels, minutes):
    graph = build_graph(make_run(make_job("lint", 0, 900), make_job("unit", 0, 600, labels=labels)))
    change = JobOverride(find_job_ids(graph, "unit"), faster_percent=50)

    report = whatif_report(
        [ReplayedRun(graph, change, replay(graph, [change], {}))], "", public=False
    )

    assert [report.data["unpriced_minutes"], report.data["new_unpriced_minutes"]] == minutes
    assert "no change" not in text_of(report)
    assert "runner has no price" in text_of(report)
    assert ("unpriced runners 10 → 5" in text_of(report)) == (labels == UNPRICED)


@pytest.mark.parametrize(
    ("last_job", "expected"),
    [
        ("{needs: [a, b], steps: [{run: exit 0}]}", {"a": 0.75, "b": 0.25}),
        ("{needs: [a, b], if: always(), steps: [{uses: x/y@v1}]}", {"a": 0.75, "b": 0.25}),
        ("{needs: [a, b], steps: [{run: ./deploy}]}", {"last": 1}),
    ],
)
def test_bottlenecks_leave_out_a_gate_but_not_a_short_job_that_works(
    report_for, last_job, expected
):
    runs = [
        make_run(
            make_job("a", 0, 300), make_job("b", 0, b, result), make_job("last", max(300, b), 5)
        )
        for b, result in [(100, "success"), (200, "cancelled"), (250, "success"), (400, "failure")]
    ]

    report = report_for(f"on: push\njobs:\n  a: {{}}\n  b: {{}}\n  last: {last_job}", runs)

    shares = [(entry["job"], entry["last_share"]) for entry in report.data["bottlenecks"]]
    assert shares == list(expected.items())

"""Test how recommendations are ranked, totalled and chosen for a goal."""

import pytest

from bot.features.advice.goal import build_plan, plan_for_goal
from bot.features.advice.ranking import advise
from bot.features.advice.recommendation import combined_savings
from bot.features.advice.workflow_history import WorkflowRuns
from bot.model.workflow_parser import parse_workflow_file
from tests.workflows import edited, files_of, make_job, make_run, parse, real_case, recorded

EFFICIENT = """
    on: {push: {branches: [main]}, pull_request: }
    concurrency: {group: '${{ github.ref }}', cancel-in-progress: true}
    jobs:
      lint: {timeout-minutes: 5}
      test:
        timeout-minutes: 20
        strategy: {matrix: {shard: [1, 2]}}
        steps: [{uses: actions/setup-node@v4, with: {cache: npm}}, {run: npm ci}, {run: npm test}]
    """
WASTEFUL = """
    on: [push, pull_request]
    jobs:
      lint: {steps: [{run: make lint}]}
      unit: {needs: lint, steps: [{run: npm ci}, {run: npm test}]}
      e2e: {needs: lint, steps: [{run: npm ci}, {run: npm test}]}
    """


def wasteful_runs(events=("push",), **facts):
    steps = {"Run npm ci": 240, "Run npm test": 1800}
    return [
        make_run(
            make_job("lint", 0, 360),
            *(make_job(name, 360, steps=steps) for name in ("unit", "e2e")),
            at=day * 86400,
            sha=str(day),
            event=event,
            **facts,
        )
        for day in range(5)
        for event in events
    ]


def test_an_efficient_workflow_gets_no_advice(advice_for):
    def shard(n, day):
        return make_job(f"test ({n})", steps={"Run npm ci": 40, "Run npm test": 600 + 30 * n + day})

    runs = [
        make_run(make_job("lint"), shard(1, day), shard(2, day), at=day * 86400) for day in range(9)
    ]

    assert advice_for(EFFICIENT, runs).recommendations == ()
    assert advice_for(EFFICIENT, []).total_saved == (0, 0, 0, 0)


def test_a_total_counts_an_install_in_a_duplicate_run_once(advice_for):
    found = advice_for(WASTEFUL, wasteful_runs(("push", "pull_request"), branch="fix"))

    saved = {
        recommendation.kind: recommendation.saved_seconds
        for recommendation in found.recommendations
    }

    assert list(saved) == ["duplicate_trigger", "cache", "needless_wait", "split"]
    assert (saved["duplicate_trigger"], saved["cache"]) == (5 * 4440, 10 * 480)
    assert combined_savings(found.recommendations[:3]) == (
        5 * 4440 + 5 * 480,
        5 * 74 + 5 * 8,
        pytest.approx(410 * 0.006),
        0,
    )


def test_workflows_are_ranked_together_and_savings_under_one_percent_are_omitted():
    def hanging(name, seconds):
        times = [(60, "success")] * 3 + [(seconds, "cancelled")]
        runs = [make_run(make_job("a", 0, *timing), workflow=name) for timing in times]
        return WorkflowRuns(runs, files_of("jobs:\n  a:\n    runs-on: x"), "main")

    found = advise([hanging("tiny", 700), hanging("some", 2000), hanging("most", 20000)], {})

    assert [recommendation.workflow for recommendation in found.recommendations] == ["most", "some"]


@pytest.mark.parametrize(
    ("goal", "chosen", "elapsed"),
    [
        (2400, [], 2400),
        (2200, ["needless_wait"], 2040),
        (1200, ["split", "split"], 360 + 240 + 450),
        (700, ["needless_wait", "split", "split"], 240 + 450),
        (60, ["needless_wait", "cache", "split", "split"], 450),
    ],
)
def test_a_goal_takes_the_fewest_changes_or_reaches_the_nearest_time(
    advice_for, goal, chosen, elapsed
):
    (advice,) = advice_for(WASTEFUL, wasteful_runs()).workflows

    plan = plan_for_goal(advice, goal)

    assert [recommendation.kind for recommendation in plan.recommendations] == chosen
    assert (plan.elapsed_seconds, plan.new_elapsed_seconds) == (2400, elapsed)
    assert plan == build_plan(advice, plan.recommendations)


def test_an_edit_that_would_orphan_an_alias_is_not_offered(advice_for):
    text = WASTEFUL.replace("unit: {needs: lint", "unit: {needs: &first lint")
    text = text.replace("e2e: {needs: lint", "e2e: {needs: *first")

    found = advice_for(text, wasteful_runs()).recommendations

    assert {item.kind for item in found if item.finding_only} >= {"split"}
    for item in found:
        assert parse(edited(parse(text), item.edits)).jobs.keys() == parse(text).jobs.keys()


def test_advice_on_real_workflows_leaves_files_that_can_be_read(shared):
    cases = [
        real_case(shared / "workflows" / name) for name in ("ttmetal-106", "ttmlir", "tttorch")
    ]
    nightly = [recorded(folder) for folder in (shared / "recorded" / "series-charts").iterdir()]
    workflows = [WorkflowRuns([run], files, "main") for files, run, _ in cases]
    stale = real_case(shared / "workflows" / "charts-older-yaml")[0]

    for workflow in (*workflows, WorkflowRuns(nightly, stale, "main")):
        for advice in advise([workflow], {}).workflows[0].candidates:
            for file in (workflow.files.top, *workflow.files.called.values()):
                assert parse_workflow_file(edited(file, advice.edits), file.ref).jobs

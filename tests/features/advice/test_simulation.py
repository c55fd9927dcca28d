"""Test the replay of a run with job overrides."""

# ruff: noqa: T201
import statistics
from itertools import permutations

import pytest

from bot.features.advice.simulation import JobOverride, find_job_ids, replay
from bot.features.graph.run_graph import build_graph
from bot.features.runs.steps import StepTotal, setup_seconds, step_totals
from bot.model.errors import NotFound, UsageError
from tests.workflows import files_of, make_job, make_run, real_case, recorded

STEPS = {"Set up job": 10, "Install test tools": 100, "Run tests": 1200, "Post Cache": 10}


@pytest.fixture
def graph():
    files = files_of("""
        jobs: {build: {}, docs: {}, test: {needs: build}, e2e: {name: test e2e, needs: build},
               ship: {needs: [test, e2e]}}
        """)
    run = make_run(
        make_job("build", 5, 300),
        make_job("docs", 5, 200),
        make_job("test", 315, steps=STEPS, wait=8),
        make_job("test e2e", 310, 600),
        make_job("ship", 1640, 60),
    )
    return build_graph(run, files)


def replay_with(graph, name, **change):
    return replay(graph, [JobOverride(find_job_ids(graph, name), **change)], {}).after


def test_with_no_change_every_recorded_run_replays_to_its_real_duration(shared):
    folders = [p.parent for p in (shared / "recorded").rglob("run.json")]
    graphs = [
        build_graph(recorded(folder)) for folder in folders if (folder / "jobs.json").exists()
    ]
    for case in ("ttmetal-106", "ttmlir", "tttorch", "skip-duplicate", "charts-older-yaml"):
        files, run, _ = real_case(shared / "workflows" / case)
        graphs.append(build_graph(run, files))

    timed = [job_graph for job_graph in graphs if job_graph.run.elapsed_seconds is not None]
    assert len(timed) == 33
    for timed_graph in timed:
        found = replay(timed_graph, [], {}).after
        assert found.elapsed_seconds == timed_graph.run.elapsed_seconds
        assert found.executed_seconds == timed_graph.run.executed_seconds


@pytest.mark.parametrize(
    ("name", "change", "elapsed", "executed", "minutes", "chain"),
    [
        ("test", {}, 1700, 2480, 42, "build,test,ship"),
        ("test", {"seconds": 60}, 975, 1220, 21, "build,test e2e,ship"),
        ("test", {"faster_percent": 25}, 1370, 2150, 37, "build,test,ship"),
        ("test", {"parts": 2}, 1100, 2600, 44, "build,test [1/2],ship"),
        ("test", {"parts": 2, "setup_seconds_saved": 100}, 1000, 2400, 42, "build,test [1/2],ship"),
        ("build", {"drop": True}, 1395, 2180, 37, "test,ship"),
        ("test", {"drop": True}, 975, 1160, 20, "build,test e2e,ship"),
        ("test", {"needs": frozenset()}, 1395, 2480, 42, "test,ship"),
        ("docs", {"seconds": 1}, 1700, 2281, 39, "build,test,ship"),
    ],
)
def test_an_override_moves_the_dependent_jobs(
    graph, name, change, elapsed, executed, minutes, chain
):
    found = replay_with(graph, name, **change)

    assert (found.elapsed_seconds, found.executed_seconds) == (elapsed, executed)
    assert (found.billable_minutes, found.usd) == (minutes, pytest.approx(minutes * 0.006))
    assert ",".join(link.job.name for link in found.critical_path) == chain


def test_several_changes_are_replayed_together(graph):
    changes = [
        JobOverride(find_job_ids(graph, "tes"), faster_percent=50),
        JobOverride(find_job_ids(graph, "test"), needs=find_job_ids(graph, "docs")),
    ]

    assert replay(graph, changes, {}).after.elapsed_seconds == 205 + 10 + 660 + 5 + 60


@pytest.mark.parametrize("need", ["ship", "build"])
def test_needs_in_a_loop_are_refused(graph, need):
    with pytest.raises(UsageError, match="“build” would wait for itself"):
        replay_with(graph, "build", needs=find_job_ids(graph, need))


@pytest.mark.parametrize("change", [{"parts": 0}, {"parts": 10**6}, {"faster_percent": 101}])
def test_an_impossible_change_is_refused(change):
    with pytest.raises(UsageError):
        JobOverride(frozenset(), **change)


def test_an_exact_job_name_takes_priority_over_a_partial_match(graph):
    assert [len(find_job_ids(graph, name)) for name in ("TEST", "tes", "e2e")] == [1, 2, 1]
    with pytest.raises(NotFound, match="Did you mean build"):
        find_job_ids(graph, "biuld")


@pytest.mark.parametrize(
    ("label", "wait", "limits"),
    [("ubuntu-latest", 0, []), ("ubuntu-latest", 300, [(4, 1, True)]), ("own", 0, [(4, 1, False)])],
)
def test_concurrency_above_a_pools_observed_peak_is_reported(label, wait, limits):
    graph = build_graph(make_run(make_job("test", 300, 900, wait=wait, labels=(label,))))

    found = replay(graph, [JobOverride(find_job_ids(graph, "test"), parts=4)], {}).runner_limits

    assert [(limit.peak_needed, limit.peak_seen, limit.reached) for limit in found] == limits


def test_one_matrix_needing_another_costs_an_edge_for_each_job():
    matrix = "strategy: {matrix: '${{ x }}'}"
    files = files_of(f"jobs: {{a: {{{matrix}}}, b: {{needs: a, {matrix}}}}}")
    jobs = [
        make_job(f"{job} ({n})", start) for job, start in (("a", 0), ("b", 60)) for n in range(250)
    ]

    for graph in (build_graph(make_run(*jobs), files), build_graph(make_run(*jobs))):
        assert sum(map(len, graph.dag.predecessors)) < 3 * len(jobs)
        assert replay_with(graph, "a (", seconds=10).elapsed_seconds == 70


@pytest.mark.parametrize(
    ("steps", "seconds"),
    [
        ({"Run npm ci": 50, "Build": 200, "Unit tests": 100, "Test the install": 90}, 250),
        ({"Run pip install pytest": 50, "Run pytest": 20}, 50),
        ({"Checkout": 5, "Build": 200, "Sign": 20}, 5),
        ({"Set up job": 5, "Install": 200}, 5),
        ({}, 0),
    ],
)
def test_setup_steps_are_distinguished_from_work(steps, seconds):
    assert setup_seconds(make_job("job", steps=steps)) == seconds


def test_steps_are_added_up_across_jobs():
    jobs = [
        make_job("a", steps={"Install": 270, "Test": 400, "Skip": 0}),
        make_job("b", steps={"Install": 250}),
    ]

    assert step_totals(jobs) == [StepTotal("Install", 2, 520, 270), StepTotal("Test", 1, 400, 400)]


@pytest.mark.parametrize(("series", "most"), [("series-charts", 0.01), ("series-s390x", 0.4)])
def test_replay_error_on_a_recorded_series_is_bounded(shared, series, most):
    """Replay each full run with every other run's job durations, and compare the elapsed times."""
    files = real_case(shared / "workflows" / "charts-older-yaml")[0] if "charts" in series else None
    runs = [recorded(folder) for folder in sorted((shared / "recorded" / series).iterdir())]
    graphs = [build_graph(run, files) for run in runs if not run.is_partial_rerun]
    errors, shares, unchanged = [], [], []

    for graph, other in permutations(graphs, 2):
        times, real = {s.job.name: s.seconds for s in other.spans}, other.run.elapsed_seconds
        changes = [JobOverride({s.job.id}, times.get(s.job.name, 0)) for s in graph.spans]
        errors.append(abs(replay(graph, changes, {}).after.elapsed_seconds - real))
        shares.append(errors[-1] / real)
        unchanged.append(abs(graph.run.elapsed_seconds - real) / real)

    median, p90 = statistics.median, statistics.quantiles(shares, n=10)[-1]
    print(f"{series}, {len(errors)} pairs")
    print(f"  median error {median(errors):.0f}s, or {median(shares):.1%}")
    print(f"  90th percentile {p90:.1%}, worst {max(shares):.1%}")
    print(f"  median error with the times left unchanged {median(unchanged):.1%}")
    assert median(shares) < most

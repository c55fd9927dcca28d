"""Test the job graph and critical path that are built from a run and its workflow file."""

import pytest
from msgspec.structs import replace

from bot.features.graph.critical_path import infer_critical_path, job_spans
from bot.features.graph.run_graph import build_graph
from tests.workflows import call, files_of, make_job, make_run, real_case, recorded

CASES = (
    "skip-duplicate ttmetal-106 ttmlir tttorch usage-cuda usage-examples usage-test usage-wheels"
)


def needs(graph):
    names = {job.id: job.name for job in graph.run.jobs}
    found = {s.job.name: sorted(names[n] for n in graph.needs(s.job.id)) for s in graph.spans}
    return {name: needed for name, needed in found.items() if needed}


@pytest.mark.parametrize("case", [*CASES.split(), "charts-older-yaml"])
def test_every_labelled_job_of_a_real_workflow_is_matched(shared, case):
    files, run, labels = real_case(shared / "workflows" / case)

    graph = build_graph(run, files)

    assert (graph.source, graph.contradicted) == ("file", set())
    assert {job.name: graph.key(job.id) for job in run.jobs} == labels


def test_a_real_need_passes_through_a_skipped_call(shared):
    files, run, _ = real_case(shared / "workflows" / "ttmetal-106")

    found = needs(build_graph(run, files))

    built = [f"build-artifact / build-artifact ({arch})" for arch in ("grayskull", "wormhole_b0")]
    assert found[built[0]] == ["build-docker-image-2004 / build-docker-image"]
    assert found["build-wheels (ubuntu-20.04, grayskull) / build-wheel"] == built


def test_a_stale_file_gives_no_wrong_edge_in_ten_real_runs(shared):
    files, _, labels = real_case(shared / "workflows" / "charts-older-yaml")
    right = {("e2e-tests", "check-changes"), ("test-summary", "e2e-tests")}

    for folder in sorted((shared / "recorded" / "series-charts").iterdir()):
        graph = build_graph(recorded(folder), files)
        assert {(labels[job], labels[n]) for job, ns in needs(graph).items() for n in ns} == right


def test_without_a_file_the_critical_path_is_the_inferred_one(shared):
    for path in sorted((shared / "recorded").glob("tt*/run.json")):
        graph = build_graph(run := recorded(path.parent))
        assert (graph.source, graph.critical_path) == (
            "inferred",
            infer_critical_path(job_spans(run)),
        )


def test_the_critical_path_and_slack_follow_the_needs_and_not_the_times():
    files = files_of("jobs: {a: {}, docs: {}, b: {needs: a}, c: {needs: a}, d: {needs: [b, c]}}")
    jobs = [
        make_job("a", 0, 60),
        make_job("docs", 0, 61),
        make_job("b", 62, 300),
        make_job("c", 62, 100),
    ]
    graph = build_graph(make_run(*jobs, last := make_job("d", 365, 35)), files)

    assert [link.job.name for link in graph.critical_path.spans] == ["a", "b", "d"]
    assert [graph.slack[job.id] for job in (*jobs, last)] == [0, 339, 0, 200, 0]
    assert (graph.critical_path.longest.job.name, graph.critical_path.max_saving_seconds) == (
        "b",
        200,
    )


def test_the_needs_within_a_matrix_job_stay_in_it_three_calls_deep():
    files = files_of(
        f"""
        jobs:
          plan: {{}}
          ci:
            needs: plan
            strategy: {{matrix: '${{{{ fromJSON(needs.plan.outputs.all) }}}}'}}
            uses: {call("one")}
          done: {{needs: ci}}
        """,
        one=f"jobs: {{mid: {{name: 'For ${{{{ inputs.os }}}}', uses: {call('two')}}}}}",
        two=f"jobs: {{low: {{uses: {call('three')}}}}}",
        three="jobs: {build: {}, test: {needs: build}}",
    )
    a, b = "ci (a / 1) / For a / 1 / low / ", "ci (b) / For b / low / "
    jobs = [
        make_job("plan"),
        make_job(a + "build", 60),
        make_job(b + "build", 60, 30),
        make_job(a + "test", 120),
    ]
    graph = build_graph(make_run(*jobs, make_job(b + "test", 125), make_job("done", 190)), files)

    found = needs(graph)

    assert graph.key(jobs[3].id) == "ci/mid/low/test"
    assert [found[a + "test"], found[b + "test"]] == [[a + "build"], [b + "build"]]
    assert (found[b + "build"], len(found["done"])) == (["plan"], 4)


@pytest.mark.parametrize("called", [{}, {"one": f"jobs: {{again: {{uses: {call('ci')}}}}}"}])
def test_a_call_that_is_missing_or_loops_keeps_its_outer_needs(called):
    text = f"jobs: {{a: {{}}, b: {{needs: a, uses: {call('one')}}}, c: {{needs: b}}}}"
    run = make_run(make_job("a"), make_job("b / x", 60), make_job("b / y", 120), make_job("c", 180))

    graph = build_graph(run, files_of(text, **called))

    assert needs(graph) == {"b / x": ["a"], "b / y": ["a"], "c": ["b / x", "b / y"]}
    assert [job.name for job in graph.unmatched] == ["b / x", "b / y"]
    assert len(graph.critical_path.spans) == 4


def test_an_edge_that_the_times_contradict_is_dropped():
    files = files_of("jobs: {a: {}, b: {}, c: {needs: [a, b]}}")

    graph = build_graph(
        make_run(make_job("a"), make_job("b", 0, 300), make_job("c", 400, wait=340)), files
    )

    assert (needs(graph), graph.contradicted) == ({"c": ["a"]}, {"c"})


def test_a_file_that_does_not_fit_falls_back_to_inference():
    graph = build_graph(
        make_run(make_job("x"), make_job("y", 60), make_job("a", 120)), files_of("jobs: {a: {}}")
    )

    assert (graph.source, needs(graph)) == ("inferred", {"y": ["x"], "a": ["y"]})
    assert graph.key(graph.run.jobs[2].id) is None


def test_a_partial_rerun_has_edges_only_between_what_ran_again():
    first = [
        make_job("a", -900),
        make_job("b", -840, 60, "failure"),
        make_job("c", -780, 0, "skipped"),
    ]
    again = [
        make_job("a", -900, attempt=2),
        make_job("b", 5, attempt=2),
        make_job("c", 70, attempt=2),
    ]
    files = files_of("jobs: {a: {}, b: {needs: a}, c: {needs: [a, b]}}")

    graph = build_graph(make_run(*first, *again, attempt=2), files)

    assert needs(graph) == {"c": ["b"]}
    assert [graph.key(job.id) for job in first + again] == [*"abcabc"]


def test_a_run_in_progress_lists_what_is_still_to_be_created():
    files = files_of(
        f"""
        jobs:
          off: {{uses: {call("one")}}}
          ci: {{strategy: {{matrix: {{os: [a, b]}}}}, uses: {call("one")}}}
          ship: {{needs: ci}}
        """,
        one="jobs: {build: {}, test: {needs: build}}",
    )
    begun = (
        make_job("ci (a) / build"),
        make_job("ci (a) / test", 60, 9, None),
        make_job("ci (b) / build", 0, 69, None),
    )
    run = make_run(make_job("off", conclusion="skipped"), *begun)

    assert tuple((job.key, job.needs) for job in build_graph(run, files).pending) == (
        ("ci/test", ("ci/build",)),
        ("ship", ("ci/build", "ci/test")),
    )
    assert not build_graph(replace(run, status="completed"), files).pending

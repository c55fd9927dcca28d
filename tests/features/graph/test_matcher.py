"""Test the matching of a run's jobs to their definitions in the workflow file."""

import random

import pytest

from bot.features.advice.simulation import replay
from bot.features.graph.matrix import find_matrices
from bot.features.graph.run_graph import build_graph
from bot.model.errors import LaptimeError
from tests.workflows import call, files_of, load, make_job, make_run, parse, real_case


def matched_keys(files, *jobs):
    jobs = [make_job(job) if isinstance(job, str) else job for job in jobs]
    graph = build_graph(make_run(*jobs), files)
    return [graph.key(job.id) for job in jobs]


def test_matrix_values_distinguish_names_with_the_same_pattern():
    files = files_of("""
        jobs:
          unix: {name: '${{ matrix.os }}', strategy: {matrix: {os: [linux, macos]}}}
          other: {name: '${{ matrix.os }}', strategy: {matrix: {os: [windows]}}}
          old: {name: Test, strategy: {matrix: {v: [1, 2]}}}
          new: {name: Test, strategy: {matrix: {v: [3]}}}
          lint: {name: 'Lint ${{ matrix.x }} now ${{ matrix.y }}', strategy: {matrix: '${{ x }}'}}
        """)

    found = matched_keys(files, "windows", "macos", "Test (3)", "Test (1)", "Lint now", "Brand new")

    assert found == ["other", "unix", "new", "old", "lint", None]


def test_fallbacks_formats_and_brackets_in_a_name_are_followed():
    files = files_of("""
        jobs:
          tests: {name: '${{ matrix.name || matrix.py }}', strategy: {matrix: {py: [a], name: [b]}}}
          wheels: {name: '${{ matrix.label || matrix.os }}', strategy: {matrix: {os: [mac]}}}
          build: {name: "${{ format('Build {0}', matrix.os) }}", strategy: {matrix: {os: [mac]}}}
          docs: {name: "${{ github.ref == 'main' && 'Docs' || 'Docs preview' }}"}
          unit: {name: "t ${{ matrix['node-version'] }}", strategy: {matrix: {node-version: [18]}}}
          e2e: {name: "t ${{ matrix['browser'] }}", strategy: {matrix: {browser: [firefox]}}}
        """)

    found = matched_keys(files, "mac", "a", "Docs preview", "Build mac", "t firefox", "t 18")

    assert found == ["wheels", "tests", "docs", "build", "e2e", "unit"]


def test_a_call_that_has_the_job_beats_a_same_named_call_whose_input_rules_it_out():
    files = files_of(
        """
        jobs:
          a: {name: Tests, uses: ./.github/workflows/one.yml, with: {db: MySQL}}
          b: {name: Tests, uses: ./.github/workflows/one.yml, with: {db: '${{ x }}'}}
        """,
        one="jobs: {t: {name: '${{ inputs.db }}'}}",
    )

    assert matched_keys(files, "Tests / SQLite", "Tests / MySQL") == ["b/t", "a/t"]


def test_a_skipped_job_may_be_listed_by_its_bare_expression():
    files = files_of("jobs: {t: {name: '${{ matrix.os }}', strategy: {matrix: {os: [mac]}}}}")

    assert matched_keys(files, make_job("matrix.os", conclusion="skipped")) == ["t"]


def test_jobs_with_the_same_name_are_distinguished_by_runner_and_by_time():
    files = files_of("""
        jobs:
          late: {name: Build, needs: linux, runs-on: ubuntu-latest}
          mac: {name: Build, runs-on: macos-latest}
          linux: {name: Build, runs-on: ubuntu-latest}
        """)
    jobs = make_job("Build"), make_job("Build", labels=("macos-latest",)), make_job("Build", 61)

    assert matched_keys(files, *jobs) == ["linux", "mac", "late"]


def test_names_truncated_at_100_characters_still_match():
    files = files_of(
        f"""
        jobs:
          t: {{strategy: {{matrix: '${{{{ x }}}}'}}, uses: {call("one")}}}
          named: {{name: '{"long " * 30}${{{{ matrix.x }}}} end'}}
        """,
        one="jobs: {inner: {name: 'Run ${{ inputs.x }} now'}}",
    )
    caller, inner, named = (f"{t[:97]}..." for t in ("t (" + "v, " * 50, "Run " * 30, "long " * 30))

    assert matched_keys(files, f"{caller} / Run x now", f"t (a) / {inner}", named) == [
        "t/inner",
        "t/inner",
        "named",
    ]


def test_a_test_report_is_not_a_job_even_with_a_jobs_name():
    report = make_job("test", 30, 0, "failure", ran=False, labels=())

    assert matched_keys(files_of("jobs: {test: {}}"), make_job("test"), report) == ["test", None]


def test_calls_that_multiply_at_each_level_are_cut_short():
    def ten_calls(ref):
        uses = f"./{ref.path.removesuffix('.yml')}x.yml"
        job = f"{{name: '${{{{ x }}}}', uses: {uses}}}"
        return "jobs:\n" + "".join(f"  j{n}: {job}\n" for n in range(10))

    files = load(parse(f"jobs: {{a: {{}}, b: {{uses: {call('f')}}}}}"), ten_calls)

    assert matched_keys(files, "a", "b" + " / x" * 40) == ["a", None]


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("usage-wheels", ["os", "python", "torch_version", "cuda_short_version"]),
        ("usage-test", ["version", "group"]),
        ("usage-examples", ["directory"]),
    ],
)
def test_real_axes_get_their_names(shared, case, names):
    files, run, _ = real_case(shared / "workflows" / case)

    assert [
        axis.name for axis in find_matrices(run.final_jobs, build_graph(run, files))[0].axes
    ] == names


def test_axes_with_the_same_values_or_computed_ones_get_their_names():
    files = files_of("jobs: {t: {strategy: {matrix: {try: [1, 2], shard: '${{ x }}'}}}}")
    run = make_run(*(make_job(f"t ({a}, {b})") for a in "12" for b in "12"))

    assert [a.name for a in find_matrices(run.jobs, build_graph(run, files))[0].axes] == [
        "try",
        "shard",
    ]
    assert [a.name for a in find_matrices(run.jobs)[0].axes] == [None, None]


def test_mangled_files_and_names_never_crash_or_give_an_impossible_edge():
    rng, read = random.Random(13), 0
    text = f"""\
        jobs:
          a: {{name: 'A ${{{{ matrix.x }}}}', strategy: {{matrix: {{x: [1, {{y: 2}}]}}}}}}
          b: &b
            needs: [a]
            uses: {call("one")}
            with: {{x: '${{{{ matrix.x }}}}'}}
            strategy: {{matrix: {{include: [{{x: 1}}]}}}}
          c: *b
          d: {{needs: [b, c], steps: [{{run: x}}]}}
        """
    inner = "jobs: {e: {name: '${{ inputs.x }}'}, f: {needs: e}}"
    bits = [" / ", "(", ")", "...", "${{", "}}", "*b", "[", ": ", "\n", "'", "é", "a", "x" * 99, ""]

    def mangled(whole):
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(whole) + 1)
            whole = whole[:at] + rng.choice(bits) + whole[at + rng.randrange(3) :]
        return whole

    for _ in range(400):
        try:
            files = files_of(mangled(text), one=mangled(inner))
        except LaptimeError:
            continue
        names = rng.choices(["A 1", "b (1) / 1", "b (1) / f", "c (1) / f", "c", "d"], k=8)
        ends = rng.choices(["success", "skipped", "cancelled", None], [9, 2, 1, 1], k=8)
        jobs = (
            make_job(rng.choice([name, mangled(name)]), rng.randrange(9), rng.randrange(3), end)
            for name, end in zip(names, ends, strict=True)
        )
        graph = build_graph(run := make_run(*jobs), files)
        placed, read = {span.job.id: span for span in graph.spans}, read + 1
        assert all(placed[n].ended <= s.started for i, s in placed.items() for n in graph.needs(i))
        assert replay(graph, [], {}).after.elapsed_seconds == run.elapsed_seconds
        assert (
            min(graph.slack.values())
            == 0
            <= len(graph.pending) + len(find_matrices(run.jobs, graph))
        )
    assert read > 100

import random

import pytest

from bot.features.advice.simulation import replay
from bot.features.graph.matrix import find_matrices
from bot.features.graph.run_graph import build_graph
from bot.model.errors import LaptimeError
from tests.workflows import call, files_of, load, parse, real_case, row, run_of


def keys(files, *rows):
    rows = [row(each) if isinstance(each, str) else each for each in rows]
    graph = build_graph(run_of(*rows), files)
    return [graph.key(each.id) for each in rows]


def test_written_values_tell_apart_names_of_one_shape():
    files = files_of("""
        jobs:
          unix: {name: '${{ matrix.os }}', strategy: {matrix: {os: [linux, macos]}}}
          other: {name: '${{ matrix.os }}', strategy: {matrix: {os: [windows]}}}
          old: {name: Test, strategy: {matrix: {v: [1, 2]}}}
          new: {name: Test, strategy: {matrix: {v: [3]}}}
          lint: {name: 'Lint ${{ matrix.x }} now ${{ matrix.y }}', strategy: {matrix: '${{ x }}'}}
        """)

    found = keys(files, "windows", "macos", "Test (3)", "Test (1)", "Lint now", "Brand new")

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

    found = keys(files, "mac", "a", "Docs preview", "Build mac", "t firefox", "t 18")

    assert found == ["wheels", "tests", "docs", "build", "e2e", "unit"]


def test_a_call_that_has_the_job_beats_a_namesake_whose_input_rules_it_out():
    files = files_of(
        """
        jobs:
          a: {name: Tests, uses: ./.github/workflows/one.yml, with: {db: MySQL}}
          b: {name: Tests, uses: ./.github/workflows/one.yml, with: {db: '${{ x }}'}}
        """,
        one="jobs: {t: {name: '${{ inputs.db }}'}}",
    )

    assert keys(files, "Tests / SQLite", "Tests / MySQL") == ["b/t", "a/t"]


def test_a_skipped_job_may_be_listed_by_its_bare_expression():
    files = files_of("jobs: {t: {name: '${{ matrix.os }}', strategy: {matrix: {os: [mac]}}}}")

    assert keys(files, row("matrix.os", conclusion="skipped")) == ["t"]


def test_namesakes_are_told_apart_by_runner_and_by_time():
    files = files_of("""
        jobs:
          late: {name: Build, needs: linux, runs-on: ubuntu-latest}
          mac: {name: Build, runs-on: macos-latest}
          linux: {name: Build, runs-on: ubuntu-latest}
        """)
    rows = row("Build"), row("Build", labels=("macos-latest",)), row("Build", 61)

    assert keys(files, *rows) == ["linux", "mac", "late"]


def test_names_cut_at_100_characters_still_match():
    files = files_of(
        f"""
        jobs:
          t: {{strategy: {{matrix: '${{{{ x }}}}'}}, uses: {call("one")}}}
          named: {{name: '{"long " * 30}${{{{ matrix.x }}}} end'}}
        """,
        one="jobs: {inner: {name: 'Run ${{ inputs.x }} now'}}",
    )
    caller, inner, named = (f"{t[:97]}..." for t in ("t (" + "v, " * 50, "Run " * 30, "long " * 30))

    assert keys(files, f"{caller} / Run x now", f"t (a) / {inner}", named) == [
        "t/inner",
        "t/inner",
        "named",
    ]


def test_a_test_report_is_no_job_even_with_a_jobs_name():
    report = row("test", 30, 0, "failure", ran=False, labels=())

    assert keys(files_of("jobs: {test: {}}"), row("test"), report) == ["test", None]


def test_calls_that_multiply_at_each_level_are_cut_short():
    def fanning(ref):
        uses = f"./{ref.path.removesuffix('.yml')}x.yml"
        job = f"{{name: '${{{{ x }}}}', uses: {uses}}}"
        return "jobs:\n" + "".join(f"  j{n}: {job}\n" for n in range(10))

    files = load(parse(f"jobs: {{a: {{}}, b: {{uses: {call('f')}}}}}"), fanning)

    assert keys(files, "a", "b" + " / x" * 40) == ["a", None]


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
    run = run_of(*(row(f"t ({a}, {b})") for a in "12" for b in "12"))

    assert [a.name for a in find_matrices(run.jobs, build_graph(run, files))[0].axes] == [
        "try",
        "shard",
    ]
    assert [a.name for a in find_matrices(run.jobs)[0].axes] == [None, None]


def test_mangled_files_and_names_never_crash_or_give_an_impossible_edge():
    dice, read = random.Random(13), 0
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
        for _ in range(dice.randrange(3)):
            at = dice.randrange(len(whole) + 1)
            whole = whole[:at] + dice.choice(bits) + whole[at + dice.randrange(3) :]
        return whole

    for _ in range(400):
        try:
            files = files_of(mangled(text), one=mangled(inner))
        except LaptimeError:
            continue
        names = dice.choices(["A 1", "b (1) / 1", "b (1) / f", "c (1) / f", "c", "d"], k=8)
        ends = dice.choices(["success", "skipped", "cancelled", None], [9, 2, 1, 1], k=8)
        rows = (
            row(dice.choice([name, mangled(name)]), dice.randrange(9), dice.randrange(3), end)
            for name, end in zip(names, ends, strict=True)
        )
        graph = build_graph(run := run_of(*rows), files)
        placed, read = {span.job.id: span for span in graph.spans}, read + 1
        assert all(placed[n].ended <= s.started for i, s in placed.items() for n in graph.needs(i))
        assert replay(graph, [], {}).after.elapsed_seconds == run.elapsed_seconds
        assert (
            min(graph.slack.values())
            == 0
            <= len(graph.pending) + len(find_matrices(run.jobs, graph))
        )
    assert read > 100

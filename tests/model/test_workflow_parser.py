"""Test the parsing of workflow files and the loading of the files that they call."""

import subprocess
import sys

import pytest

from bot.model.bounded_yaml import UnreadableFile
from bot.model.workflow_file import FileRef, FileSet
from bot.model.workflow_parser import parse_workflow_file
from tests.harness import ROOT
from tests.workflows import FOLDER, files_of, load, parse

FILE = """\
name: CI
on:
  push:
    branches: [main]
  schedule:
    - cron: "0 3 * * *"
concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true
jobs:
  Build:
    runs-on: {group: big, labels: [linux, x64]}
    outputs: {version: "1"}
    steps: &steps
      - uses: actions/checkout@v4
      - run: |
          make
          make check
  test:
    needs: [build, nowhere]
    if: needs.build.outputs.version
    environment: {name: staging}
    timeout-minutes: 5
    strategy:
      matrix:
        python: [3.10, 3.9]
        build: [{lto: ON}]
        shard: ${{ fromJSON(vars.SHARDS) }}
        include: [{python: 3.13}]
    steps: *steps
"""


@pytest.mark.parametrize("content", [FILE, ("\ufeff" + FILE.replace("\n", "\r\n")).encode()])
def test_a_file_is_read_as_written_with_its_lines(content):
    file = parse_workflow_file(content, FileRef("ci.yml"))
    build, test = file.jobs.values()

    assert (file.name, file.triggers["push"].branches) == ("CI", ("main",))
    assert (file.triggers["schedule"].line, file.triggers["schedule"].crons) == (5, ("0 3 * * *",))
    assert (file.concurrency.cancels, build.line, test.line) == (True, 11, 19)
    assert (build.runs_on, build.outputs) == (("linux", "x64"), ("version",))
    assert (test.needs, test.needs_read) == (("Build",), {"Build"})
    assert (test.environment, test.timeout_minutes) == ("staging", "5")
    assert [(s.title, s.line) for s in test.steps] == [
        ("Run actions/checkout@v4", 15),
        ("Run make", 16),
    ]
    assert [(axis.name, axis.values, axis.computed) for axis in test.matrix.axes] == [
        ("python", ("3.10", "3.9", "3.13"), False),
        ("build.lto", ("ON",), False),
        ("shard", (), True),
    ]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "has no jobs"),
        ("- a list", "has no jobs"),
        ("jobs:\n  secret: [", "is not valid YAML at line 3"),
        ("jobs: {a: {}}\n---\njobs: {b: {}}", "is not valid YAML"),
        ("jobs: \0", "is not valid YAML"),
        ("jobs: &a {b: *a}", "has an alias"),
        ("jobs: {a: {needs: b}, b: {needs: a}}", "has jobs that need each other"),
    ],
)
def test_a_parse_error_is_reported_without_quoting_the_file(text, fault):
    with pytest.raises(UnreadableFile, match=f"^{FOLDER}/ci.yml {fault}") as raised:
        parse(text)

    assert "secret" not in str(raised.value)


BOMBS = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from bot.model.workflow_parser import parse_workflow_file
from bot.model.errors import LaptimeError
from bot.model.workflow_file import FileRef

laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\\n" for n in range(30))
chained = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\\n" for n in range(5000))
for text in (
    "a0: &a0 lol\\n" + laughs,
    f"a: &a {'x' * 500_000}\\nb: [{'*a, ' * 50_000}]",
    "[" * 400_000 + "]" * 400_000,
    "- " * 400_000,
    "a0: &a0 lol\\n" + chained,
    "# padding\\n" * 1_000_000,
):
    try:
        parse_workflow_file(text, FileRef("ci.yml"))
    except LaptimeError as error:
        print(error)
"""


def test_yaml_bombs_are_refused_under_a_memory_limit():
    done = subprocess.run([sys.executable, "-c", BOMBS], cwd=ROOT, capture_output=True, text=True)

    limits = ["aliases expanded"] * 2 + ["nesting limit"] * 3 + ["size limit"]
    assert done.returncode == 0, done.stderr
    assert all(limit in line for limit, line in zip(limits, done.stdout.splitlines(), strict=True))


def file_calling(*targets):
    return "jobs:\n" + "".join(
        f"  j{n}: {{uses: '{target}'}}\n" for n, target in enumerate(targets)
    )


def test_a_local_call_in_another_repository_stays_in_that_repository():
    remote = FileRef(f"{FOLDER}/a.yml", "acme/shared", "v1")
    top = FileSet(parse(file_calling(str(remote), str(remote), f"./{FOLDER}/b.yml")))
    inner = parse_workflow_file(file_calling(f"./{FOLDER}/b.yml"), remote)

    assert top.unfetched == (remote, FileRef(f"{FOLDER}/b.yml"))
    assert top.with_files({remote: inner, FileRef(f"{FOLDER}/b.yml"): None}).unfetched == (
        FileRef(f"{FOLDER}/b.yml", "acme/shared", "v1"),
    )


def test_only_workflow_files_are_ever_asked_for():
    odd = ["./.env", f"./{FOLDER}/../../x.yml", f"a/../{FOLDER}/x.yml@v1", f"a/b/{FOLDER}/x.yml"]

    assert not parse(file_calling(*odd, f"a/b/{FOLDER}/x.yml@v1?x=1", "${{ vars.X }}")).calls


def test_loading_ends_at_a_loop_at_ten_levels_and_at_fifty_files():
    def deeper(ref):
        return file_calling(f"./{ref.path.removesuffix('.yml')}x.yml")

    first = file_calling(f"./{FOLDER}/a.yml")
    wide = file_calling(*(f"./{FOLDER}/f{n}.yml" for n in range(80)))

    assert (
        len(files_of(first, a=file_calling(f"./{FOLDER}/a.yml", f"./{FOLDER}/ci.yml")).called) == 1
    )
    assert len(load(parse(first), deeper).called) == 9
    assert len(load(parse(wide), deeper).called) == 50

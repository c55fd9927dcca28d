"""Test that edits to a workflow file are minimal and parse as intended."""

import random

import pytest

from bot.features.advice.yaml_edits import compute_edits
from bot.model.bounded_yaml import read_yaml
from tests.workflows import edited, parse, real_case


def test_only_the_lines_that_differ_change():
    file = parse("""
        jobs:
          a:  # the first
            steps:
            - run: |
                make

            # the last
            - uses: x/y@v1
        """)
    root = file.root.with_value(["jobs", "a", "timeout-minutes"], 5, before="steps")

    edits = compute_edits(file, root.with_value(["jobs", "a", "steps", 1, "with", "cache"], "npm"))

    assert [(edit.line, edit.diff) for edit in edits] == [
        (3, "+    timeout-minutes: 5"),
        (9, "+      with:\n+        cache: npm"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"jobs": {"a": {"name": "x: y"}, "b": {"steps": [{"run": "a\\nb"}]}}}',
        "jobs:\n  a: &a\n    steps: [{run: '*'}]\n  b: *a",
        "jobs:\n  a: {}\n  b:\n    steps:\n      -\n        run: x\n...\n",
    ],
)
def test_flow_style_and_aliases_are_written_out(text):
    file = parse(text)
    root = file.root.with_value(["jobs", "b", "steps", 0, "if"], "!cancelled()")

    assert read_yaml(edited(file, compute_edits(file, root)))[0] == root


def test_any_change_to_a_real_file_reads_back_as_meant(shared):
    rng = random.Random(13)
    for case in ("ttmlir", "tttorch", "usage-cuda", "usage-test", "usage-wheels"):
        files = real_case(shared / "workflows" / case)[0]
        originals = (files.top, *files.called.values())
        for file in [parse("\n".join([*original.lines, ""])) for original in originals] * 3:
            root = file.root
            for _ in range(3):
                path, node = ["jobs"], root.get("jobs")
                while not isinstance(node.value, str) and node.value and rng.random() < 0.85:
                    path.append(rng.choice(list(node.entries or range(len(node.items)))))
                    node = node.value[path[-1]]
                value = rng.choice(["a: b", "x\n  y\n", ["1", {"k": "it's"}], None])
                root = root.with_value([*path, "new"] if node.entries else path, value)
            assert read_yaml(edited(file, compute_edits(file, root)))[0] == root

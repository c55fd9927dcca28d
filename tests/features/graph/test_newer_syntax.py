"""Test `$/` calls, step groups, `queue` and `cache-mode` in workflow files."""

import pytest

from bot.features.graph.job_tree import JobTree
from bot.features.graph.run_graph import build_graph
from tests.workflows import FOLDER, call, files_of, make_job, make_run, parse


def test_a_call_with_a_dollar_prefix_is_followed():
    text = f"jobs:\n  a: {{uses: $/{FOLDER}/one.yml}}\n  b: {{needs: a}}"
    files = files_of(text, one="jobs: {build: {}}")

    graph = build_graph(make_run(make_job("a / build"), make_job("b", 60)), files)

    assert {match.node.key for match in graph.matches.values()} == {"a/build", "b"}
    assert files.top.ref.resolve(f"$/{FOLDER}/one.yml@main") is None


def test_steps_in_a_group_are_read_and_waits_are_not():
    file = parse("""
        concurrency: {group: a, queue: max}
        jobs:
          a:
            steps:
              - {id: db, run: ./start-db, background: true}
              - parallel: [{id: web, run: npm ci}, {uses: $/setup}]
              - {wait-all: }
              - {cancel: db}
        """)

    assert [(s.id, s.path[1:], s.background, s.is_local) for s in file.jobs["a"].steps] == [
        ("db", (0,), True, False),
        ("web", (1, "parallel", 0), False, False),
        ("", (1, "parallel", 1), False, True),
    ]
    assert file.concurrency.keeps_queue


@pytest.mark.parametrize(
    ("top", "caller", "called", "restores", "saves"),
    [
        ("on: push", "", "", True, True),
        ("on: pull_request_target", "", "", True, False),
        ("cache-mode: none", "", "", False, False),
        ("cache-mode: none", "write", "", True, True),
        ("on: push", "read", "write", True, False),
        ("on: push", "", "write-only", False, True),
    ],
)
def test_the_cache_mode_is_limited_by_callers(top, caller, called, restores, saves):
    text = f"{top}\njobs: {{a: {{uses: {call('one')}, cache-mode: {caller} }}}}"
    tree = JobTree(files_of(text, one=f"jobs: {{b: {{cache-mode: {called} }}}}"))

    node = tree.by_key["a/b"]

    assert (node.can_restore_cache, node.can_save_cache) == (restores, saves)

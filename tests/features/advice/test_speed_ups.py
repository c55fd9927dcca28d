"""Test the advice against real changes that made CI faster, and against near twins of them."""

import subprocess

import pytest
from msgspec.structs import replace

from bot.features.advice.view_rules import describe_recommendation
from tests.features.advice import speed_ups as before
from tests.features.advice.speed_ups import RUST_CACHE, Project, job, matrix_job, one_job, run
from tests.workflows import edited, make_job, parse

FOUND = [
    (before.node, "build_cache", "test-linux", None),
    (before.adios2, "build_cache", "linux", "CMAKE_CXX_COMPILER_LAUNCHER: ccache"),
    (before.open_asset_tools, "build_cache", "build-test", None),
    (before.wire, "build_cache", "jvm", None),
    (before.buf_plugins, "build_cache", "ci", None),
    (before.upload_assistant, "build_cache", "image", None),
    (before.robotpy, "cache_miss", "build", "SCCACHE_GHA_ENABLED"),
    (before.internet_nl, "cache_miss", "test", None),
    (before.nteract, "cache_miss", "build", "path: ${{ steps.pnpm-store.outputs.path }}"),
    (before.basecamp, "cache_miss", "test", "save-if: ${{ github.ref == 'refs/heads/main' }}"),
    (before.ravel, "cache_miss", "test", "save-if"),
    (before.kache, "path_filter", "linux", None),
    (before.orca, "path_filter", None, "paths: [src/**, '**/*.json']"),
    (before.crate, "smaller_matrix", "test", "python-version: '3.10'"),
    (before.cycletls, "smaller_matrix", "test", "exclude"),
    (before.wgpu, "faster_runner", "build", None),
    (before.podly, "faster_runner", "image", None),
    (before.djinn, "stop_early", "lint", None),
    (before.comprehensive_rust, "slow_setup", "build", "man-db/auto-update"),
    (before.datui, "slow_setup", "test", None),
    (before.dxos, "slow_setup", "check", "filter: blob:none"),
    (before.datadog, "split", "test", ...),
    (before.icp_js, "cancel_superseded", None, "cancel-in-progress"),
]


def check(project, kind, job_key, added):
    """Check the only item of a kind, and its edit: a line that it adds, or None for no edit."""
    (item,) = project.advice(kind)
    assert item.job == job_key
    assert all(describe_recommendation(item))
    if added is None:
        assert not item.edits
    elif added is not ...:
        text = edited(parse(project.text), item.edits)
        assert item.edits
        assert added in text
        command = ["actionlint", "-shellcheck=", "-pyflakes=", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + text
    return item


@pytest.mark.parametrize(("project", "kind", "job_key", "added"), FOUND)
def test_the_job_and_kind_of_a_real_speed_up_are_named(project, kind, job_key, added):
    check(project(), kind, job_key, added)


@pytest.mark.parametrize("project", [before.uv, before.nextest])
def test_a_speed_up_that_only_a_trial_could_show_is_not_guessed(project):
    assert not project().advice("faster_runner") + project().advice("slow_setup")


def test_the_attempts_that_did_not_pay_get_no_edit():
    experimenter = before.upload_assistant(600, load=True)
    runc = before.upload_assistant(180, context=".")
    windows = job(run("Test", "go test ./..."), **{"runs-on": "windows-latest"})
    databricks = one_job("test", windows, {"Test": 540})
    proliferate = one_job("test", job(run("Test", "pnpm --filter web test")), {"Test": 900})

    for project in experimenter, runc, databricks:
        assert not any(item.edits for item in project.advice())
    for item in proliferate.advice():
        assert not item.complete
        assert not any("-- --shard" in edit.diff for edit in item.edits)


def cargo(*steps, script="cargo build", **more):
    return one_job("build", job(*steps, run("Build", script)), {"Build": 400}, **more)


def keyed_by_commit(*, read_later=False):
    inputs = {"path": "~/.ccache", "key": "ccache-${{ github.sha }}"}
    cache = {"name": "Cache", "uses": "actions/cache@v5", "with": inputs}
    jobs = {"build": job(cache, run("Build", "make"))}
    if read_later:
        jobs["test"] = job(cache, needs="build")
    return Project(
        jobs, lambda n: [make_job("build", steps={"Cache": 0, "Build": 400, "Post Cache": 12})]
    )


def always_missing():
    return before._rust(lambda n: True, 0, 401, log_of=lambda n: "No cache found.")


def queue(*steps, same_commit=True):
    def facts(n):
        event = (
            {} if n % 2 else {"event": "merge_group", "branch": f"gh-readonly-queue/main/pr-{n}-a"}
        )
        return event | {"sha": f"{n // 2 if same_commit else n:040x}"}

    on = before.BOTH | {"merge_group": {}}
    return one_job(
        "test", job(*steps, run("Test", "just test")), {"Test": 300}, on=on, facts_of=facts
    )


def failing_matrix():
    definition = matrix_job(run("Test", "just test"), suite=["unit", "api"])
    definition["strategy"]["fail-fast"] = False
    return Project(
        {"test": definition},
        lambda n: [
            make_job("test (unit)", 0, 60, "success" if n % 4 else "failure"),
            make_job("test (api)", 0, 500),
        ],
    )


def titled(title, **more):
    return one_job(
        "test",
        job(run("Test", "just test")),
        {"Test": 300},
        facts_of=lambda n: {"title": "Fix" if n % 4 else title},
        **more,
    )


@pytest.mark.parametrize(
    ("project", "kind", "job_key", "added", "saved_seconds"),
    [
        (cargo, "build_cache", "build", "Swatinem/rust-cache@v2", 20 * 400),
        (
            lambda: cargo(
                script="cargo test", log_of=lambda n: "Finished test target(s) in 2m 30s"
            ),
            "build_cache",
            "build",
            "rust-cache",
            20 * 150,
        ),
        (
            lambda: before.upload_assistant(context="."),
            "build_cache",
            "image",
            "cache-from: type=gha,scope=image",
            20 * 360,
        ),
        (lambda: cargo(script="cargo test"), "build_cache", "build", "rust-cache", 20 * 200),
        (keyed_by_commit, "cache_miss", "build", "restore-keys: ccache-", 20 * 400),
        (always_missing, "cache_miss", "test", ..., 20 * 200),
        (before.basecamp, "cache_miss", "test", "save-if", 10 * (341 - 210)),
        (queue, "repeat_after_queue", None, "merge_group", 10 * 300),
        (lambda: queue(RUST_CACHE), "repeat_after_queue", None, None, 10 * 300),
        (failing_matrix, "stop_early", "test", "strategy", 5 * 440),
        (before.djinn, "stop_early", "lint", None, 4 * 420),
        (lambda: titled("docs: fix a typo"), "path_filter", "test", None, 5 * 300),
        (before.crate, "smaller_matrix", "test", "exclude", 20 * 4 * 300),
        (lambda: before.uv(trial_seconds=143), "faster_runner", "test", None, 17 * (252 - 143)),
    ],
)
def test_the_saving_is_what_the_runs_show(project, kind, job_key, added, saved_seconds):
    item = check(project(), kind, job_key, added)

    assert item.saved_seconds == saved_seconds
    assert item.tradeoff or kind in ("build_cache", "cache_miss")


@pytest.mark.parametrize(
    ("project", "kind"),
    [
        (lambda: before.adios2({"uses": "hendrikmuhs/ccache-action@v1.2"}), "build_cache"),
        (lambda: before.adios2({"uses": "github/codeql-action/init@v4"}), "build_cache"),
        (lambda: before.wire("812 actionable tasks: 12 executed, 800 from cache"), "build_cache"),
        (lambda: cargo({"uses": "./.github/actions/setup"}), "build_cache"),
        (lambda: cargo(script="cargo build && cargo publish"), "build_cache"),
        (lambda: cargo(script="make site"), "build_cache"),
        (lambda: cargo(log_of=lambda n: "Finished dev target(s) in 20.1s"), "build_cache"),
        (lambda: before.robotpy(hits=400), "cache_miss"),
        (lambda: before.nteract("Cache restored from key: pnpm-1"), "cache_miss"),
        (lambda: before.ravel(lambda n: n == 7), "cache_miss"),
        (lambda: before._rust(lambda n: False, 400, 400, restore=1), "cache_miss"),
        (lambda: keyed_by_commit(read_later=True), "cache_miss"),
        (lambda: before.kache("tests/fixtures/page.md"), "path_filter"),
        (lambda: before.kache("docs/requirements.txt"), "path_filter"),
        (lambda: before.orca("package.json"), "path_filter"),
        (lambda: titled("Fix the docs command"), "path_filter"),
        (lambda: titled("docs: a", files_of=lambda n: [] if n else ["a.py"]), "path_filter"),
        (lambda: one_job("bench", job(run("Test", "pytest")), {"Test": 2000}), "split"),
        (
            lambda: before.crate(lambda n: [("macos-latest", "3.8")] if n == 3 else []),
            "smaller_matrix",
        ),
        (lambda: before.wgpu(arm_seconds=400), "faster_runner"),
        (lambda: before.uv(trial_seconds=230), "faster_runner"),
        (lambda: before.djinn(**{"continue-on-error": True}), "stop_early"),
        (lambda: queue(same_commit=False), "repeat_after_queue"),
        (lambda: queue(run("Ship", "npm publish")), "repeat_after_queue"),
        (lambda: before.comprehensive_rust("09:00:02"), "slow_setup"),
        (lambda: before.datui(seconds=10), "slow_setup"),
        (lambda: before.dxos("gitleaks detect"), "slow_setup"),
    ],
)
def test_a_near_twin_gets_no_such_advice(project, kind):
    assert not project().advice(kind)


def test_misses_for_dependency_updates_are_expected():
    project = before.ravel(lambda n: n % 2)
    assert project.advice("cache_miss")

    project.runs[1::2] = [replace(run, branch=f"dependabot/{run.id}") for run in project.runs[1::2]]

    assert not project.advice("cache_miss")

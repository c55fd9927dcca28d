"""Test each kind of harmful advice, beside a near twin in which the advice is right."""

import pytest

from bot.features.advice.safety.check import make_safe
from bot.features.advice.view_advice import advice_data, advice_row
from bot.features.advice.workflow_history import WorkflowHistory, WorkflowRuns
from bot.features.advice.yaml_edits import compute_edits
from tests.features.advice.rules.test_jobs import (
    SHORT,
    daily_runs,
    job,
    long_tests,
    on_two_runners,
    workflow,
)
from tests.features.advice.rules.test_runs import (
    CI,
    NIGHTLY,
    duplicate_runs,
    nightly_runs,
    overlapping_runs,
)
from tests.workflows import edited, files_of, make_job, make_run

NODE = "uses: actions/setup-node@v4"


@pytest.fixture
def outcome(advice_for):
    """Give the edited file, "finding" for advice with no edit, or None for no advice."""

    def of(kind, text, runs):
        found = [item for item in advice_for(text, runs).recommendations if item.kind == kind]
        if not found:
            return None
        return edited(files_of(text).top, found[0].edits) if found[0].edits else "finding"

    return of


def installing(*keys, before=(), command="npm ci", after=(), more=""):
    steps = *before, f"{{name: Install, run: {command}}}", *after
    runs = daily_runs(lambda: [make_job("a", steps={"Install": 90})])
    return "cache", workflow(job("a", *keys, steps=steps), more), runs


def merging(*first_steps):
    steps = (first_steps * 4)[:4]
    jobs = (job(n, steps=[step, f"run: make {n}"]) for n, step in zip("abcd", steps, strict=True))
    runs = daily_runs(lambda: [make_job(name, steps=SHORT) for name in "abcd"])
    return "merge_short_jobs", workflow(*jobs), runs


def waiting(last_step, name="last"):
    text = workflow(job("a"), job("b", "needs: a"), job(name, "needs: b", steps=[last_step]))
    runs = daily_runs(lambda: [make_job("a", 0, 200), make_job("b", 200, 200), make_job(name, 400)])
    return "needless_wait", text, runs


def following(first_step, second_step, *keys, need="build", event="push"):
    jobs = job(need, steps=[first_step]), job("b", f"needs: {need}", *keys, steps=[second_step])
    runs = daily_runs(lambda: [make_job(need, 0, 200), make_job("b", 200, 200)])
    return "needless_wait", f"on: {event}\njobs:{workflow(*jobs).partition('jobs:')[2]}", runs


def with_secret(name):
    return f"{{run: make, env: {{A: '${{{{ secrets.{name} }}}}'}}}}"


def rust_cache(key):
    return f"{{uses: Swatinem/rust-cache@v2, with: {{shared-key: {key}}}}}"


def cancelling(last_step):
    return "cancel_superseded", f"{CI}      - {last_step}\n", overlapping_runs()


def stopping(last_step="run: make", failures=3):
    text = workflow(job("a"), job("b", steps=["run: ./create-cluster", last_step]))
    runs = [
        make_run(make_job("a", 0, 20, result), make_job("b", 0, 500), at=day * 86400)
        for day, result in enumerate(["failure"] * failures + ["success"] * (8 - failures))
    ]
    return "stop_early", text, runs


def nightly(step):
    return "idle_schedule", f"{NIGHTLY}      - {step}\n", nightly_runs("aaaaaa")


def splitting(command):
    return "split", *long_tests(command)


def queueing(queue):
    group = f"concurrency: {{group: 'ci-${{{{ github.ref }}}}', queue: {queue}}}\n"
    return "cancel_superseded", group + CI, overlapping_runs()


def dropping_a_runner(only_on):
    text, runs = on_two_runners("ubuntu-latest", "ubuntu-8-cores", 470)
    return "cheaper_runner", f"{text}        if: matrix.os == '{only_on}'\n", runs


def dropping_versions(only_on):
    systems, versions = ("ubuntu-latest", "macos-latest"), ("3.11", "3.12", "3.13")
    matrix = f"strategy: {{matrix: {{os: {list(systems)}, python: {list(versions)}}}}}"
    condition = f"matrix.os == 'macos-latest' && matrix.python == '{only_on}'"
    text = workflow(job("a", matrix, on="${{ matrix.os }}")) + f"        if: {condition}\n"
    legs = [(f"a ({system}, {version})", (system,)) for system in systems for version in versions]
    runs = daily_runs(lambda: [make_job(name, labels=labels) for name, labels in legs], 12)
    return "smaller_matrix", text, runs


def dated_key(command):
    key = "{uses: actions/cache@v4, with: {path: a, key: 'a-${{ steps.k.outputs.k }}'}}"
    return nightly(f'{{id: k, run: echo "k=$({command})" >> $GITHUB_OUTPUT}}\n      - {key}')


def building_for(last_step):
    more = job("b", "needs: a", steps=["uses: actions/download-artifact@v4", last_step])
    return installing(after=["uses: actions/upload-artifact@v4"], more=more)


def node_with(inputs):
    return f"{{{NODE}, with: {{{inputs}}}}}"


RUST = "uses: dtolnay/rust-toolchain@"
DELETE, ALWAYS_DELETE = "run: ./delete-cluster", "{run: ./delete-cluster, if: always()}"
MAKE = "run: make"
CASES = {
    "need guards secrets": (
        following(MAKE, with_secret("KEY"), event="pull_request_target"),
        following(MAKE, with_secret("KEY"), event="pull_request"),
    ),
    "need checks permission": (
        following(MAKE, MAKE, need="check-permission"),
        following(MAKE, MAKE, need="check-style"),
    ),
    "shared service": (
        following(with_secret("STAGING_DB"), with_secret("STAGING_DB")),
        following(with_secret("CODECOV_TOKEN"), with_secret("CODECOV_TOKEN")),
    ),
    "script pushes": (following("run: make push-image", MAKE), following("run: make image", MAKE)),
    "image of this run": (
        following(MAKE, MAKE, "container: acme/app:${{ github.sha }}"),
        following(MAKE, MAKE, "container: acme/app:1"),
    ),
    "shared build cache": (
        following(rust_cache("ci"), rust_cache("ci")),
        following(rust_cache("ci"), rust_cache("docs")),
    ),
    "cancelled clean-up": (cancelling(DELETE), cancelling(ALWAYS_DELETE)),
    "stopped clean-up": (stopping(DELETE), stopping(ALWAYS_DELETE)),
    "local clean-up": (stopping("run: eksctl delete a"), stopping("run: kind delete cluster")),
    "never passes": (stopping(failures=8), stopping(failures=4)),
    "rewrites files": (merging("run: prettier --write ."), merging("run: prettier --check .")),
    "prunes packages": (merging("run: npm ci", "run: npm ci --omit=dev"), merging("run: npm ci")),
    "publishes": (installing(after=["run: npm publish"]), installing(after=["run: npm pack"])),
    "builds a release": (building_for("run: npm publish"), building_for("run: make")),
    "can publish": (
        installing("permissions: {id-token: write}"),
        installing("permissions: {checks: write}"),
    ),
    "refuses a cache": (
        installing(before=[node_with("package-manager-cache: false")]),
        installing(before=[node_with("node-version: 22")]),
    ),
    "cache-mode none": (installing("cache-mode: none"), installing("cache-mode: write")),
    "cache-mode write-only": (installing("cache-mode: write-only"), installing("cache-mode: read")),
    "cache in a group": (
        installing(before=["parallel: [{uses: actions/cache@v6}]"]),
        installing(before=["parallel: [{run: make}]"]),
    ),
    "gate that echoes": (waiting("run: echo fine"), waiting("run: make")),
    "gate that exits": (waiting("run: exit 0"), waiting("run: make")),
    "gate by name": (waiting("run: ./check", "all-green"), waiting("run: ./check", "docs")),
    "nightly toolchain": (nightly(f"{RUST}nightly"), nightly(f"{RUST}1.80")),
    "beta input": (
        nightly(node_with("node-version: beta")),
        nightly(node_with("node-version: 22")),
    ),
    "latest package": (
        nightly("run: npm i a@latest"),
        nightly("run: echo Nightly on ubuntu-latest"),
    ),
    "date in a key": (dated_key("date +%F"), dated_key("cat VERSION")),
    "tool by ref": (merging(f"{RUST}stable", f"{RUST}nightly"), merging(f"{RUST}stable")),
    "tool by input": (
        merging(node_with("node-version: 20"), node_with("node-version: 22")),
        merging(node_with("node-version: 22")),
    ),
    "tool by command": (
        merging("run: rustup default stable", "run: rustup default beta"),
        merging("run: rustup default beta"),
    ),
    "repeated id": (merging("parallel: [{id: x, run: a}]"), merging("parallel: [{run: a}]")),
    "step of an excluded leg": (dropping_versions("3.11"), dropping_versions("3.13")),
    "queue max": (queueing("max"), queueing("single")),
    "skipTests": (splitting("mvn verify -DskipTests"), splitting("mvn verify -DskipTests=false")),
    "no-run": (splitting("cargo nextest run --no-run"), splitting("cargo nextest run")),
    "-x test": (splitting("./gradlew build -x test"), splitting("./gradlew test -x lint")),
    "step of a dropped leg": (
        dropping_a_runner("ubuntu-8-cores"),
        dropping_a_runner("ubuntu-latest"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_harmful_advice_is_not_given_but_its_twin_is(outcome, name):
    unsafe, twin = CASES[name]

    assert outcome(*unsafe) is None
    assert outcome(*twin) is not None


@pytest.mark.parametrize(
    "command",
    ["sudo apt-get install -y x", "brew install x", "rustup toolchain install 1", "./get"],
)
def test_an_install_with_no_known_cache_path_is_a_finding_with_no_edit(outcome, command):
    assert outcome(*installing(command=command)) == "finding"


@pytest.mark.parametrize(
    ("before", "written"),
    [
        (["uses: pnpm/action-setup@v4", NODE], "cache: pnpm"),
        ([NODE, "uses: pnpm/action-setup@v4"], "pnpm store path"),
        ([NODE], "finding"),
    ],
)
def test_pnpm_is_cached_where_its_store_really_is(outcome, before, written):
    assert written in outcome(*installing(before=before, command="pnpm install"))


@pytest.mark.parametrize(
    ("used", "written"), [("checkout@v4", 6), ("cache@v5", 5), ("cache@v2", 6)]
)
def test_the_cache_action_has_the_files_version_or_the_newest(outcome, used, written):
    text = outcome(*installing(more=job("b", steps=[f"uses: actions/{used}"])))

    assert f"actions/cache@v{written}" in text.partition("  b:")[0]


def test_only_the_families_of_duplicated_branches_stop_running_on_push(outcome):
    narrowed = outcome("duplicate_trigger", CI, duplicate_runs(branch="feature/a"))

    assert "branches-ignore: [feature/**]" in narrowed
    assert outcome("duplicate_trigger", CI, duplicate_runs(branch="oak")) == "finding"


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        (splitting("npx jest"), "required status checks"),
        (merging(NODE), "required status checks"),
        (dropping_a_runner("ubuntu-latest"), "required status checks"),
        (installing("cache-mode: read"), "another job has to save"),
        (splitting("npx jest --coverage"), "merge their coverage"),
        (splitting("'npx jest --token=${{ secrets.STAGING }}'"), "at the same time"),
        (stopping(), "gh run cancel"),
        (stopping(failures=6), "Fix the failures first"),
        (installing(), None),
    ],
)
def test_a_warning_is_shown_with_the_edit(advice_for, case, warning):
    kind, text, runs = case
    (advice,) = (item for item in advice_for(text, runs).recommendations if item.kind == kind)

    assert bool(advice_data(advice)["warnings"]) == bool(warning)
    assert not warning or warning in str(advice_row(advice, show_repo=False, with_yaml=True))


FILE = workflow(
    job("a", "env: {A: b}", steps=[node_with("node-version: 22"), "{id: x, run: make}"]),
    job("b", "needs: a", "if: vars.GO", steps=["run: npm publish"]),
)


@pytest.mark.parametrize(
    ("kind", "path", "value", "expected"),
    [
        ("timeout", "jobs.a.timeout-minutes", 5, "edit"),
        ("timeout", "jobs.a.if", "vars.GO", "finding"),
        ("timeout", "jobs.a.env", None, "finding"),
        ("timeout", "jobs.a.steps.1.run", "true", "finding"),
        ("timeout", "jobs.a.steps.1.continue-on-error", "true", "finding"),
        ("timeout", "jobs.a.steps.0.id", "X", "finding"),
        ("timeout", "jobs.a.env.B", "path/to/files", "finding"),
        ("timeout", "jobs.a.steps.0.with.node-version", 24, None),
        ("timeout", "jobs.b.needs", None, None),
        ("timeout", "jobs.b", None, None),
        ("timeout", "jobs.b.steps.0.with.cache", "npm", None),
        ("idle_schedule", "jobs.a.if", "vars.GO", "edit"),
        ("idle_schedule", "jobs.b.if", "vars.GO && vars.MORE", "finding"),
        ("duplicate_trigger", "on.push", {"branches": ["main"], "tags": ["**"]}, "finding"),
        ("duplicate_trigger", "on.push", {"branches-ignore": ["fix/**"]}, "finding"),
        ("duplicate_trigger", "on.push", {"branches-ignore": ["fix/**"], "tags": ["**"]}, "edit"),
    ],
)
def test_the_check_judges_an_edit_whichever_rule_made_it(kind, path, value, expected):
    histories, files = [], files_of(FILE)
    runs = daily_runs(lambda: [make_job("a")])
    histories.append(history := WorkflowHistory(WorkflowRuns(runs, files, "main"), {}, histories))
    keys = [int(key) if key.isdigit() else key for key in path.split(".")]
    edits = compute_edits(files.top, files.top.root.with_value(keys, value))

    checked = make_safe(history.recommend(kind, None, 1, edits=edits, evidence={}), history)

    assert (checked and ("edit" if checked.edits else "finding")) == expected

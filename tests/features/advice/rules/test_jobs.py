"""Advice on how the jobs of a run are laid out."""

import pytest

from bot.features.advice.ranking import advise
from bot.features.advice.workflow_history import WorkflowRuns
from tests.workflows import FOLDER, files_of, row, run_of


def job(name, *keys, steps=("run: make",), on="ubuntu-latest"):
    lines = [f"runs-on: {on}", *keys, "steps:", *(f"  - {step}" for step in steps)]
    return f"  {name}:\n" + "".join(f"    {line}\n" for line in lines)


def workflow(*jobs):
    """The first job is on line 3."""
    return "on: push\njobs:\n" + "".join(jobs)


def daily(rows, days=6):
    return [run_of(*rows(), at=day * 86400) for day in range(days)]


def test_a_hang_is_cut_at_a_limit_drawn_from_the_passes(take):
    runs = [run_of(row("test", 0, seconds)) for seconds in (380, 400, 420, 440, 500)]
    runs += [run_of(row("test", 0, 21600, "cancelled")), run_of(row("test", 0, 700, "failure"))]

    advice, text = take("timeout", workflow(job("test")), runs)

    assert (advice.job, advice.line, advice.elapsed_saved_seconds) == ("test", 3, 0)
    assert (advice.saved_seconds, advice.saved_minutes) == (21600 - 15 * 60, 360 - 15)
    assert "    timeout-minutes: 15\n    steps:" in text


def test_advice_on_a_called_job_points_into_its_own_file(findings):
    calls = (f"  {name}: {{uses: ./{FOLDER}/one.yml}}\n" for name in "ab")
    runs = daily(lambda: [row("a / test"), row("b / test")])
    runs += [run_of(row("a / test", 0, 4200, "cancelled"), row("b / test", 0, 1200, "cancelled"))]

    (advice,) = findings(workflow(*calls), runs, one=workflow(job("test"))).recommendations

    assert (advice.job, advice.file, advice.line) == ("a/test", f"{FOLDER}/one.yml", 3)
    assert advice.saved_seconds == 3600 + 600


@pytest.mark.parametrize(
    ("setup", "install", "title", "added"),
    [
        ("uses: actions/setup-node@v4", "run: npm ci", "Run npm ci", "cache: npm"),
        ("uses: actions/setup-node@v4", "{name: Modules, run: npm ci}", "Modules", "cache: npm"),
        ("uses: actions/checkout@v4", "{name: Deps, run: poetry install}", "Deps", "poetry.lock"),
        ("uses: actions/checkout@v4", "{name: Install it, run: ./get}", "Install it", "lock/file"),
    ],
)
def test_an_install_is_summed_across_jobs_as_an_upper_bound(take, setup, install, title, added):
    steps = setup, install, "run: make"
    text = workflow(job("a", steps=steps), job("b", "needs: a", steps=steps))
    runs = daily(
        lambda: [
            row("a", 0, steps={title: 270, "Run make": 30}),
            row("b", 300, steps={title: 240, "Run make": 100}),
        ]
    )

    advice, text = take("cache", text, runs)

    assert (advice.job, advice.line, advice.upper_bound) == ("a", 7, True)
    assert (advice.saved_seconds, advice.saved_minutes) == (6 * 510, 6 * (4 + 4))
    assert (advice.elapsed_saved_seconds, advice.evidence["jobs"], text.count(added)) == (510, 2, 2)


def test_one_lucky_install_in_the_median_run_hides_nothing(kinds):
    text, installs = workflow(job("a", steps=["run: npm ci"])), iter([90, 90, 5, 90, 90, 90])
    lengths = iter(range(200, 260, 10))

    def rows():
        install = next(installs)
        return [row("a", steps={"Run npm ci": install, "Run make": next(lengths) - install})]

    assert kinds(text, daily(rows)) == {"cache"}


def test_a_build_that_starts_with_an_install_is_not_counted_as_one(kinds):
    text = workflow(job("a", steps=["{name: Bundle, run: npm ci && npm run build}"]))

    assert not kinds(text, daily(lambda: [row("a", steps={"Bundle": 300})]))


def test_a_script_that_installs_and_tests_is_not_counted_as_an_install(kinds):
    text = workflow(job("a", steps=['run: "npm ci\\nnpm test"']))

    assert not kinds(text, daily(lambda: [row("a", steps={"Run npm ci": 300})]))


@pytest.mark.parametrize(
    ("keys", "name"), [((), "test"), (("strategy: {matrix: {v: [20]}}",), "test (20)")]
)
def test_a_long_test_job_is_split_no_further_than_helps(take, keys, name):
    steps = ["run: npx jest"]
    text = workflow(job("test", *keys, steps=steps), job("docs"))
    times = {"Set up job": 60, "Run npx jest": 1800}
    runs = daily(lambda: [row(name, steps=times), row("docs", 0, 700)])

    advice, text = take("split", text, runs)

    assert (advice.job, advice.line, advice.evidence["parts"]) == ("test", 3, 3)
    assert (advice.elapsed_saved_seconds, advice.saved_seconds) == (1860 - 700, -6 * 2 * 60)
    assert advice.complete
    assert "npx jest --shard=${{ matrix.shard }}/3" in text


def test_a_long_build_or_deploy_is_not_split(kinds):
    assert not kinds(workflow(job("image")), daily(lambda: [row("image", steps={"Build": 2000})]))
    assert not kinds(workflow(job("test", "environment: x")), daily(lambda: [row("test", 0, 2000)]))


def sharded(axis, values, command="make"):
    matrix = "strategy:", "  matrix:", f"    {axis}: {values}"
    times = zip(values, (1200, 480, 480, 480), strict=True)
    rows = [(f"test ({value})", 0, seconds) for value, seconds in times]
    text = workflow(job("test", *matrix, steps=[f"run: {command}"]))
    return text, daily(lambda: [row(*each) for each in rows])


@pytest.mark.parametrize("command", ["make", "pytest --splits 4 --group ${{ matrix.group }}"])
def test_uneven_shards_are_evened_out(take, command):
    advice, _ = take("rebalance", *sharded("group", [1, 2, 3, 4], command))

    assert (advice.job, advice.line, advice.saved_seconds) == ("test", 7, 0)
    assert (advice.elapsed_saved_seconds, advice.evidence["slowest"]) == (1200 - 660, "test (1)")


def test_versions_are_not_shards(kinds):
    assert "rebalance" not in kinds(*sharded("node", [18, 20, 22, 24]))
    assert "rebalance" not in kinds(*sharded("opt-level", [0, 1, 2, 3]))


SHORT = {"Set up job": 8, "Run actions/checkout@v4": 4, "Check": 6}


def test_short_jobs_become_one_and_their_dependant_follows(take):
    jobs = (job(n, steps=["uses: actions/checkout@v4", f"run: make {n}"]) for n in "abcde")
    text = workflow(*jobs, job("last", "needs: [b, e]"))
    runs = daily(lambda: [*(row(n, steps=SHORT) for n in "abcde"), row("last", 18, 200)])

    advice, text = take("merge_short_jobs", text, runs)

    assert (advice.job, advice.line, advice.elapsed_saved_seconds) == ("a", 3, -4 * 6)
    assert (advice.saved_seconds, advice.saved_minutes) == (6 * 4 * 12, 6 * 4)
    assert (text.count("checkout"), text.count("run: make "), text.count("needs: [a]")) == (1, 5, 1)


def test_a_matrix_of_short_legs_becomes_steps_unless_it_picks_a_tool(take, kinds):
    matrix = "strategy: {matrix: {dir: [a, b, c, d]}}"
    runs = daily(lambda: [row(f"lint ({n})", steps=SHORT) for n in "abcd"])
    tool = "{uses: actions/setup-node@v4, with: {node-version: '${{ matrix.dir }}'}}"
    text = workflow(job("lint", matrix, steps=["run: lint ${{ matrix.dir }}"]))

    advice, text = take("merge_short_jobs", text, runs)

    assert advice.saved_minutes == 6 * 3
    assert text.endswith("".join(f"      - run: lint {n}\n" for n in "abcd"))
    assert not kinds(workflow(job("lint", matrix, steps=[tool])), runs)


def in_a_row():
    return daily(lambda: [row("plan", 0, 20), row("lint", 20, 240), row("test", 260, 500)])


PLAN = job("plan", "outputs: {x: y}")
LINT = job("lint", "needs: plan", "env: {X: '${{ needs.plan.outputs.x }}'}")
TEST = job("test", "needs: lint")


def test_a_need_that_only_delays_is_dropped_and_its_cost_counted(take):
    stopped = row("plan", 0, 20), row("lint", 20, 9, "failure"), row("test", 29, 0, "skipped")
    text = workflow(TEST, PLAN, LINT, job("ship", "needs: [lint, test]", "environment: live"))

    advice, text = take("needless_wait", text, [*in_a_row(), run_of(*stopped)])

    assert (advice.job, advice.line, advice.evidence["needs"]) == ("test", 5, ("lint",))
    assert (advice.elapsed_saved_seconds, advice.saved_seconds) == (240, -500)
    assert text.splitlines()[4] == "    needs: [plan]"


def test_jobs_that_wait_side_by_side_are_freed_together(take):
    text = workflow(job("a"), job("b"), *(job(name, "needs: [a, b]") for name in "cd"))
    runs = daily(
        lambda: [row("a", 0, 200), row("b", 0, 190), row("c", 200, 400), row("d", 200, 390)]
    )

    advice, text = take("needless_wait", text, runs)

    assert (advice.elapsed_saved_seconds, "needs" in text) == (200, False)


@pytest.mark.parametrize(
    "jobs",
    [
        [LINT, job("test", "needs: lint", steps=["run: echo ${{ needs.lint.outputs.x }}"])],
        [LINT, job("test", "needs: lint", steps=["run: echo '${{ toJSON(needs) }}'"])],
        [LINT, job("test", "needs: lint", "if: always()")],
        [LINT, job("test", "needs: lint", "environment: live")],
        [LINT, TEST, job("deploy", "needs: test")],
        [LINT, TEST, job("green", "needs: test", "if: always()")],
        [LINT + "    if: vars.GO\n", TEST],
        [LINT, job("test", "needs: lint", steps=["uses: actions/download-artifact@v4"])],
        [LINT + "      - run: docker buildx build --push .\n", TEST],
        [
            LINT + "      - uses: actions/upload-artifact@v4\n",
            TEST,
            job("later", "needs: test", steps=["uses: actions/download-artifact@v4"]),
        ],
    ],
)
def test_a_need_that_passes_something_on_or_guards_something_stays(kinds, jobs):
    assert not kinds(workflow(PLAN, *jobs), in_a_row())


def on_two_runners(cheap, dear, seconds):
    matrix = "strategy:", "  matrix:", f"    os: [{cheap}, {dear}]"
    legs = (cheap, 500), (dear, seconds)
    runs = daily(lambda: [row(f"test ({os})", 0, took, labels=(os,)) for os, took in legs])
    return workflow(job("test", *matrix, on="${{ matrix.os }}")), runs


@pytest.mark.parametrize(
    ("cheap", "dear", "price"),
    [("ubuntu-latest", "ubuntu-8-cores", 0.022), ("macos-latest", "macos-latest-xlarge", 0.102)],
)
def test_a_dear_runner_that_is_hardly_faster_is_dropped(take, cheap, dear, price):
    advice, text = take("cheaper_runner", *on_two_runners(cheap, dear, 470))

    assert (advice.line, advice.saved_usd) == (7, pytest.approx(6 * 8 * price))
    assert f"os: [{cheap}]\n" in text


def test_a_runner_that_buys_speed_or_another_system_stays(kinds):
    assert not kinds(*on_two_runners("ubuntu-latest", "ubuntu-8-cores", 200))
    assert not kinds(*on_two_runners("ubuntu-latest", "macos-latest", 500))


def test_a_limit_leaves_room_for_a_long_leg_that_has_yet_to_pass(take):
    text = workflow(job("test", "strategy: {matrix: {kind: [unit, slow]}}"))
    runs = daily(lambda: [row("test (unit)", 0, 120), row("test (slow)", 0, 2400, "failure")])

    advice, _ = take("timeout", text, [*runs, run_of(row("test (unit)", 0, 21600, "cancelled"))])

    assert advice.evidence["limit_minutes"] == 60


def test_a_cache_finds_the_lock_file_in_a_folder(take):
    steps = "uses: actions/setup-node@v4", "run: npm ci"
    text = workflow(job("a", "defaults: {run: {working-directory: web}}", steps=steps))

    _, text = take("cache", text, daily(lambda: [row("a", steps={"Run npm ci": 90})]))

    assert "cache-dependency-path: '**/package-lock.json'" in text


def long_tests(command, **facts):
    text = workflow(job("test", steps=[f"{{name: Test, run: {command}}}"]))
    return text, daily(lambda: [row("test", steps={"Test": 2400}, **facts)])


@pytest.mark.parametrize(
    ("command", "complete"),
    [
        ("CI=1 pnpm exec playwright test", True),
        ("node_modules/.bin/vitest run", True),
        ("npm run test:jest", False),
        ("docker compose run app sh -c 'npx jest --ci'", False),
    ],
)
def test_a_shard_flag_is_added_only_where_the_runner_gets_it(take, command, complete):
    advice, text = take("split", *long_tests(command))

    assert advice.complete == ("--shard" in text) == complete


def test_a_job_that_is_a_shard_already_or_has_become_quick_is_not_split(kinds):
    text, slow = long_tests("npx jest")
    quick = [run_of(row("test", steps={"Test": 300}), at=(9 + n) * 86400) for n in range(9)]

    assert not kinds(*long_tests("npx jest --shard=1/2"))
    assert not kinds(text, slow * 5 + quick)


def test_a_split_on_own_runners_says_how_many_it_needs(take):
    advice, _ = take("split", *long_tests("npx jest", labels=("self-hosted",)))

    assert (advice.evidence["runners_needed"], advice.evidence["runners_seen"]) == (4, 1)


@pytest.mark.parametrize(("step", "found"), [("run: make", False), ("run: npm ci", True)])
def test_a_need_that_fills_a_cache_stays_unless_the_job_can_do_without(kinds, step, found):
    cache = "{uses: actions/cache@v4, with: {path: a, key: b}}"
    text = workflow(
        PLAN, f"{LINT}      - {cache}\n", job("test", "needs: lint", steps=[cache, step])
    )

    assert ("needless_wait" in kinds(text, in_a_row())) == found


def test_every_leg_keeps_the_steps_that_follow_its_use_of_the_matrix(take):
    steps = "uses: actions/checkout@v4", "run: pick ${{ matrix.db }}", "run: make check"
    text = workflow(job("t", "strategy: {matrix: {db: [a, b, c, d]}}", steps=steps))

    _, text = take(
        "merge_short_jobs", text, daily(lambda: [row(f"t ({n})", steps=SHORT) for n in "abcd"])
    )

    assert (text.count("checkout"), text.count("make check")) == (1, 4)


def test_a_limit_in_a_called_file_leaves_room_for_every_caller():
    files = files_of(workflow(f"  a: {{uses: ./{FOLDER}/one.yml}}\n"), one=workflow(job("test")))
    quick = [
        *daily(lambda: [row("a / test", 0, 300)]),
        run_of(row("a / test", 0, 21600, "cancelled")),
    ]
    long = [run_of(row("a / test", 0, 3000), workflow="Full")]

    found = advise([WorkflowRuns(runs, files, "main") for runs in (quick, long)], {})

    assert [r.evidence["limit_minutes"] for r in found.recommendations if r.kind == "timeout"] == [
        75
    ]


def test_a_nightly_that_fails_after_longer_work_is_no_hang(kinds):
    nightly = run_of(row("test", 0, 5400, "failure"), event="schedule")

    assert not kinds(workflow(job("test")), [*daily(lambda: [row("test", 0, 300)]), nightly])


def test_a_set_up_action_before_the_checkout_is_not_asked_to_cache(take):
    steps = "uses: actions/setup-node@v4", "uses: actions/checkout@v4", "run: npm ci"
    runs = daily(lambda: [row("a", steps={"Run npm ci": 90})])

    advice, text = take("cache", workflow(job("a", steps=steps)), runs)

    assert (advice.complete, "cache: npm" in text, "path: ~/.npm" in text) == (True, False, True)


def test_a_path_for_linux_is_only_a_start_on_windows(take):
    runs = daily(lambda: [row("a", steps={"Run npm ci": 90}, labels=("windows-latest",))])

    assert not take("cache", workflow(job("a", steps=["run: npm ci"])), runs).advice.complete


def test_a_split_that_shares_out_one_of_two_long_steps_is_only_a_start(take):
    text = workflow(job("test", steps=["run: npx jest", "run: make docs"]))
    runs = daily(lambda: [row("test", steps={"Run npx jest": 1000, "Run make docs": 900})])

    assert not take("split", text, runs).advice.complete


def test_a_long_job_that_most_runs_skip_is_still_split(take):
    text = workflow(job("lint"), job("test", "if: vars.GO", steps=["run: npx jest"]))
    runs = daily(lambda: [row("lint"), row("test", 0, 0, "skipped")], 9)
    runs += daily(lambda: [row("lint"), row("test", steps={"Run npx jest": 2400})])

    assert take("split", text, runs).advice.elapsed_saved_seconds == 1800

"""Test the advice rules that change the jobs within a run."""

import pytest

from bot.features.advice.ranking import advise
from bot.features.advice.recommendation import combined_savings
from bot.features.advice.workflow_history import WorkflowRuns
from tests.workflows import FOLDER, files_of, make_job, make_run


def job(name, *keys, steps=("run: make",), on="ubuntu-latest"):
    lines = [f"runs-on: {on}", *keys, "steps:", *(f"  - {step}" for step in steps)]
    return f"  {name}:\n" + "".join(f"    {line}\n" for line in lines)


def workflow(*jobs):
    """Build a workflow file whose first job is on line 3."""
    return "on: push\njobs:\n" + "".join(jobs)


def daily_runs(rows, days=6):
    return [make_run(*rows(), at=day * 86400) for day in range(days)]


def test_a_hung_job_gets_a_timeout_based_on_its_passing_runs(apply_advice):
    runs = [make_run(make_job("test", 0, seconds)) for seconds in (380, 400, 420, 440, 500)]
    runs += [
        make_run(make_job("test", 0, 21600, "cancelled")),
        make_run(make_job("test", 0, 700, "failure")),
    ]

    advice, text = apply_advice("timeout", workflow(job("test")), runs)

    assert (advice.job, advice.line, advice.elapsed_saved_seconds) == ("test", 3, 20_700 // 7)
    assert (advice.saved_seconds, combined_savings([advice]).minutes) == (21600 - 15 * 60, 360 - 15)
    assert "    timeout-minutes: 15\n    steps:" in text


def test_advice_on_a_called_job_points_into_its_own_file(advice_for):
    calls = (f"  {name}: {{uses: ./{FOLDER}/one.yml}}\n" for name in "ab")
    runs = daily_runs(lambda: [make_job("a / test"), make_job("b / test")])
    runs += [
        make_run(
            make_job("a / test", 0, 4200, "cancelled"), make_job("b / test", 0, 1200, "cancelled")
        )
    ]

    (advice,) = advice_for(workflow(*calls), runs, one=workflow(job("test"))).recommendations

    assert (advice.job, advice.file, advice.line) == ("a/test", f"{FOLDER}/one.yml", 3)
    assert advice.saved_seconds == 3600 + 600


@pytest.mark.parametrize(
    ("setup", "install", "title", "added"),
    [
        ("uses: actions/setup-node@v4", "run: npm ci", "Run npm ci", "cache: npm"),
        ("uses: actions/setup-node@v4", "{name: Modules, run: npm ci}", "Modules", "cache: npm"),
        ("uses: actions/checkout@v4", "{name: Deps, run: poetry install}", "Deps", "poetry.lock"),
    ],
)
def test_an_install_is_summed_across_jobs_as_an_upper_bound(
    apply_advice, setup, install, title, added
):
    steps = setup, install, "run: make"
    text = workflow(job("a", steps=steps), job("b", "needs: a", steps=steps))
    runs = daily_runs(
        lambda: [
            make_job("a", 0, steps={title: 270, "Run make": 30}),
            make_job("b", 300, steps={title: 240, "Run make": 100}),
        ]
    )

    advice, text = apply_advice("cache", text, runs)

    assert (advice.job, advice.line, advice.upper_bound) == ("a", 7, True)
    assert (advice.saved_seconds, combined_savings([advice]).minutes) == (6 * 510, 6 * (4 + 4))
    assert (advice.elapsed_saved_seconds, advice.evidence["jobs"], text.count(added)) == (510, 2, 2)


def test_one_fast_install_in_the_median_run_does_not_hide_cache_advice(advice_kinds):
    text, installs = workflow(job("a", steps=["run: npm ci"])), iter([90, 90, 5, 90, 90, 90])
    lengths = iter(range(200, 260, 10))

    def rows():
        install = next(installs)
        return [make_job("a", steps={"Run npm ci": install, "Run make": next(lengths) - install})]

    assert advice_kinds(text, daily_runs(rows)) == {"cache"}


def test_a_build_that_starts_with_an_install_is_not_counted_as_one(advice_kinds):
    text = workflow(job("a", steps=["{name: Bundle, run: npm ci && npm run build}"]))

    assert not advice_kinds(text, daily_runs(lambda: [make_job("a", steps={"Bundle": 300})]))


def test_a_script_that_installs_and_tests_is_not_counted_as_an_install(advice_kinds):
    text = workflow(job("a", steps=['run: "npm ci\\nnpm test"']))

    assert not advice_kinds(text, daily_runs(lambda: [make_job("a", steps={"Run npm ci": 300})]))


@pytest.mark.parametrize(
    ("keys", "name"), [((), "test"), (("strategy: {matrix: {v: [20]}}",), "test (20)")]
)
def test_a_long_test_job_is_split_no_further_than_helps(apply_advice, keys, name):
    steps = ["run: npx jest"]
    text = workflow(job("test", *keys, steps=steps), job("docs"))
    times = {"Set up job": 60, "Run npx jest": 1800}
    runs = daily_runs(lambda: [make_job(name, steps=times), make_job("docs", 0, 700)])

    advice, text = apply_advice("split", text, runs)

    assert (advice.job, advice.line, advice.evidence["parts"]) == ("test", 3, 3)
    assert (advice.elapsed_saved_seconds, advice.saved_seconds) == (1860 - 700, -6 * 2 * 60)
    assert advice.complete
    assert "npx jest --shard=${{ matrix.shard }}/3" in text


def test_a_long_build_or_deploy_is_not_split(advice_kinds):
    assert not advice_kinds(
        workflow(job("image")), daily_runs(lambda: [make_job("image", steps={"Build": 2000})])
    )
    assert not advice_kinds(
        workflow(job("test", "environment: x")), daily_runs(lambda: [make_job("test", 0, 2000)])
    )


def sharded(axis, values, command="make"):
    matrix = "strategy:", "  matrix:", f"    {axis}: {values}"
    times = zip(values, (1200, 480, 480, 480), strict=True)
    rows = [(f"test ({value})", 0, seconds) for value, seconds in times]
    text = workflow(job("test", *matrix, steps=[f"run: {command}"]))
    return text, daily_runs(lambda: [make_job(*job) for job in rows])


def test_uneven_shards_of_an_unknown_test_runner_get_no_edit(advice_for):
    (advice,) = advice_for(*sharded("group", [1, 2, 3, 4])).recommendations

    assert (advice.kind, advice.edits) == ("rebalance", ())


def test_uneven_shards_are_rebalanced(apply_advice):
    command = "pytest --splits 4 --group ${{ matrix.group }}"
    advice, _ = apply_advice("rebalance", *sharded("group", [1, 2, 3, 4], command))

    assert (advice.job, advice.line, advice.saved_seconds) == ("test", 7, 0)
    assert (advice.elapsed_saved_seconds, advice.evidence["slowest"]) == (1200 - 660, "test (1)")


def test_versions_are_not_shards(advice_kinds):
    assert "rebalance" not in advice_kinds(*sharded("node", [18, 20, 22, 24]))
    assert "rebalance" not in advice_kinds(*sharded("opt-level", [0, 1, 2, 3]))


SHORT = {"Set up job": 8, "Run actions/checkout@v4": 4, "Check": 6}


def test_short_jobs_are_merged_and_dependent_jobs_are_updated(apply_advice):
    jobs = (job(n, steps=["uses: actions/checkout@v4", f"run: make {n}"]) for n in "abcde")
    text = workflow(*jobs, job("last", "needs: [b, e]"))
    runs = daily_runs(
        lambda: [*(make_job(n, steps=SHORT) for n in "abcde"), make_job("last", 18, 200)]
    )

    advice, text = apply_advice("merge_short_jobs", text, runs)

    assert (advice.job, advice.line, advice.elapsed_saved_seconds) == ("a", 3, -4 * 6)
    assert (advice.saved_seconds, combined_savings([advice]).minutes) == (6 * 4 * 12, 6 * 4)
    assert (text.count("checkout"), text.count("run: make "), text.count("needs: [a]")) == (1, 5, 1)


def test_a_matrix_of_short_jobs_becomes_steps_unless_it_picks_a_tool(apply_advice, advice_kinds):
    matrix = "strategy: {matrix: {dir: [a, b, c, d]}}"
    runs = daily_runs(lambda: [make_job(f"lint ({n})", steps=SHORT) for n in "abcd"])
    tool = "{uses: actions/setup-node@v4, with: {node-version: '${{ matrix.dir }}'}}"
    text = workflow(job("lint", matrix, steps=["run: lint ${{ matrix.dir }}"]))

    advice, text = apply_advice("merge_short_jobs", text, runs)

    assert combined_savings([advice]).minutes == 6 * 3
    assert text.endswith("".join(f"      - run: lint {n}\n" for n in "abcd"))
    assert not advice_kinds(workflow(job("lint", matrix, steps=[tool])), runs)


def sequential_runs():
    return daily_runs(
        lambda: [make_job("plan", 0, 20), make_job("lint", 20, 240), make_job("test", 260, 500)]
    )


PLAN = job("plan", "outputs: {x: y}")
LINT = job("lint", "needs: plan", "env: {X: '${{ needs.plan.outputs.x }}'}")
TEST = job("test", "needs: lint")


def test_a_need_that_only_delays_is_dropped_and_its_cost_counted(apply_advice):
    stopped = (
        make_job("plan", 0, 20),
        make_job("lint", 20, 9, "failure"),
        make_job("test", 29, 0, "skipped"),
    )
    text = workflow(TEST, PLAN, LINT, job("ship", "needs: [lint, test]", "environment: live"))

    advice, text = apply_advice("needless_wait", text, [*sequential_runs(), make_run(*stopped)])

    assert (advice.job, advice.line, advice.evidence["needs"]) == ("test", 5, ("lint",))
    assert (advice.elapsed_saved_seconds, advice.saved_seconds) == (round(240 * 6 / 7), -500)
    assert text.splitlines()[4] == "    needs: [plan]"


def test_needless_waits_of_parallel_jobs_are_removed_together(apply_advice):
    text = workflow(job("a"), job("b"), *(job(name, "needs: [a, b]") for name in "cd"))
    runs = daily_runs(
        lambda: [
            make_job("a", 0, 200),
            make_job("b", 0, 190),
            make_job("c", 200, 400),
            make_job("d", 200, 390),
        ]
    )

    advice, text = apply_advice("needless_wait", text, runs)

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
def test_a_need_that_passes_data_or_guards_a_job_is_kept(advice_kinds, jobs):
    assert not advice_kinds(workflow(PLAN, *jobs), sequential_runs())


def on_two_runners(cheap, expensive, seconds):
    matrix = "strategy:", "  matrix:", f"    os: [{cheap}, {expensive}]"
    matrix_jobs = (cheap, 500), (expensive, seconds)
    runs = daily_runs(
        lambda: [make_job(f"test ({os})", 0, took, labels=(os,)) for os, took in matrix_jobs]
    )
    return workflow(job("test", *matrix, on="${{ matrix.os }}")), runs


@pytest.mark.parametrize(
    ("cheap", "expensive", "price"),
    [("ubuntu-latest", "ubuntu-8-cores", 0.022), ("macos-latest", "macos-latest-xlarge", 0.102)],
)
def test_an_expensive_runner_that_is_hardly_faster_is_dropped(
    apply_advice, cheap, expensive, price
):
    advice, text = apply_advice("cheaper_runner", *on_two_runners(cheap, expensive, 470))

    assert (advice.line, advice.saved_usd) == (7, pytest.approx(6 * 8 * price))
    assert f"os: [{cheap}]\n" in text


def test_a_runner_that_is_much_faster_or_has_another_os_is_kept(advice_kinds):
    assert not advice_kinds(*on_two_runners("ubuntu-latest", "ubuntu-8-cores", 200))
    assert not advice_kinds(*on_two_runners("ubuntu-latest", "macos-latest", 500))


def test_a_timeout_allows_for_a_long_matrix_job_that_has_yet_to_pass(apply_advice):
    text = workflow(job("test", "strategy: {matrix: {kind: [unit, slow]}}"))
    runs = daily_runs(
        lambda: [make_job("test (unit)", 0, 120), make_job("test (slow)", 0, 2400, "failure")]
    )

    advice, _ = apply_advice(
        "timeout", text, [*runs, make_run(make_job("test (unit)", 0, 21600, "cancelled"))]
    )

    assert advice.evidence["limit_minutes"] == 60


def test_a_cache_finds_the_lock_file_in_a_folder(apply_advice):
    steps = "uses: actions/setup-node@v4", "run: npm ci"
    text = workflow(job("a", "defaults: {run: {working-directory: web}}", steps=steps))

    _, text = apply_advice(
        "cache", text, daily_runs(lambda: [make_job("a", steps={"Run npm ci": 90})])
    )

    assert "cache-dependency-path: '**/package-lock.json'" in text


def long_tests(command, **facts):
    text = workflow(job("test", steps=[f"{{name: Test, run: {command}}}"]))
    return text, daily_runs(lambda: [make_job("test", steps={"Test": 2400}, **facts)])


@pytest.mark.parametrize(
    ("command", "complete"),
    [
        ("CI=1 pnpm exec playwright test", True),
        ("node_modules/.bin/vitest run", True),
        ("npm run test:jest", False),
        ("docker compose run app sh -c 'npx jest --ci'", False),
    ],
)
def test_a_shard_flag_is_added_only_where_the_runner_gets_it(advice_for, command, complete):
    (advice,) = advice_for(*long_tests(command)).recommendations

    assert advice.complete == bool(advice.edits) == complete


def test_a_job_that_is_a_shard_already_or_has_become_quick_is_not_split(advice_kinds):
    text, slow = long_tests("npx jest")
    quick = [make_run(make_job("test", steps={"Test": 300}), at=(9 + n) * 86400) for n in range(9)]

    assert not advice_kinds(*long_tests("npx jest --shard=1/2"))
    assert not advice_kinds(text, slow * 5 + quick)


def test_a_split_on_self_hosted_runners_says_how_many_it_needs(apply_advice):
    advice, _ = apply_advice("split", *long_tests("npx jest", labels=("self-hosted",)))

    assert (advice.evidence["runners_needed"], advice.evidence["runners_seen"]) == (4, 1)


@pytest.mark.parametrize(("step", "found"), [("run: make", False), ("run: npm ci", True)])
def test_a_need_that_fills_a_cache_stays_unless_the_job_can_do_without(advice_kinds, step, found):
    cache = "{uses: actions/cache@v4, with: {path: a, key: b}}"
    text = workflow(
        PLAN, f"{LINT}      - {cache}\n", job("test", "needs: lint", steps=[cache, step])
    )

    assert ("needless_wait" in advice_kinds(text, sequential_runs())) == found


def test_every_matrix_job_keeps_the_steps_that_follow_its_use_of_the_matrix(apply_advice):
    steps = "uses: actions/checkout@v4", "run: pick ${{ matrix.db }}", "run: make check"
    text = workflow(job("t", "strategy: {matrix: {db: [a, b, c, d]}}", steps=steps))

    _, text = apply_advice(
        "merge_short_jobs",
        text,
        daily_runs(lambda: [make_job(f"t ({n})", steps=SHORT) for n in "abcd"]),
    )

    assert (text.count("checkout"), text.count("make check")) == (1, 4)


def test_a_timeout_in_a_called_file_allows_for_every_caller():
    files = files_of(workflow(f"  a: {{uses: ./{FOLDER}/one.yml}}\n"), one=workflow(job("test")))
    quick = [
        *daily_runs(lambda: [make_job("a / test", 0, 300)]),
        make_run(make_job("a / test", 0, 21600, "cancelled")),
    ]
    long = [make_run(make_job("a / test", 0, 3000), workflow="Full")]

    found = advise([WorkflowRuns(runs, files, "main") for runs in (quick, long)], {})

    assert [r.evidence["limit_minutes"] for r in found.recommendations if r.kind == "timeout"] == [
        75
    ]


def test_a_nightly_that_fails_after_longer_work_is_not_a_hang(advice_kinds):
    nightly = make_run(make_job("test", 0, 5400, "failure"), event="schedule")

    assert not advice_kinds(
        workflow(job("test")), [*daily_runs(lambda: [make_job("test", 0, 300)]), nightly]
    )


def test_a_set_up_action_before_the_checkout_is_not_asked_to_cache(apply_advice):
    steps = "uses: actions/setup-node@v4", "uses: actions/checkout@v4", "run: npm ci"
    runs = daily_runs(lambda: [make_job("a", steps={"Run npm ci": 90})])

    advice, text = apply_advice("cache", workflow(job("a", steps=steps)), runs)

    assert (advice.complete, "cache: npm" in text, "path: ~/.npm" in text) == (True, False, True)


def test_a_path_for_linux_is_not_written_for_windows(advice_for):
    runs = daily_runs(lambda: [make_job("a", steps={"Run npm ci": 90}, labels=("windows-latest",))])

    (advice,) = advice_for(workflow(job("a", steps=["run: npm ci"])), runs).recommendations

    assert (advice.kind, advice.edits) == ("cache", ())


def test_a_split_that_shards_one_of_two_long_steps_is_marked_incomplete(apply_advice):
    text = workflow(job("test", steps=["run: npx jest", "run: make docs"]))
    runs = daily_runs(
        lambda: [make_job("test", steps={"Run npx jest": 1000, "Run make docs": 900})]
    )

    assert not apply_advice("split", text, runs).advice.complete


def test_a_long_job_that_most_runs_skip_is_still_split(apply_advice):
    text = workflow(job("lint"), job("test", "if: vars.GO", steps=["run: npx jest"]))
    runs = daily_runs(lambda: [make_job("lint"), make_job("test", 0, 0, "skipped")], 9)
    runs += daily_runs(lambda: [make_job("lint"), make_job("test", steps={"Run npx jest": 2400})])

    assert apply_advice("split", text, runs).advice.elapsed_saved_seconds == 1800 * 6 / 15

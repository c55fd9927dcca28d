"""Test which earlier run is chosen for a comparison."""

import time

from tests.fakes.github_world import job


def add_run(repo, *specs, **facts):
    """Add a run a minute after the last."""
    return repo.run(*specs, at=int(time.time()) - 10**6 + 60 * len(repo.runs), **facts)


def test_only_the_same_series_last_pass_or_failure_is_the_previous_run(repo, laptime):
    previous = add_run(repo)
    add_run(repo, fork=True)
    add_run(repo, job("build", conclusion="cancelled"))
    add_run(repo, workflow="Labeller")
    add_run(repo, branch="fix")
    add_run(repo, event="schedule")
    add_run(repo, status="in_progress")
    run = add_run(repo)
    add_run(repo)

    assert laptime.data(f"run {run.link}")["previous"]["id"] == previous.id


def test_a_previous_run_300_runs_back_is_found(repo, laptime):
    previous = add_run(repo)
    for _ in range(300):
        add_run(repo, conclusion="cancelled")

    assert laptime.data(f"run {add_run(repo).link}")["previous"]["id"] == previous.id


def test_a_previous_run_past_githubs_cap_of_1000_is_found(repo, laptime):
    previous = add_run(repo)
    for _ in range(1020):
        add_run(repo, empty=True, conclusion="cancelled")

    assert laptime.data(f"run {add_run(repo).link}")["previous"]["id"] == previous.id


def test_a_run_that_finishes_later_becomes_the_previous_run(repo, laptime):
    first, slow, run = add_run(repo), add_run(repo, status="in_progress"), add_run(repo)
    assert laptime.data(f"run {run.link}")["previous"]["id"] == first.id

    slow.finish(job("build"))

    assert laptime.data(f"run {run.link}")["previous"]["id"] == slow.id


def test_a_branchs_first_run_is_compared_with_the_default_branch_and_says_so(repo, laptime):
    add_run(repo, job("build", 100))
    add_run(repo, job("build", 500, "failure"))

    text = laptime.text(f"run {add_run(repo, job('build', 130), branch='fix').link}")

    assert "+30s (+30%) against run #1 (the last success on the default branch, main)" in text


def test_after_an_early_failure_the_last_success_is_the_baseline(repo, laptime):
    add_run(repo, job("setup", 10), job("a", 600), job("b", 600))
    add_run(repo, job("setup", 10), job("a", 5, "failure"))
    run = add_run(repo, job("setup", 10), job("a", 660), job("b", 600))

    assert (
        "+1m 0s (+5%) against run #1 (the last success, as the previous run failed early)"
        in laptime.text(f"run {run.link}")
    )


def test_with_no_success_to_fall_back_on_the_change_covers_the_jobs_in_common(repo, laptime):
    add_run(repo, job("setup", 10), job("a", 5, "failure"))
    run = add_run(repo, job("setup", 12), job("a", 660), job("b", 600))

    assert laptime.data(f"run {run.link}")["change_seconds"] == 2
    assert "Not counted: 1 failed last time, 1 new" in laptime.text(f"run {run.link}")


def test_a_matrix_that_grows_is_not_a_slowdown(repo, laptime):
    add_run(repo, *(job(f"test ({n})", 100) for n in range(21)))
    run = add_run(repo, *(job(f"test ({n})", 101) for n in range(63)))

    assert (
        "+21s (+1%) against run #1, over the 21 jobs that passed in both. Not counted: 42 new"
        in laptime.text(f"run {run.link}")
    )


def test_compare_fetches_history_gives_verdicts_and_names_the_step(github, repo, laptime):
    steady = [job("same", 300), job("quick", 300), job("red"), job("old")]
    for n in range(25):
        add_run(repo, job("slow", 600 + n, steps={"Install": 100, "Test": 500 + n}), *steady)
    slow = job("slow", 924, steps={"Install": 400, "Test": 524})
    run = add_run(
        repo, slow, job("same", 310), job("quick", 100), job("red", 9, "failure"), job("young")
    )

    jobs = laptime.data(f"compare {run.link}")["jobs"]

    assert [(job["name"], job["verdict"]) for job in jobs] == [
        ("slow", "slower"), ("quick", "faster"), ("same", "usual"),
        ("old", "gone"), ("red", "not_comparable"), ("young", "new"),
    ]  # fmt: skip
    assert sum("/jobs" in request.path for request in github.log) == 21
    assert "+5m 0s in Install" in laptime.text(f"compare {run.link}")


def test_under_five_earlier_runs_give_no_verdict(repo, laptime):
    for _ in range(4):
        add_run(repo)

    jobs = laptime.data(f"compare {add_run(repo, job('build', 900)).link}")["jobs"]

    assert [job["verdict"] for job in jobs] == ["unknown"]


def test_a_branch_borrows_its_usual_range_from_the_default_branch_and_says_so(repo, laptime):
    for _ in range(6):
        add_run(repo)

    text = laptime.text(f"compare {add_run(repo, job('build', 900), branch='fix').link}")

    assert "slower than usual (54s–1m 7s)" in text
    assert "Usual ranges come from 6 runs on the default branch." in text


def test_a_base_can_be_a_link_or_an_id_with_or_without_its_key(repo, laptime):
    base, _, run = add_run(repo, job("build", 10)), add_run(repo), add_run(repo)

    for written in base.link, f"base:{base.link}", f"base:{base.id}":
        assert laptime.data(f"compare {run.link} {written}")["change_seconds"] == 50

"""Cases about a failure's suspects, and about what is broken or fixed."""

from bot.model.durations import DAY
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.features.failures.cases.table import case

PAYMENTS, SEARCH = pytest_output("test_payments"), pytest_output("test_search")
BOTH = pytest_output("test_payments", "test_search")
LOST_RUNNER = "##[error]The runner has received a shutdown signal."
QUEUE_BOT = "github-merge-queue[bot]"
SKIPPED = job("test", 0, "skipped")


def suspects(world, run):
    return world.failure(run)["suspects"]


def digest(world):
    return world.laptime.data(f"digest {world.repo.name} days:30")


def broken_and_fixed(world):
    data = digest(world)
    return len(data["broken"]), len(data["fixed"])


def commit(world, run, author):
    world.repo.commits.append((run.facts["head_sha"], author, "A change"))
    return run


def after_a_run_of_alice(world, alices_job, **more):
    world.run(actor="zoe")
    world.run({}, alices_job, actor="alice", **more)
    return suspects(world, world.run(PAYMENTS, actor="bob"))


@case(["alice", "bob"], twin=["bob"])
def the_run_before_was_cancelled(world, twin):
    return after_a_run_of_alice(world, job("test", 20, "success" if twin else "cancelled"))


@case(["alice", "bob"], twin=["bob"])
def the_run_before_skipped_the_job(world, twin):
    return after_a_run_of_alice(world, job("test") if twin else SKIPPED)


@case(["alice", "bob"], twin=["bob"])
def the_run_before_is_still_running(world, twin):
    status = "completed" if twin else "in_progress"
    return after_a_run_of_alice(world, job("test", status=status), status=status)


@case(["alice", "bob"], twin=["bob"])
def the_run_before_was_an_outage(world, twin):
    world.run(actor="zoe")
    world.run(SEARCH if twin else "OSError: [Errno 28] No space left on device", actor="alice")
    return suspects(world, world.run(PAYMENTS, actor="bob"))


@case(["carol"], twin=["alice"])
def the_job_reached_another_error_between_two_lost_runners(world, twin):
    world.run(actor="zoe")
    world.run(LOST_RUNNER, actor="alice")
    world.run(LOST_RUNNER if twin else SEARCH, actor="bob")
    run = world.run(LOST_RUNNER, actor="carol")
    world.rerun(run, LOST_RUNNER)
    return suspects(world, run)


@case(["alice", "bob"], twin=["carol"])
def one_push_has_several_commits_and_they_can_be_read(world, twin):
    world.github.files.forbidden = twin
    commit(world, world.run(actor="zoe"), "zoe")
    world.repo.commits.append(("a" * 40, "alice", "Round the total"))
    return suspects(world, commit(world, world.run(PAYMENTS, actor="carol"), "bob"))


@case([(3, ["bob"]), (2, ["alice"])], twin=[(2, ["alice"])])
def two_pushes_break_two_tests_of_one_job(world, twin):
    world.run(actor="zoe")
    world.run(BOTH if twin else PAYMENTS, actor="alice")
    origins = world.failure(world.run(BOTH, actor="bob"))["origins"]
    return [(origin["first_failed"]["number"], origin["suspects"]) for origin in origins]


@case({"payments": ["alice"], "search": ["bob"]}, twin={"payments": ["alice"], "search": ["alice"]})
def the_digest_shows_each_failure_with_its_own_suspects(world, twin):
    world.run({"payments": None, "search": None}, actor="zoe")
    world.run({"payments": PAYMENTS, "search": SEARCH if twin else None}, actor="alice")
    world.run({"payments": PAYMENTS, "search": SEARCH}, actor="bob")
    (broken,) = digest(world)["broken"]
    return {failure["name"]: failure["suspects"] for failure in broken["failures"]}


@case([], twin=["alice"])
def a_nightly_fails_on_an_unchanged_commit(world, twin):
    world.run(event="schedule", actor="cron-editor", sha="a" * 40)
    sha = ("b" if twin else "a") * 40
    world.run({"docs": None}, workflow="Docs", actor="alice", sha=sha)
    nightly = world.run(PAYMENTS, event="schedule", actor="cron-editor", sha=sha)
    assert "cron-editor" not in world.laptime.text(f"why {nightly.link}")
    return suspects(world, nightly)


@case(["alice"], twin=["bob"])
def the_merge_queue_pushed_the_commit(world, twin):
    world.run()
    world.repo.pulls[7], world.repo.pull_authors[7] = "c" * 40, "alice"
    actor = "bob" if twin else QUEUE_BOT
    return suspects(world, world.run(PAYMENTS, actor=actor, title="Round the total (#7)"))


@case(["alice"], twin=[])
def only_its_runs_name_the_author_of_a_queued_pull_request(world, twin):
    main = world.run()
    world.run(pr=8 if twin else 7, actor="alice")
    world.repo.pulls.clear()
    return suspects(world, world.enqueue(7, main, PAYMENTS, head_commit=None))


@case(["alice"], twin=[])
def only_its_queue_entry_names_the_pull_request_of_a_rebased_commit(world, twin):
    world.repo.pulls[7], world.repo.pull_authors[7] = "c" * 40, "alice"
    world.enqueue(7, world.run(), sha=("b" if twin else "a") * 40)
    return suspects(world, world.run(PAYMENTS, actor=QUEUE_BOT, sha="a" * 40, head_commit=None))


@case(["Alice Ng"], twin=[])
def only_the_run_names_the_author_of_a_merged_commit(world, twin):
    world.run()
    head = {"message": "Round", "author": {"name": QUEUE_BOT if twin else "Alice Ng"}}
    return suspects(world, world.run(PAYMENTS, actor=QUEUE_BOT, head_commit=head))


@case(["bob"], twin=["alice"])
def a_failing_test_fails_with_another_kind_of_error(world, twin):
    world.run(actor="zoe")
    world.run(pytest_output("test_sync", error="TimeoutError: no answer"), actor="alice")
    error = "TimeoutError: no answer" if twin else "NameError: name 'x' is not defined"
    return suspects(world, world.run(pytest_output("test_sync", error=error), actor="bob"))


@case(["bob"], twin=["alice"])
def a_push_exceeds_a_size_budget_by_more(world, twin):
    world.run(actor="zoe")
    message = "Error: bundle size budget exceeded by {} bytes"
    world.run(message.format(201), actor="alice")
    return suspects(world, world.run(message.format(201 if twin else 950), actor="bob"))


@case(["alice"], twin=["zoe", "alice"])
def a_job_that_only_runs_nightly_passed_the_night_before(world, twin):
    world.run({"e2e": None}, event="schedule", sha="0" * 40)
    world.run(actor="zoe", sha="a" * 40)
    last_night = job("e2e", 20, "cancelled" if twin else "success")
    world.run({}, last_night, event="schedule", sha="a" * 40)
    world.run(actor="alice", sha="b" * 40)
    return suspects(world, world.run({"e2e": PAYMENTS}, event="schedule", sha="b" * 40))


@case([], twin=["alice"])
def a_nightly_job_has_never_passed(world, twin):
    world.run({"e2e": None} if twin else None, actor="zoe")
    world.run(actor="alice", sha="b" * 40)
    return suspects(world, world.run({"e2e": PAYMENTS}, event="schedule", sha="b" * 40))


@case((1, 0), twin=(0, 1))
def a_push_skips_the_failing_job(world, twin):
    world.run({"test": PAYMENTS, "lint": None})
    world.run({"lint": None}, job("test") if twin else SKIPPED)
    return broken_and_fixed(world)


@case((1, 0), twin=(0, 1))
def a_failing_matrix_is_skipped_and_not_removed(world, twin):
    world.run({"test (3.12)": PAYMENTS, "lint": None})
    world.run({"lint": None}, *([] if twin else [SKIPPED]))
    return broken_and_fixed(world)


@case((1, 0), twin=(0, 1))
def a_job_passes_by_skipping_its_failing_step(world, twin):
    world.run(PAYMENTS)
    world.run().jobs[0]["steps"][0]["conclusion"] = "success" if twin else "skipped"
    return broken_and_fixed(world)


@case((0, 1), twin=(1, 0))
def two_failing_jobs_pass_in_different_runs(world, twin):
    world.run({"test": PAYMENTS, "lint": SEARCH})
    world.run({"lint": None}, SKIPPED)
    world.run({"docs": None}, job("lint", 0, "skipped"), SKIPPED if twin else job("test"))
    return broken_and_fixed(world)


@case(True, twin=False)
def run_says_that_a_skipped_job_is_still_broken(world, twin):
    world.run({"test": PAYMENTS, "lint": None})
    world.run({"lint": None}, job("test") if twin else SKIPPED)
    return "still broken" in world.laptime.text(f"run {world.repo.name}")


@case(0, twin=1)
def a_manual_run_failed_long_ago(world, twin):
    world.run({"deploy": PAYMENTS}, event="workflow_dispatch", days_ago=2 if twin else 20)
    world.run()
    return len(digest(world)["broken"])


@case((True, ["alice"]), twin=(False, []))
def a_pull_request_failed_in_the_merge_queue_and_was_not_pushed_to(world, twin):
    main = world.run()
    world.run(pr=7)
    world.repo.pull_authors[7] = "alice"
    world.enqueue(7, main, PAYMENTS)
    if twin:
        world.run(pr=7)
    command = f"why {world.repo.name} pr:7"
    text, failures = world.laptime.text(command), world.laptime.data(command)["failures"]
    assert "gh-readonly-queue" not in text
    return "merge queue, #7" in text, [name for item in failures for name in item["suspects"]]


@case(3, twin=2)
def queue_entries_of_different_pull_requests_form_no_streak(world, twin):
    main = world.run()
    world.enqueue(8 if twin else 7, main, SEARCH)
    run = world.enqueue(8, main, PAYMENTS)
    return world.laptime.data(f"why {run.link}")["first_failed"]["number"]


@case(True, twin=False)
def an_old_result_says_its_date(world, twin):
    run = world.repo.run(at=int(world.github.clock()) - (DAY // 2 if twin else 9 * DAY))
    title = world.laptime.ask(f"run {run.link}").title
    return title.endswith(run.facts["updated_at"][:4])


@case(True, twin=False)
def a_partial_rerun_says_that_the_time_is_its_own(world, twin):
    run = world.run({"test": PAYMENTS, "build": None})
    world.rerun(run, {"test": None} | ({"build": None} if twin else {}))
    return "re-run" in world.laptime.ask(f"run {run.link}").title


@case((0, 1), twin=(1, 0))
def a_cache_hit_skips_the_installation_that_failed(world, twin):
    steps = dict.fromkeys(("Detect changes" if twin else "Cache packages", "Install packages"), 9)
    world.run({}, job("test", 18, "failure", steps=steps))
    world.run({}, job("test", 18, steps=steps)).jobs[0]["steps"][1]["conclusion"] = "skipped"
    return broken_and_fixed(world)

"""Cases about what a subscribed channel is told, and who is mentioned there."""

from bot.notify.watches.checks import check_repo
from tests.fakes.github_logs import pytest_output
from tests.features.failures.cases.diagnoses import DISK_FULL, LOGIN, NETWORK, SHUTDOWN, TIMEOUT
from tests.features.failures.cases.table import case
from tests.harness import IN_SLACK

UNIDENTIFIED = "The check did its work"


@case([[], ["alice"], None], twin=[[], None, None])
def a_commit_fills_the_disk_of_main_on_every_push(world, twin):
    world.subscribe()
    log = NETWORK if twin else DISK_FULL
    return [world.mentioned(world.run(log, actor=name)) for name in ("alice", "bob", "carol")]


@case(["alice"], twin=None)
def a_pull_request_loses_its_runner_again_in_a_rerun(world, twin):
    world.subscribe()
    world.mentioned(run := world.run(SHUTDOWN, pr=7, actor="alice"))
    return world.mentioned(world.rerun(run, NETWORK if twin else SHUTDOWN))


def after_alice_broke_main(world, first, second):
    world.subscribe({"test": None, "lint": None})
    world.mentioned(world.run({"lint": None} | first, actor="alice"))
    return world.mentioned(world.run({"lint": None} | second, actor="bob"))


@case(["bob"], twin=None)
def a_push_to_a_red_main_exceeds_the_budget_by_more(world, twin):
    logs = (f"Error: size budget exceeded by {size} bytes" for size in (201, 201 if twin else 950))
    return after_alice_broke_main(world, *({"test": log} for log in logs))


@case(["bob"], twin=None)
def a_push_to_a_red_main_changes_the_kind_of_error(world, twin):
    log = TIMEOUT if twin else pytest_output("test_sync", error="NameError: name 'x'")
    return after_alice_broke_main(world, {"test": TIMEOUT}, {"test": log})


@case(["bob"], twin=None)
def a_push_breaks_another_job_while_an_unidentified_failure_lasts(world, twin):
    second = {"test": UNIDENTIFIED, "lint": None if twin else LOGIN}
    return after_alice_broke_main(world, {"test": UNIDENTIFIED}, second)


@case(["bob"], twin=None)
def a_pull_request_still_fails_after_main_was_fixed(world, twin):
    world.subscribe()
    world.run(LOGIN, actor="alice")
    world.run(LOGIN, pr=7, actor="bob")
    world.mentioned(world.run(LOGIN if twin else None, actor="alice"))
    return world.mentioned(world.run(LOGIN, pr=7, actor="bob"))


@case(True, twin=False)
def a_watched_pull_request_fails_in_the_merge_queue(world, twin):
    main = world.run()
    world.run(pr=7)
    world.laptime.ask(f"watch {world.repo.name}#7", IN_SLACK)
    world.continue_from_now()
    world.enqueue(8 if twin else 7, main, LOGIN)
    seen = len(world.slack.posts)
    world.laptime.call(check_repo(world.laptime.app, world.repo.id))
    world.laptime.deliver(ignore_delays=True)
    return any("test_login" in post.text for post in world.slack.posts[seen:])

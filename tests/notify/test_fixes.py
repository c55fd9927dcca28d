"""A channel hears "fixed" only when what was failing has passed."""

import pytest

from tests.fakes.github_world import job
from tests.harness import IN_SLACK

FAILED, SKIPPED = job("test", conclusion="failure"), job("test", 0, "skipped")


@pytest.mark.parametrize("polls_between", [True, False])
def test_a_push_that_skips_the_failing_job_is_no_fix(repo, laptime, new_titles, polls_between):
    laptime.ask("subscribe acme/widgets on:changes", IN_SLACK)
    titles = []
    for test_job in (FAILED, SKIPPED, FAILED, SKIPPED, job("test")):
        repo.run(job("lint"), test_job)
        titles += new_titles() if polls_between else []

    assert titles + new_titles() == [
        "❌ widgets · CI #1 failed after 1m 0s: broke main",
        "✅ widgets · CI #5 passed in 1m 0s: fixed",
    ]


def test_one_pull_requests_queue_entry_does_not_fix_anothers(repo, slack, laptime, new_titles):
    laptime.ask("subscribe acme/widgets on:changes event:merge_group branch:*", IN_SLACK)
    for number, test_job in ((7, FAILED), (8, FAILED), (9, job("test")), (7, job("test"))):
        branch = f"gh-readonly-queue/main/pr-{number}-{len(repo.runs):040x}"
        repo.run(test_job, branch=branch, event="merge_group")
        laptime.notify()

    assert new_titles() == [
        "❌ widgets · CI #1 failed after 1m 0s",
        "❌ widgets · CI #2 failed after 1m 0s",
        "✅ widgets · CI #4 passed in 1m 0s: fixed",
    ]
    assert "merge queue, #7" in slack.posts[0].text

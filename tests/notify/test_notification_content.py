"""Failure and fix notifications show the result, and leave the timings to `run`."""

from tests.fakes.github_world import job
from tests.harness import IN_SLACK


def test_failures_and_fixes_have_no_timings_and_no_gate_job(github, repo, slack, laptime):
    repo.run(job("lint"), job("test"))
    laptime.ask("subscribe acme/widgets on:all", IN_SLACK)
    laptime.catch_up()
    failed = repo.run(job("test", 60, "failure"), job("ci-ok", 4, "failure", created=61, start=63))
    github.logs.set(failed, "ci-ok", "Error: a needed job failed")
    laptime.notify()
    for _ in range(2):
        repo.run(job("lint"), job("test"))
        laptime.notify()

    failure, fix, ordinary = slack.posts
    assert "The job test" in failure.text
    assert "ci-ok" not in failure.text
    assert "failed because another job did" in laptime.text(f"why {failed.link}")
    assert "It was broken for" in fix.text
    for post in failure, fix:
        assert "Total run time" not in post.text
        assert not {"Compare", "Timeline", "Matrix"} & set(post.buttons)
    assert "Total run time 2m 0s (the sum of 2 jobs)" in ordinary.text
    assert {"Compare", "Timeline"} <= set(ordinary.buttons)

"""Reading test reports in the background."""

import pytest

from bot.model.caller import SYSTEM
from bot.notify.test_reports import ReportCollector
from tests.fakes.github import TOKEN
from tests.fakes.github_artifacts import junit
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually


@pytest.fixture
def collect(github, repo, slack, laptime):
    """Poll, let the collector finish, and return the ids of all artifacts downloaded so far."""
    slack.command("subscribe acme/widgets")
    repos = [laptime.call(laptime.app.history(SYSTEM).repo(repo.name))]
    collector = ReportCollector(laptime.app, lambda: repos)

    def step():
        laptime.poll()
        laptime.call(collector.step())
        laptime.call(collector.tasks.wait())
        return github.artifacts.downloads

    return step


def upload(github, repo, result):
    run = repo.run(job("test", 60, "failure" if result == "failed" else "success"))
    return github.artifacts.add(run, "junit", junit({"a": result}))


def test_a_failure_is_read_at_once_and_passes_in_batches(github, repo, clock, collect):
    first = upload(github, repo, "passed")
    assert collect() == [first]

    passed, failed = upload(github, repo, "passed"), upload(github, repo, "failed")
    assert collect() == [first, failed]

    clock.advance(301)
    assert collect() == [first, failed, passed]

    clock.advance(301)
    github.log.clear()
    collect()
    assert not any("artifacts" in request.path for request in github.log)


def test_with_under_half_of_the_quota_only_failures_are_read(github, repo, clock, collect):
    github.used[TOKEN] = 3000
    passed, failed = upload(github, repo, "passed"), upload(github, repo, "failed")
    assert collect() == [failed]

    github.used[TOKEN] = 0
    clock.advance(301)
    assert collect() == [failed, passed]


def test_serve_reads_the_reports_of_a_subscribed_repository(github, repo, slack, configure, spawn):
    configure('[[subscription]]\nchannel = "slack:C1"\nrepo = "acme/widgets"')
    artifact = upload(github, repo, "failed")

    spawn().ready()

    assert eventually(lambda: github.artifacts.downloads) == [artifact]

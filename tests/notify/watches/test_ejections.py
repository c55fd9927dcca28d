"""`on:ejections` and a pull request's watch tell of its failures in the merge queue."""

import pytest

from bot.model.events import MERGE_QUEUE_BOT
from tests.fakes.github import missing_permission
from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.live_runs import HOUR, ago, running, title

EJECTED = "❌ widgets · Pull request #7 by maya failed in the merge queue"


@pytest.fixture
def queue_run(repo):
    repo.pulls[7], repo.pull_authors[7] = "a" * 40, "maya"

    def add(conclusion="failure", number=7, base="main", **more):
        branch = f"gh-readonly-queue/{base}/pr-{number}-{len(repo.runs):040x}"
        more |= {"branch": branch, "event": "merge_group", "actor": MERGE_QUEUE_BOT}
        return repo.run(job("test", conclusion=conclusion), **more)

    return add


def test_only_failed_queue_runs_are_told_each_once(repo, slack, laptime, queue_run, new_posts):
    laptime.ask("subscribe acme/widgets on:ejections mention:U5", IN_SLACK)
    repo.run(job("build", conclusion="failure"))
    queue_run("success")
    queue_run("cancelled")
    queue_run(base="release/2")
    queue_run()

    (post,) = new_posts(laptime, slack)

    assert (title(post), len(post.pings)) == (EJECTED, 1)
    assert "test" in post.text
    assert not new_posts(laptime, slack)


@pytest.mark.parametrize(
    ("options", "posts"),
    [
        ("on:ejections branch:release/*", 1),
        ("on:ejections,all branch:release/*", 1),
        ("on:ejections,failures branch:*", 1),
        ("on:ejections event:merge_group", 1),
        ("on:ejections branch:* workflow:Docs", 0),
        ("on:failures branch:release/*", 0),
    ],
)
def test_filters_see_the_target_branch(slack, laptime, queue_run, new_posts, options, posts):
    laptime.ask(f"subscribe acme/widgets {options}", IN_SLACK)
    queue_run(base="release/2")
    queue_run("success", base="release/2")

    assert list(map(title, new_posts(laptime, slack))) == [EJECTED] * posts


def test_it_is_told_without_permission_to_read_the_author(
    github, slack, laptime, queue_run, new_posts
):
    laptime.ask("subscribe acme/widgets on:ejections", IN_SLACK)
    refusal = "pull_requests=read"
    github.interfere = lambda sent: missing_permission(refusal) if "/pulls" in sent.path else None
    queue_run()

    assert list(map(title, new_posts(laptime, slack))) == [EJECTED.replace(" by maya", "")]


def test_a_watch_hears_of_its_own_pull_request_each_time(slack, laptime, queue_run, new_posts):
    queue_run(at=ago(HOUR))
    laptime.ask("watch https://github.com/acme/widgets/pull/7", IN_SLACK)
    queue_run(number=8)
    queue_run("cancelled")
    assert not new_posts(laptime, slack)

    for _ in range(2):
        queue_run()
        (post,) = new_posts(laptime, slack)
        assert title(post) == EJECTED
        assert "From your watch" in post.text
    assert not new_posts(laptime, slack)


def test_a_watch_names_the_queue_entry_and_tells_its_failure_once_without_a_rerun_button(
    repo, slack, configure, start, queue_run, new_posts
):
    configure('rerun_users = ["slack:U1"]')
    laptime = start()
    repo.run(at=ago(HOUR), event="pull_request", branch="topic", sha=repo.pulls[7])
    queue_run(at=ago(HOUR // 2))

    answer = laptime.text("watch https://github.com/acme/widgets/pull/7", IN_SLACK)
    assert "CI #2 · merge queue, #7" in answer

    run = queue_run()
    (post,) = new_posts(laptime, slack)
    assert title(post) == EJECTED
    assert not post.buttons
    actions = laptime.ask(f"why {run.link}", IN_SLACK).actions
    assert "rerun" not in [action.verb for action in actions]


def test_a_watch_hears_once_of_a_queue_run_that_it_saw_running(repo, slack, laptime, new_posts):
    repo.pulls[7], repo.pull_authors[7] = "a" * 40, "maya"
    repo.run(at=ago(HOUR), event="pull_request", branch="topic", sha=repo.pulls[7])
    laptime.ask("watch https://github.com/acme/widgets/pull/7", IN_SLACK)
    queued = {"event": "merge_group", "branch": f"gh-readonly-queue/main/pr-7-{'b' * 40}"}
    run = running(repo, **queued)
    assert not new_posts(laptime, slack)

    end_job(run, "test", "failure")
    assert not new_posts(laptime, slack)
    end_run(run)

    assert list(map(title, new_posts(laptime, slack))) == [EJECTED]

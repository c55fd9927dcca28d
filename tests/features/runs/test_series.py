"""Test which runs form a series and which run gives its latest result."""

import time

import pytest

from bot.model.durations import DAY
from bot.model.refs import ref_family
from tests.fakes.github import failure
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

PASS, FAIL = job("build"), job("build", conclusion="failure")


def ago(days):
    return int(time.time() - days * DAY)


def broken(laptime):
    return [(r["workflow"], r["event"]) for r in laptime.data("digest acme/widgets")["broken"]]


def test_a_nightly_stays_broken_while_pushes_pass(repo, laptime):
    for days in 3, 2, 1:
        repo.run(FAIL, event="schedule", at=ago(days - 0.2), sha="a" * 40)
        repo.run(PASS, at=ago(days - 0.5), sha="a" * 40)

    assert broken(laptime) == [("CI", "schedule")]
    assert laptime.data("flaky acme/widgets")["jobs"] == []
    assert "CI on main (schedule) #5 · red for 2d" in laptime.text("digest acme/widgets")
    assert "On schedule it is broken: run #5 did not pass." in laptime.text("run acme/widgets")


@pytest.mark.parametrize(
    ("ref", "event", "family"),
    [
        ("v1.0.0", "push", "v*"),
        ("2.10.3-rc.1", "push", "*"),
        ("v1.2.3rc1", "workflow_dispatch", "v*"),
        ("@acme/api@1.2.3", "push", "@acme/api@*"),
        ("api-v1.2.3", "push", "api-v*"),
        ("sdk/go/v1.2.3", "push", "sdk/go/v*"),
        ("v2.0", "release", "*"),
        ("gh-readonly-queue/main/pr-12-0abc", "merge_group", "gh-readonly-queue/main/*"),
        ("3.12", "push", None),
        ("1.2.3.x", "push", None),
        ("release/v1.2.3", "push", None),
        ("dependabot/npm/left-pad-v1.2.3", "push", None),
        ("v1.2.3", "pull_request", None),
    ],
)
def test_version_tags_and_queued_merges_are_families_and_branches_are_not(ref, event, family):
    assert ref_family(ref, event) == family


@pytest.mark.parametrize(
    ("event", "first", "second"),
    [
        ("push", "v1.0.0", "v1.1.0"),
        ("release", "v1.0.0", "v1.1.0"),
        ("merge_group", "gh-readonly-queue/main/pr-1-aa", "gh-readonly-queue/main/pr-1-bb"),
    ],
)
def test_a_tag_follows_the_tag_before_and_can_fix_it(repo, slack, laptime, event, first, second):
    earlier = repo.run(PASS, job("ship", 5, "failure"), branch=first, event=event, at=ago(2))
    repo.run(PASS, at=ago(1))
    laptime.ask("subscribe acme/widgets branch:*", IN_SLACK)
    run = repo.run(PASS, branch=second, event=event)
    laptime.notify()

    assert laptime.data(f"run {run.link}")["previous"]["id"] == earlier.id
    assert ["fixed" in post.text.partition("\n")[0] for post in slack.posts] == [True]


def test_a_branch_name_prefers_the_repositorys_own_branch_to_a_fork(repo, slack, laptime):
    ours = repo.run(PASS, branch="develop", at=ago(0.5))
    laptime.ask("subscribe acme/widgets on:all branch:develop,release/*", IN_SLACK)
    for branch in "develop", "release/1":
        repo.run(FAIL, branch=branch, event="pull_request", fork=True)
    laptime.notify()

    assert slack.posts == []
    assert laptime.data("run acme/widgets branch:develop")["run"]["id"] == ours.id
    assert [r["id"] for r in laptime.data("runs acme/widgets branch:develop")["runs"]] == [ours.id]
    assert laptime.data("cost acme/widgets branch:develop days:1")["billable_minutes"] == 1
    assert laptime.data("run acme/widgets branch:release/1")["run"]["number"] == 3


def test_any_branch_includes_a_forks_main_but_not_comments(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:all branch:*", IN_SLACK)
    repo.run(event="pull_request", fork=True)
    repo.run(event="issue_comment")
    laptime.notify()

    assert ["main (fork)" in post.text for post in slack.posts] == [True]


@pytest.mark.parametrize("state", ["deleted", "disabled_manually", "disabled_inactivity"])
def test_a_workflow_that_is_gone_is_neither_broken_nor_the_main_one(repo, laptime, state):
    repo.run(job("build", 900, "failure"), workflow="Old", at=ago(10))
    repo.run(PASS)
    assert broken(laptime) == [("Old", "push")]

    repo.workflow_states["Old"] = state

    assert broken(laptime) == []
    assert laptime.data("run acme/widgets")["run"]["workflow"] == "CI"


def test_a_workflow_that_a_ruleset_requires_has_a_previous_run_and_a_name(repo, laptime):
    repo.workflow_states["Policy"] = "required"
    facts = {"workflow": "Policy", "event": "pull_request", "branch": "fix"}
    first, second = repo.series([[PASS]] * 2, **facts)
    repo.run(event="pull_request", branch="fix")

    assert laptime.data("run acme/widgets workflow:policy")["run"]["id"] == second.id
    assert laptime.data(f"run {second.link}")["previous"]["id"] == first.id


@pytest.mark.parametrize(
    ("jobs", "facts", "words"),
    [
        ([], {"empty": True, "conclusion": "startup_failure"}, "failed to start"),
        ([FAIL], {"conclusion": "timed_out"}, "timed out"),
        ([job("build", 1800, "cancelled")], {}, "likely timed out"),
    ],
)
def test_the_latest_result_can_be_any_kind_of_failure(repo, laptime, jobs, facts, words):
    repo.run(PASS, at=ago(0.5))
    repo.run(*jobs, **facts)

    assert f"CI #2 {words}" in laptime.ask("run acme/widgets").title
    assert broken(laptime) == [("CI", "push")]


@pytest.fixture
def stale_runs(repo):
    """Add twenty daily runs, of which GitHub's filtered lists return only the first ten."""
    runs = repo.series([[job("build", 60)]] * 10 + [[job("build", 600)]] * 10, every=DAY)
    repo.indexed_until = ago(10.5)
    return runs


def test_a_stale_list_hides_neither_the_latest_run_nor_its_previous(stale_runs, laptime):
    found = laptime.data("run acme/widgets")

    assert (found["run"]["number"], found["previous"]["number"]) == (20, 19)
    assert found["change_seconds"] == 0


def test_a_stale_list_is_detected_however_far_back_the_previous_run_is(repo, stale_runs, laptime):
    for _ in range(120):
        repo.run(empty=True, branch="other")
    run = repo.run(job("build", 600))

    assert laptime.data(f"run {run.link}")["previous"]["number"] == 20


def test_a_stale_list_hides_no_run_of_a_branch_or_a_commit(stale_runs, laptime):
    sha = stale_runs[-1].facts["head_sha"]

    assert laptime.data("runs acme/widgets branch:main")["runs"][0]["number"] == 20
    assert laptime.data(f"jobs https://github.com/acme/widgets/commit/{sha}")["run"]["number"] == 20


def test_a_list_that_has_the_run_itself_needs_no_check(github, repo, laptime):
    run = repo.series([[PASS]] * 3)[-1]

    laptime.ask(f"run {run.link}")

    assert ["created=" in request.path for request in github.log if "/runs?" in request.path] == [
        True
    ]


def test_the_smaller_page_is_remembered_and_leaves_pull_requests_alone(github, repo, start):
    pull = {"number": 7, "base": {"ref": "main", "repo": {"id": repo.id}}}
    run = repo.run(pull_requests=[pull])
    start().ask(f"jobs {run.link}")
    github.interfere = lambda request: (
        failure(502) if request.query.get("per_page") == "50" else None
    )
    start().ask("runs acme/widgets")
    github.log.clear()

    laptime = start()
    laptime.ask("runs acme/widgets")

    (listed,) = (request for request in github.log if "/runs?" in request.path)
    assert listed.path.endswith("per_page=30&exclude_pull_requests=true")
    assert laptime.call(laptime.app.cache.runs.find(repo.id, run.id)).pull_requests[0].number == 7


def test_a_persons_pattern_includes_their_private_repositories(github, laptime):
    github.people.add("sam")
    for name, visibility in ("sam/open", "public"), ("sam/own", "private"), ("acme/x", "private"):
        github.repo(name, visibility).run()

    listed = laptime.data("runs sam/*")["runs"]

    assert {run["repo"] for run in listed} == {"sam/open", "sam/own"}

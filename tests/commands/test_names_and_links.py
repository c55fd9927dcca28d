"""Test that commands accept names and links in the forms that people type."""

import pytest

from bot.model.errors import UsageError
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

REPO_URL = "https://github.com/acme/widgets"


def subscribe(laptime, slack, options):
    laptime.ask(f"subscribe {options} on:all", IN_SLACK)

    def posted_titles():
        laptime.notify()
        return [post.text.partition("\n")[0] for post in slack.posts]

    return posted_titles


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ('"Lint, Test &amp; Pack"', ["Lint, Test & Pack"]),
        ('"!lint, test & pack"', ["Lint", "🚀 Ship"]),
        ('"Lint, Test & Pack,:rocket: Ship"', ["Lint, Test & Pack", "🚀 Ship"]),
        ('"Lint, :rocket:*"', ["Lint", "🚀 Ship"]),
    ],
)
def test_a_subscription_takes_names_with_commas_and_emoji(repo, slack, laptime, typed, expected):
    names = ["Lint", "Lint, Test & Pack", "🚀 Ship"]
    repo.workflows |= {name: number for number, name in enumerate(names, start=1)}
    titles = subscribe(laptime, slack, f"acme/widgets workflow:{typed}")
    for name in names:
        repo.run(workflow=name)

    text = " ".join(titles())
    assert [name for name in names if f" {name} #" in text] == expected


@pytest.mark.parametrize(
    ("name", "typed"),
    [("🚀 Ship", ":rocket: Ship"), ("⚙️ Set up", ":gear: set"), ("test:x:unit", "test:x:unit")],
)
def test_a_name_with_an_emoji_is_found_as_slack_sends_it(repo, laptime, name, typed):
    repo.run(job("other", 900))
    repo.run(job(name), job("other"), workflow=name)

    found = laptime.data(f'job acme/widgets workflow:"{typed}" name:"{typed}"')

    assert (found["run"]["workflow"], found["job"]["name"]) == (name, name)


@pytest.mark.parametrize("command", ["run {link}", "runs acme/widgets", "digest acme/widgets"])
@pytest.mark.parametrize("event", ["workflow_dispatch", "push"])
def test_a_workflow_keeps_its_name_under_a_run_name(repo, laptime, command, event):
    run = repo.run(workflow="Deploy", event=event, title="Ship build 7", name="Ship build 7")

    data = laptime.data(command.format(link=run.link))

    (found,) = data.get("workflows") or data.get("runs") or [data["run"]]
    assert found["workflow"] == "Deploy"


@pytest.mark.parametrize(
    "path", ["runs/{}?check_suite_focus=true", "pull/3/checks?check_run_id={}"]
)
def test_an_old_link_to_a_job_leads_to_its_run(repo, laptime, path):
    run = repo.run(job("lint"), job("test"))
    repo.run()
    link = f"{REPO_URL}/{path.format(run.jobs[1]['id'])}"

    assert laptime.data(f"run {link}")["run"]["id"] == run.id
    assert laptime.data(f"job {link}")["job"]["name"] == "test"


@pytest.mark.parametrize(
    "path",
    [
        "actions/workflows/pages/pages-build-deployment",
        "actions/workflows/pages/pages-build-deployment/badge.svg",
        "actions/workflows/pages-build-deployment.yml/badge.svg",
        "blob/main/.github/workflows/pages-build-deployment.yml",
    ],
)
def test_a_workflow_link_is_accepted_in_any_form(repo, laptime, path):
    repo.run(job("build", 900))
    run = repo.run(workflow="pages-build-deployment", event="dynamic")

    assert laptime.data(f"run {REPO_URL}/{path}")["run"]["id"] == run.id


def test_a_number_after_a_run_is_the_base(repo, laptime):
    *_, run = repo.series([[job("build")]] * 4)

    for named in run.link, f"acme/widgets {run.id}", "acme/widgets #4", "acme/widgets number:4":
        found = laptime.data(f"compare {named} #1")
        assert (found["run"]["number"], found["base"]["number"]) == (4, 1)
    assert laptime.data("compare acme/widgets #2")["run"]["number"] == 2


@pytest.mark.parametrize(
    "place", [f"{REPO_URL}/pull/3", "acme/widgets#3", f"{REPO_URL}/commit/abcdef1"]
)
def test_a_pull_request_or_a_commit_is_never_subscribed_to_silently(repo, slack, laptime, place):
    with pytest.raises(UsageError, match="/ci watch"):
        laptime.ask(f"subscribe {place}", IN_SLACK)

    assert laptime.data("subscriptions")["subscriptions"] == []
    assert "taken to mean its repository" in laptime.text(f"digest {place}")


def test_a_link_to_a_workflow_or_a_branch_narrows_a_subscription(repo, slack, laptime):
    filters = [
        laptime.ask(f"subscribe {REPO_URL}/{path}", IN_SLACK).data["subscriptions"][0]["filters"]
        for path in ("actions/workflows/ci.yml", "tree/release/2.1", "actions?query=event%3Apush")
    ]

    assert [(parsed["workflow"], parsed["branch"], parsed["event"]) for parsed in filters] == [
        (("ci.yml",), (), ()),
        ((), ("release/2.1",), ()),
        ((), (), ("push",)),
    ]


def test_runs_are_picked_by_status_and_actor_across_repositories(github, repo, laptime):
    failed = job("build", conclusion="failure")
    other = github.repo("acme/api")
    wanted = [
        other.run(failed, actor="Sam"),
        repo.run(empty=True, actor="Sam", conclusion="timed_out"),
    ]
    repo.run(failed)
    running = repo.run(actor="Sam", status="in_progress")

    def ids(options):
        return [run["id"] for run in laptime.data(f"runs {options}")["runs"]]

    assert ids("acme/* status:Failure actor:@sam") == [run.id for run in reversed(wanted)]
    assert ids("acme/widgets acme/api status:running") == [running.id]
    assert "api / CI #1 · failed · Fix the widget · main · by Sam" in laptime.text("runs acme/*")
    with pytest.raises(UsageError, match="Did you mean failed"):
        ids("acme/widgets status:faild")

"""An automatic re-run, in the real `laptime serve`."""

from tests.fakes.github_world import job
from tests.fakes.loopback import eventually

SETTINGS = """
subscription = [{channel = "slack:C1", repo = "acme/widgets", on = "failures"}]
retry = [{repos = ["acme/*"], workflows = ["CI"]}]
"""
WORKFLOW = "on: push\njobs: {test: {steps: [{run: pytest}]}}"
NETWORK = "fatal: unable to access 'x.git': Could not resolve host: github.com"


def test_serve_reruns_an_outage_says_so_and_counts_each_decision(
    github, repo, slack, configure, watching
):
    github.files.put(repo, {".github/workflows/ci.yml": WORKFLOW})
    configure(SETTINGS)
    serve = watching()

    own, fork = (
        repo.run(job("test", 1, "failure"), status="in_progress", **options)
        for options in ({}, {"fork": True, "event": "pull_request", "branch": "topic"})
    )
    for run in own, fork:
        github.logs.set(run, "test", NETWORK)
        run.finish(conclusion="failure")

    for decision in "started", "fork":
        eventually(lambda name=f'reruns_total{{decision="{decision}"}}': serve.metric(name) == 1)
    eventually(lambda: slack.posts)
    assert "started a re-run" in slack.posts[0].text
    assert (github.reruns.requests, len(slack.posts)) == ([own.id], 1)

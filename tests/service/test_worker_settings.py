"""A worker follows the settings of `serve`."""

from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually
from tests.fakes.slack import refusal


def test_a_worker_posts_no_log_lines_when_serve_reads_no_logs(postgres, github, repo, slack, spawn):
    serve = spawn(LAPTIME_READ_LOGS="false", LAPTIME_DATA_DIR="one").ready()
    spawn("worker", LAPTIME_DATA_DIR="two").ready()
    slack.command("subscribe acme/widgets on:all")
    # Slack refuses the post until `serve` has gone, so the worker is the one to write it.
    slack.interfere = lambda method, _: (
        refusal("fatal_error") if method == "chat.postMessage" else None
    )
    failed = repo.run(job("test", conclusion="failure"))
    github.logs.set(failed, "test", pytest_output("test_payroll"))
    eventually(lambda: slack.calls["chat.postMessage"])
    assert serve.terminate() == 0
    slack.interfere = lambda *_: None

    eventually(lambda: slack.posts, 30)

    assert "test_payroll" not in slack.posts[0].text
    assert not [asked for asked in github.log if asked.path.endswith("/logs")]

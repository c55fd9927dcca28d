"""A commit's message, in the real `laptime serve`."""

import random
import threading

from tests.fakes.github_events import end_job, end_run, job_webhook, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.loopback import eventually

SECRET = "a secret for the hook"
SHA = "82b1299" + "0" * 33


def test_three_workflows_make_one_post_in_each_chat_across_a_kill_and_unreliable_webhooks(
    github, repo, slack, discord, environment, subscribe, spawn
):
    slack.scopes.add("channels:history")
    slack.limits_rates = discord.limits_rates = discord.shows_history = True
    environment(GITHUB_WEBHOOK_SECRET=SECRET, LAPTIME_POLL_SECONDS=3600)
    subscribe({"slack:C1": "commits", "discord:101": "commits"})
    serve, accepted, rng = spawn().ready(), threading.Event(), random.Random(3)
    eventually(lambda: any("/runs?" in asked.path for asked in github.log))

    def kill_before_recording():
        serve.popen.kill()
        accepted.set()

    slack.after_post = kill_before_recording
    jobs = [f"test ({n})" for n in range(20)]
    runs = [running(repo, *jobs, workflow=name, sha=SHA) for name in ("CI", "Lint", "Docs")]
    hooks = [github.webhook(run, SECRET) for run in runs]
    hooks += [job_webhook(run, row, SECRET) for run in runs for row in run.jobs[:10]]
    serve.post("/github/webhook", *hooks[0])
    assert accepted.wait(30)
    serve.kill()
    slack.after_post = lambda: None
    serve = spawn().ready()

    def send(events):
        for event in rng.sample(events * 2, 2 * len(events)):
            assert serve.post("/github/webhook", *event).status_code == 202

    failed = job_webhook(runs[0], end_job(runs[0], jobs[3], "failure"), SECRET)
    github.logs.set(runs[0], jobs[3], pytest_output("test_refresh"))
    send([failed])
    eventually(lambda: len(slack.posts) == len(discord.posts) == 2)
    hooks += [github.webhook(end_run(run), SECRET) for run in runs]
    hooks += [job_webhook(run, row, SECRET) for run in runs for row in run.jobs]
    send(hooks)
    eventually(lambda: all("Total" in chat.posts[0].now.text for chat in (slack, discord)))
    eventually(lambda: not serve.metric("queue_depth"))

    for chat in slack, discord:
        post, reply = chat.posts
        rows = [
            line[0] + line.split()[1]
            for line in post.now.text.splitlines()
            if " #1" in line or "[#1" in line
        ]
        assert (rows, "Total run time 1h 0m 0s" in post.now.text) == (
            ["❌CI", "✅Lint", "✅Docs"],
            True,
        )
        assert (reply.parent, "refresh" in reply.text, chat.slowed) == (post.id, True, 0)

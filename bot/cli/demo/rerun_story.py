"""Plays an automatic re-run: a network error fails a run, and Laptime's re-run passes."""

from bot.app import App
from bot.cli.demo.channel import DEMO_USER
from bot.cli.demo.samples import Sample, SampleRun, job_payload, run_payload
from bot.github.payloads import iso_timestamp
from bot.model.durations import MINUTE
from bot.model.subscription import Subscription
from bot.notify.deliver import DeliveryHooks, deliver
from bot.notify.diagnose import diagnose, due_diagnoses
from bot.notify.ingest import ingest
from bot.notify.reruns import RerunHooks, rerun_if_due

REPO_NAME = "sample/web"
_WORKFLOW = (
    b"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: pytest\n"
)
_OUTAGE_LOG_LINES = (
    "fatal: unable to access 'https://github.com/sample/lib.git/': "
    "Could not resolve host: github.com",
    "##[error]Process completed with exit code 128.",
)


async def play_rerun(app: App, samples: dict[str, Sample]) -> None:
    """Post a failure to the demo's channel, re-run it, and edit the message with the result."""
    now, index = int(app.clock()), len(samples) + 1
    repo = {"id": index, "full_name": REPO_NAME, "private": False, "default_branch": "main"}
    workflow = {"id": index, "name": "CI", "path": ".github/workflows/ci.yml"}
    sample = samples.setdefault(REPO_NAME, Sample(repo, workflow, []))
    await app.history(DEMO_USER).repo(REPO_NAME)
    await app.state.subscriptions.subscribe(
        [Subscription(DEMO_USER.channel, REPO_NAME, since=now - 10 * MINUTE)]
    )
    await ingest(app, sample.repo["id"])
    run = SampleRun([], [])
    sample.runs.append(run)
    for began, result in (now - 5 * MINUTE, "failure"), (now - 2 * MINUTE, "success"):
        _add_attempt(sample, run, began, result)
        await ingest(app, sample.repo["id"])
        for key in await due_diagnoses(app):
            await diagnose(app, key)
        for rerun_key in await app.state.reruns.due():
            await rerun_if_due(app, rerun_key, RerunHooks())
        await deliver(app, DEMO_USER.channel, DeliveryHooks())


def _add_attempt(sample: Sample, run: SampleRun, began: int, result: str) -> None:
    attempt = len(run.attempts) + 1
    new = run_payload(sample, 40 + len(sample.runs), began, "Add a dark theme")
    payload = run.attempts[0] if run.attempts else new
    times = {"run_started_at": iso_timestamp(began), "updated_at": iso_timestamp(began + 100)}
    run.attempts.append(payload | times | {"run_attempt": attempt, "conclusion": result})
    job = job_payload("test", began, began + 5, {"Run pytest": 95}, ["ubuntu-latest"], result)
    ids = {"id": payload["id"] * 1000 + attempt, "run_attempt": attempt}
    run.jobs.append(job | ids | ({"log": _OUTAGE_LOG_LINES} if result == "failure" else {}))
    sample.files[payload["head_sha"]] = _WORKFLOW

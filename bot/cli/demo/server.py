"""An in-process stand-in for the parts of GitHub's API that the demo uses."""

from collections.abc import Mapping

from bot.cli.demo import test_reports
from bot.cli.demo.samples import Json, Sample


def respond(samples: Mapping[str, Sample], path: str, query: Mapping[str, str]) -> object:
    """Return the JSON or bytes for an API path, or None if the path is not found."""
    match path.lower().removeprefix("/api/v3/").split("/"):
        case ["orgs", "sample", "repos"]:
            return [sample.repo for sample in samples.values()]
        case ["repos", owner, name, *rest] if sample := samples.get(f"{owner}/{name}"):
            if "artifacts" in rest:
                return _respond_for_artifacts(sample, rest)
            return _respond_for_repo(sample, rest, query)
    return None


def _respond_for_repo(sample: Sample, path: list[str], query: Mapping[str, str]) -> object:
    runs = {str(run.attempts[0]["id"]): run for run in sample.runs}
    match path:
        case []:
            return sample.repo
        case ["actions", "workflows"]:
            return {"workflows": [sample.workflow]}
        case ["actions", "runs"] | ["actions", "workflows", _, "runs"]:
            latest = (run.attempts[-1] for run in reversed(sample.runs))
            return {"workflow_runs": [run for run in latest if _matches(run, query)]}
        case ["actions", "runs", run_id, *rest] if run := runs.get(run_id):
            attempts = {str(attempt["run_attempt"]): attempt for attempt in run.attempts}
            if rest[-1:] == ["jobs"]:
                return {"jobs": run.jobs}
            if rest == ["rerun-failed-jobs"]:
                return {}
            return attempts.get(rest[-1]) if rest else run.attempts[-1]
    return _respond_for_other_paths(sample, path, query)


def _respond_for_artifacts(sample: Sample, path: list[str]) -> object:
    match path:
        case ["actions", "artifacts", artifact_id, "zip"]:
            jobs = ((run, job) for run in sample.runs for job in run.jobs)
            return test_reports.junit_report(
                *next(pair for pair in jobs if pair[1]["id"] == int(artifact_id))
            )
        case ["actions", "runs", run_id, "artifacts"]:
            runs = [run for run in sample.runs if run.attempts[0]["id"] == int(run_id)]
        case _:
            runs = sample.runs[::-1]
    return {"artifacts": [artifact for run in runs for artifact in test_reports.artifacts_of(run)]}


def _respond_for_other_paths(sample: Sample, path: list[str], query: Mapping[str, str]) -> object:
    jobs = {str(job["id"]): job for run in sample.runs for job in run.jobs}
    match path:
        case ["actions", "jobs", job_id, "logs"] if job := jobs.get(job_id):
            return _log(job)
        case ["contents", ".github", "codeowners"]:
            return test_reports.CODEOWNERS
        case ["git", "trees", _]:
            blob = {"type": "blob", "sha": "0" * 40}
            return {"tree": [blob | {"path": file} for file in test_reports.FILES]}
        case ["contents", *_]:
            return sample.files.get(query["ref"])
        case ["pulls", number] if run := sample.pulls.get(int(number)):
            sides = {"head": {"sha": run["head_sha"]}, "base": {"ref": "main"}}
            return {"title": run["display_title"], **sides}
    return None


def _log(job: Json) -> bytes:
    ending = list(job.get("log", ["60 passed"]))
    if job["conclusion"] == "failure" and "log" not in job:
        module, test, error = test_reports.FAILURES.get(
            job["name"], test_reports.FAILURES["test (3)"]
        )
        ending = [
            f"FAILED tests/test_{module}.py::{test} - {error}",
            "1 failed, 59 passed",
            "##[error]Process completed with exit code 1.",
        ]
    stamp = job["completed_at"].replace("Z", ".0000000Z")
    lines = ("##[group]Run pytest", "##[endgroup]", *ending)
    return "".join(f"{stamp} {line}\n" for line in lines).encode()


def _matches(run: Json, query: Mapping[str, str]) -> bool:
    fields = {
        "branch": "head_branch",
        "event": "event",
        "head_sha": "head_sha",
    }
    in_time = run["created_at"] <= query.get("created", "9999").removeprefix("<=")
    in_state = query.get("status", run["status"]) in (run["status"], run["conclusion"])
    return (
        in_time
        and in_state
        and all(run[field] == query[key] for key, field in fields.items() if key in query)
    )

"""As much of GitHub's API as the samples need, answered inside this process."""

from collections.abc import Mapping

from bot.demo.samples import Json, Sample


def answer(samples: Mapping[str, Sample], path: str, query: Mapping[str, str]) -> object:
    """Give the JSON at a path, or None where there is nothing."""
    match path.lower().removeprefix("/api/v3/").split("/"):
        case ["orgs", "sample", "repos"]:
            return [sample.repo for sample in samples.values()]
        case ["repos", owner, name, *rest] if sample := samples.get(f"{owner}/{name}"):
            return _in_repo(sample, rest, query)
    return None


def _in_repo(sample: Sample, path: list[str], query: Mapping[str, str]) -> object:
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
            attempts = {str(each["run_attempt"]): each for each in run.attempts}
            if rest[-1:] == ["jobs"]:
                return {"jobs": run.jobs}
            return attempts.get(rest[-1]) if rest else run.attempts[-1]
    return None


def _matches(run: Json, query: Mapping[str, str]) -> bool:
    fields = {
        "branch": "head_branch",
        "event": "event",
        "head_sha": "head_sha",
        "status": "conclusion",
    }
    in_time = run["created_at"] <= query.get("created", "9999").removeprefix("<=")
    return in_time and all(
        run[field] == query[key] for key, field in fields.items() if key in query
    )

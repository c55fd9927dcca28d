"""The wording of each kind of recommendation: what to do, and the evidence for it."""

from typing import Any

from bot.features.advice.recommendation import Recommendation
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_estimate
from bot.report.fitting import truncate
from bot.report.report import pluralize

_TEMPLATES = {
    "cancel_superseded": (
        "Cancel superseded runs",
        "{superseded_runs:,} of {runs:,} runs went on to their end after a newer push",
    ),
    "duplicate_trigger": (
        "Stop running twice for a pull request",
        "push and pull_request both ran for {commits}",
    ),
    "timeout": (
        "Give {job} a limit of {limit_minutes} minutes",
        "it hung {hangs}, for up to {longest_hang_seconds}, and its longest pass took "
        "{longest_pass_seconds}",
    ),
    "cache": ("Cache “{step}”", "it takes {median_seconds} in {each_job}, with no cache"),
    "split": (
        "Split {job} in {parts}",
        "it takes {median_seconds}, of which {setup_seconds} is set-up that each part repeats",
    ),
    "rebalance": (
        "Even out the {shards} shards of {job}",
        "{slowest} takes {slowest_seconds}, and the others {others_seconds}",
    ),
    "merge_short_jobs": (
        "Merge {job_count} into one",
        "{jobs} take about {mean_seconds} each, and each pays for set-up and a rounded-up minute",
    ),
    "needless_wait": (
        "Stop {jobs} waiting for {needs}",
        "the wait is {wait_seconds}, and no output or artifact is passed on",
    ),
    "cheaper_runner": (
        "Drop {runner} from {job}",
        "it takes {seconds} at ${price:g} a minute, and {cheaper_runner} takes {cheaper_seconds} "
        "at ${cheaper_price:g}",
    ),
    "unchanged": (
        "Skip the schedule when nothing has changed",
        "{idle_runs:,} of {runs:,} scheduled runs were of a commit that had already passed",
    ),
    "always_fails": (
        "Fix or remove the schedule",
        "none of its {runs:,} runs passed",
    ),
}
_RUNNER_LIMIT_TEMPLATE = (
    ". The gain needs {runners_needed} runners at once, and the run had {runners_seen}"
)


def describe_recommendation(recommendation: Recommendation) -> tuple[str, str]:
    """Return the suggested action and the reason for it, as text for the user."""
    evidence: dict[str, Any] = dict(recommendation.evidence)
    jobs = evidence.get("jobs", 0)
    job_count = len(jobs) if isinstance(jobs, tuple) else jobs
    fields = {key: _format_evidence(key, value) for key, value in evidence.items()} | {
        "job": truncate(recommendation.job or "", 50),
        "job_count": pluralize(job_count, "short job"),
        "each_job": f"each of {job_count:,} jobs"
        if job_count > 1
        else truncate(recommendation.job or "one job", 50),
        "hangs": "once"
        if evidence.get("hangs") == 1
        else pluralize(evidence.get("hangs", 0), "time"),
        "commits": pluralize(evidence.get("commits", 0), "commit"),
    }
    action, reason = _TEMPLATES[evidence.get("reason", recommendation.kind)]
    if "runners_needed" in evidence:
        reason += _RUNNER_LIMIT_TEMPLATE
    return action.format_map(fields), reason.format_map(fields)


def _format_evidence(key: str, value: float | str | tuple[str, ...]) -> object:
    if isinstance(value, tuple):
        return join_names(truncate(name, 40) for name in value)
    if isinstance(value, str):
        return truncate(value, 50)
    return format_estimate(value) if key.endswith("seconds") else value

"""The wording of each kind of recommendation: what to do, and the evidence for it."""

from typing import Any

from bot.features.advice.recommendation import Recommendation
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_estimate
from bot.report.fitting import truncate
from bot.report.report import pluralize

_BUILD_TIME = "the build in “{step}” takes {median_seconds}"
_MISSES = (
    "judging by {source}, it missed {misses:,} of {restores:,} times, and a miss costs up to "
    "{miss_seconds}"
)
_COLD_BUILD = "in {logs_read} logs, {misses:,} of {lookups:,} "
_SLOW_STEP = "“{step}” takes {median_seconds} in {each_job}"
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
    "no_compiler_cache": (
        "Add a compiler cache, such as ccache, to {job}",
        _BUILD_TIME + ", and no compiler cache was found",
    ),
    "no_cargo_cache": (
        "Cache the compiled Rust dependencies of {job}",
        _BUILD_TIME + ", and no cache was found",
    ),
    "no_gradle_cache": (
        "Use Gradle's build cache in {job}, with --build-cache and setup-gradle",
        _BUILD_TIME + ", with no sign of a task from the cache",
    ),
    "no_docker_cache": ("Cache the image layers of {job}", _BUILD_TIME + ", with no cache-from"),
    "missing_path": (
        "Correct the cached path in {job}",
        "the path does not exist, so nothing is saved; " + _MISSES,
    ),
    "missing_lock_file": (
        "Set cache-dependency-path in {job}",
        "the action finds no lock file, so nothing is cached; " + _MISSES,
    ),
    "save_failed": ("Fix the cache of {job}", "saving it fails; " + _MISSES),
    "key_per_commit": (
        "Add restore-keys to the cache of {job}",
        "its key is new for each commit; " + _MISSES,
    ),
    "no_default_branch_run": (
        "Save the cache of {job} on the default branch",
        "only pull requests ran, and they cannot read each other's caches; " + _MISSES,
    ),
    "evicted": (
        "Save the cache of {job} only on the default branch",
        "it misses there too, probably because other branches' entries push it out; " + _MISSES,
    ),
    "often_misses": ("Check the cache key of {job}", _MISSES),
    "cold_compiler_cache": (
        "Fix the compiler cache of {job}",
        _COLD_BUILD + "compilations missed it",
    ),
    "cold_gradle_cache": ("Fix Gradle's build cache in {job}", _COLD_BUILD + "tasks missed it"),
    "cold_docker_cache": ("Fix the layer cache of {job}", _COLD_BUILD + "RUN steps missed it"),
    "full_checkout": (
        "Check out history without old file contents",
        _SLOW_STEP + ", with fetch-depth: 0",
    ),
    "disk_cleanup": ("Free less disk space, or none", _SLOW_STEP),
    "image_pull": ("Use smaller images, or a closer registry", _SLOW_STEP),
    "man_db": (
        "Stop apt from indexing manual pages",
        "that takes {median_seconds} of “{step}” in {each_job}",
    ),
    "stop_early": (
        "Stop a run at its first failure",
        "jobs went on after it in {failed_runs:,} of {runs:,} runs, for {percent}% of all job time",
    ),
    "repeat_after_queue": (
        "Stop repeating the merge queue's jobs on {branch}",
        "{commits} ran them again after passing in the queue",
    ),
    "unfiltered_push": (
        "Give push the path filter of pull_request",
        "it would have skipped {skippable_runs:,} of the {runs:,} pushes that were checked",
    ),
    "only_documents": (
        "Skip {jobs} when only documents change",
        "judging by their {source}, {skippable_runs:,} runs were for such changes",
    ),
    "smaller_matrix": (
        "Test only the newest {axis} on {runners} in {job}",
        "in {runs:,} runs, the older ones never failed unless a remaining job failed too",
    ),
    "faster_runner": (
        "Move {job} to {faster_runner}",
        "it took {faster_seconds} there in {trials:,} passes, and {seconds} on {runner}",
    ),
    "emulation": (
        "Build for ARM on an ARM runner in {job}",
        "it takes {seconds}, apparently under QEMU, and the x86 build takes {faster_seconds}",
    ),
}
_TEST_TIMES_TEMPLATE = (
    ". In its test reports, the longest file or class is {longest_file}, at {longest_file_seconds}"
)
_RUNNER_LIMIT_TEMPLATE = (
    ". The gain needs {runners_needed} runners at once, and the run had {runners_seen}"
)


def describe_recommendation(recommendation: Recommendation) -> tuple[str, str]:
    """Return the suggested action and the reason for it, as text for the user."""
    evidence: dict[str, Any] = dict(recommendation.evidence)
    jobs = evidence.get("jobs", 0)
    job_count = len(jobs) if isinstance(jobs, tuple) else jobs
    hangs = evidence.get("hangs", 0)
    only_job = truncate(recommendation.job or "one job", 50)
    fields = {key: _format_evidence(key, value) for key, value in evidence.items()} | {
        "job": truncate(recommendation.job or "", 50),
        "job_count": pluralize(job_count, "short job"),
        "each_job": f"each of {job_count:,} jobs" if job_count > 1 else only_job,
        "hangs": "once" if hangs == 1 else pluralize(hangs, "time"),
        "commits": pluralize(evidence.get("commits", 0), "commit"),
    }
    action, reason = _TEMPLATES[evidence.get("reason", recommendation.kind)]
    if "longest_file" in evidence:
        reason += _TEST_TIMES_TEMPLATE
    if "runners_needed" in evidence:
        reason += _RUNNER_LIMIT_TEMPLATE
    return action.format_map(fields), reason.format_map(fields)


def _format_evidence(key: str, value: float | str | tuple[str, ...]) -> object:
    if isinstance(value, tuple):
        return join_names(truncate(name, 40) for name in value)
    if isinstance(value, str):
        return truncate(value, 50)
    return format_estimate(value) if key.endswith("seconds") else value

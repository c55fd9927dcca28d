"""The wording of re-runs: automatic decisions, their totals, and the `rerun` command's replies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from msgspec.structs import asdict, replace

from bot.features.failures.rerun_policy import FAILURES_BEFORE_PAUSE, jobs_to_rerun
from bot.features.runs import view_run
from bot.model.reruns import Rerun, RerunCounts, RerunState, SkipReason
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, aside, pluralize, row, section

_STATES: Mapping[RerunState, str] = MappingProxyType(
    {
        "pending": "Laptime is deciding whether to re-run the failed jobs.",
        "requesting": "Laptime asked for a re-run, and GitHub has not confirmed it yet.",
        "started": "🔁 Laptime started a re-run of the failed jobs.",
        "passed": "✅ Laptime re-ran the failed jobs, and the re-run passed.",
        "failed": "❌ Laptime re-ran the failed jobs, and the re-run failed too.",
        "cancelled": "Laptime re-ran the failed jobs, and the re-run was cancelled.",
    }
)
_REASONS: Mapping[SkipReason, str] = MappingProxyType(
    {
        "fork": "it comes from a fork",
        "comment": "a comment started it, so it may be running a fork's code",
        "merge_queue": "it ran in the merge queue",
        "billing": "GitHub refused to start a job for billing reasons",
        "not_excused": "a failure is not known to be flaky or caused by the infrastructure",
        "failed_tests": "a job's test report has failed tests",
        "workflow_unreadable": "the workflow file could not be read or does not match the jobs",
        "may_deploy": "a job that would run again may deploy or publish",
        "superseded": "the branch has a newer run of this workflow",
        "already_rerun": "somebody had re-run it already",
        "budget": "the repository has used its daily budget of re-runs",
        "paused": f"the repository's last {FAILURES_BEFORE_PAUSE} re-runs failed",
        "too_old": "Laptime could not decide within an hour of the failure",
        "no_rule": "no [[retry]] table covers it any more",
        "refused": "GitHub refused the request",
        "unconfirmed": "GitHub never confirmed the request",
    }
)
_MAX_RUNS_SHOWN = 15
_MAX_WORKFLOWS_SHOWN = 3


def decision_row(rerun: Rerun, *about: str) -> Row:
    if rerun.reason:
        text = f"Not re-run automatically: {_REASONS[rerun.reason]}"
        return row(*about, text, aside(truncate(one_line(rerun.detail), 200)))
    return row(*about, _STATES[rerun.state])


def decision_data(rerun: Rerun) -> dict[str, Any]:
    keys = "run_id", "attempt", "state", "reason", "detail"
    return {key: getattr(rerun, key) for key in keys}


def with_decisions(report: Report, decisions: Sequence[tuple[Run, Rerun]]) -> Report:
    """Add to an answer whether each of its runs was re-run automatically, or why it was not."""
    rows = (
        decision_row(rerun, f"{view_run.run_name(run)}: " if len(decisions) > 1 else "")
        for run, rerun in decisions
    )
    return replace(
        report,
        sections=(*report.sections, section("", rows)),
        data=report.data | {"retries": [decision_data(rerun) for _, rerun in decisions]},
    )


def with_started_rerun(report: Report, rerun: Rerun) -> Report:
    """Lead a failure's message with its re-run. Nobody needs to act, so it mentions nobody."""
    if rerun.state == "passed":
        _, _, words = report.title.partition(" ")
        report = replace(report, title=f"✅ {words}, then passed", tone="good")
    return replace(
        report,
        sections=(section("", [decision_row(rerun)]), *report.sections),
        actions=tuple(action for action in report.actions if action.verb != "rerun"),
        pings=(),
    )


def counts_row(counts: RerunCounts) -> Row | None:
    if not counts.started:
        return None
    return row(f"Laptime re-ran {pluralize(counts.started, 'run')}, and {counts.passed:,} passed.")


def with_retries(
    report: Report, counts: RerunCounts, eligible: Sequence[Run], unchecked: int
) -> Report:
    """Add the automatic re-runs of a period, and those that a rule would have made."""
    several_repos = len({run.repo_id for run in eligible}) > 1
    workflows = Counter(view_run.workflow_label(run, several_repos) for run in eligible)
    shown = (f"{count:,} in {name}" for name, count in workflows.most_common(_MAX_WORKFLOWS_SHOWN))
    eligible_row = row(
        f"A [[retry]] table would have re-run {pluralize(len(eligible), 'run')}", aside(*shown)
    )
    rows = counts_row(counts), eligible_row if eligible else None
    note = f"{pluralize(unchecked, 'failed run')} could not be checked for automatic re-runs."
    retries = {
        **asdict(counts),
        "eligible": len(eligible),
        "eligible_runs": [{"repo": run.repo, "run_id": run.id} for run in eligible],
        "unchecked": unchecked,
    }
    return replace(
        report,
        sections=(*report.sections, section("Automatic re-runs", rows)),
        notes=(*report.notes, note if unchecked else ""),
        data=report.data | {"retries": retries},
    )


def with_saved_rerun_button(report: Report, saved: int) -> Report:
    """Add the button for the attempts in a saved request."""
    button = Action("Re-run failed jobs", "rerun", {"saved": saved})
    return replace(report, actions=(button, *report.actions))


def question_report(runs: Sequence[Run], saved: int) -> Report:
    count = sum(len(jobs_to_rerun(run)) for run in runs)
    jobs = "failed job" if count == 1 else pluralize(count, "failed job")
    report = _runs_report(f"Re-run the {jobs} of {_subject(runs)}?", runs)
    warning = section("", [row("Jobs that need them run again too. The channel is told.")])
    return replace(
        report,
        sections=(*report.sections, warning),
        actions=(Action("Yes, re-run", "confirm-rerun", {"saved": saved, "public": 1}),),
    )


def started_report(runs: Sequence[Run], name: str) -> Report:
    verb = f"{name} re-ran" if name else "Re-ran"
    report = _runs_report(f"🔁 {verb} the failed jobs of {_subject(runs)}", runs)
    data = [{"run_id": run.id, "jobs": [job.name for job in jobs_to_rerun(run)]} for run in runs]
    return replace(report, data={"rerun": data})


def _subject(runs: Sequence[Run]) -> str:
    return pluralize(len(runs), "run") if len(runs) > 1 else view_run.run_name(runs[0])


def _runs_report(title: str, runs: Sequence[Run]) -> Report:
    if len(runs) == 1:
        return Report(title, runs[0].url, view_run.byline(runs[0]))
    several_repos = len({run.repo_id for run in runs}) > 1
    rows = (
        row(
            f"{view_run.workflow_label(run, several_repos)} ",
            view_run.run_link(run),
            aside(pluralize(len(jobs_to_rerun(run)), "job")),
        )
        for run in runs
    )
    return Report(title, sections=(section("", rows, _MAX_RUNS_SHOWN),))

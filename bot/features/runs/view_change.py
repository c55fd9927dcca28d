"""Describe a comparison of two runs in text."""

import math
from collections import Counter

from bot.features.runs.comparison import Comparison, JobChange
from bot.features.runs.usual_range import UsualRange
from bot.features.runs.view_run import run_reference
from bot.model.baseline import Baseline
from bot.model.durations import format_duration, format_signed
from bot.report.report import Row, pluralize, row


def change_row(comparison: Comparison, baseline: Baseline) -> Row | None:
    """Describe the change in job time: `+21m 4s (+4%) against run #161, slower than usual`."""
    base, change = comparison.base, comparison.change_seconds
    if base is None:
        return None
    base_remark = {
        "last_success": " (the last success, as the previous run failed early)",
        "default_branch": f" (the last success on the default branch, {base.branch})",
    }.get(baseline.kind, "")
    if base.id and base.id == comparison.run.id:
        base_remark = f" (attempt {base.attempt})"
    elif base.id and base.workflow_id != comparison.run.workflow_id:
        base_remark = f" ({base.workflow} in {base.repo})"
    if change is None:
        yet = "" if comparison.run.finished else " yet"
        text = f"Nothing to compare{yet}: no job has passed in both this run and "
        return row(text, *run_reference(base), base_remark)
    verdict = _verdict_text(comparison.verdict, change)
    lead = f"{format_signed(change)}{percent_change_text(change, comparison.base_seconds)} against "
    return row(lead, *run_reference(base), base_remark, _coverage_text(comparison, verdict))


def _verdict_text(verdict: str, change: int) -> str:
    if verdict == "usual":
        return ", within the usual range"
    if verdict not in ("slower", "faster"):
        return ""
    if change_explains_verdict(change, verdict):
        return f", {verdict} than usual"
    return f"; both runs were {verdict} than usual"


def change_explains_verdict(change: int, verdict: str) -> bool:
    """Check whether a change from the base run has the same direction as the verdict.

    The verdict compares with the usual range, so a run can be faster than usual and yet no faster
    than the run before it.
    """
    return change > 0 if verdict == "slower" else change < 0


def percent_change_text(change: float, of: float) -> str:
    share = round(100 * change / of) if of else 0
    return f" ({share:+,}%)".replace("-", "−") if share else ""


def usual_range_text(usual: UsualRange) -> str:
    return f"usually {_format_range(usual)}"


def _format_range(usual: UsualRange) -> str:
    if usual.low >= 300:
        return f"{usual.low // 60}–{math.ceil(usual.high / 60)}m"
    return f"{format_duration(usual.low)}–{format_duration(usual.high)}"


def range_note(change: JobChange) -> str | None:
    """Describe a job's time if it is outside the usual range."""
    if change.usual_range and change.verdict in ("slower", "faster"):
        return f"{change.verdict} than usual ({_format_range(change.usual_range)})"
    return None


def baseline_source_note(baseline: Baseline) -> str:
    if not baseline.history or baseline.source == "branch":
        return ""
    where = "the default branch" if baseline.source == "default_branch" else "any branch"
    return f"Usual ranges come from {pluralize(len(baseline.history), 'run')} on {where}."


def _coverage_text(comparison: Comparison, verdict: str) -> str:
    """Say which jobs the change includes, then the verdict, then which jobs it excludes."""
    reasons = Counter(
        _exclusion_reason(change) for change in comparison.jobs if change.change_seconds is None
    )
    if not reasons:
        return verdict
    left_out = ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
    compared = pluralize(len(comparison.comparable_jobs), "job")
    return f", over the {compared} that passed in both{verdict}. Not counted: {left_out}"


def _exclusion_reason(change: JobChange) -> str:
    if change.verdict != "not_comparable":
        return {"gone": "no longer run"}.get(change.verdict, change.verdict)
    if change.state != "passed":
        return f"{change.state} here"
    return (
        f"{change.base_state} last time" if change.base_state != "passed" else "with a shared name"
    )

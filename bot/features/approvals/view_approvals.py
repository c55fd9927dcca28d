"""Describe a deployment that waits for a reviewer."""

from bot.features.failures.view_failure import add_repo_to_title
from bot.model.approvals import Approval, ApprovalAlert
from bot.model.durations import format_moment, format_rough
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, aside, link, row, section


def approval_data(approval: Approval, now: int) -> dict[str, object]:
    return {
        "run_id": approval.run_id,
        "environment": approval.environment,
        "reviewers": list(approval.reviewers),
        "seconds": max(0, now - approval.since),
    }


def approval_row(approval: Approval, repo: str, now: int) -> Row:
    """Describe a wait in one row. `repo` is empty if the reply already names it."""
    return row(
        f"{approval.run} to {_environment(approval)}",
        aside(repo, f"needs {_reviewers(approval)}"),
        " · ",
        link("review", approval.url),
        lead=format_rough(now - approval.since),
    )


def approval_report(alert: ApprovalAlert, repo: str) -> Report:
    approval = alert.approval
    run, environment = approval.run, _environment(approval)
    by_reviewer = f" by {alert.reviewer}" if alert.reviewer else ""
    title = {
        "": f"✋ {run} needs approval for {environment}",
        "approved": f"✅ {run} was approved for {environment}{by_reviewer}",
        "rejected": f"⛔ {run} was rejected for {environment}{by_reviewer}",
        "cancelled": f"⏹️ {run} was cancelled, and no longer waits for {environment}",
        "ended": f"▫️ {run} no longer waits for {environment}",
        "unwatched": f"▫️ No longer watching the approval of {run} for {environment}",
    }[alert.ending]
    rows = (
        row(f"Reviewers: {_reviewers(approval)}"),
        row(
            link("Review it on GitHub", approval.url),
            aside(f"waiting since {format_moment(approval.since)}"),
        ),
    )
    return Report(
        add_repo_to_title(title, repo),
        approval.url,
        approval.byline,
        sections=(section("", rows),) if alert.is_open else (),
        pings=alert.pings,
    )


def _environment(approval: Approval) -> str:
    return truncate(one_line(approval.environment), 40)


def _reviewers(approval: Approval) -> str:
    """Name the reviewers. The approval of any one of them is enough."""
    return truncate(one_line(" or ".join(approval.reviewers)), 200)

"""Word a failed merge queue run as the failure of its pull request."""

from msgspec.structs import replace

from bot.features.failures.view_failure import add_repo_to_title
from bot.features.runs.view_run import run_name
from bot.model.run import PullDetails, Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Report


def as_ejection(report: Report, run: Run, pull: PullDetails | None) -> Report:
    """Retitle a failure's report. Only required checks eject, so it does not say "ejected"."""
    author = f" by {pull.author}" if pull and pull.author else ""
    title = f"❌ Pull request #{run.queued_pr}{author} failed in the merge queue"
    facts = (truncate(one_line(pull.title), 100) if pull else "", run.repo, run_name(run))
    return replace(
        report, title=add_repo_to_title(title, run.repo), subtitle=" · ".join(filter(None, facts))
    )

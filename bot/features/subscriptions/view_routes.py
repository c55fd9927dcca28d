"""The wording of notifications for subscriptions with `owner:` or `job:`."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.failures.view_failure import add_repo_to_title
from bot.features.runs import view_run
from bot.features.runs.outcome import failing_jobs
from bot.features.runs.view_coverage import join_names
from bot.model.durations import format_rough
from bot.model.failure import Failures
from bot.model.owners import NO_OWNER, Route
from bot.report.report import Action, Report, row, section


def partial_fix_notice(failures: Failures, fixed: Sequence[Route], broken_for: int) -> Report:
    """Report that some routes' failures are gone from a run that still fails elsewhere."""
    run = failures.run
    jobs = [failure.job for failure in failures.jobs if not failure.is_gate] or failing_jobs(run)
    names = join_names(view_run.job_labels_for(run).text(job.name) for job in jobs)
    owners = f" (owned by {join_names(failures.owners)})" if failures.owners else ""
    return Report(
        add_repo_to_title(f"✅ {view_run.run_name(run)}: fixed for {_names(fixed)}", run.repo),
        run.url,
        view_run.byline(run),
        sections=(
            section("", [row(f"It was broken for {format_rough(broken_for)}")]),
            section("", [row(f"The run still fails in {names}{owners}")]),
        ),
        tone="good",
        actions=(Action("Why it still fails", "why", view_run.action_ids(run)),),
    )


def with_partial_fix(report: Report, fixed: Sequence[Route]) -> Report:
    fix = section("", [row(f"✅ Fixed for {_names(fixed)}")])
    return replace(report, sections=(*report.sections, fix))


def with_unknown_owners_note(report: Report) -> Report:
    note = "Laptime could not tell who owns this failure, so it may be another team's."
    return replace(report, notes=(note, *report.notes))


def _names(routes: Sequence[Route]) -> str:
    owners = (owner for route in routes for owner in route.owner)
    names = ["code with no owner" if owner == NO_OWNER else owner for owner in owners]
    for route in routes:
        if not route.owner:
            named = [glob for glob in route.job if not glob.startswith("!")]
            names += named or ["the subscribed jobs"]
    return join_names(dict.fromkeys(names))

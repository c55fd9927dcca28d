"""What `watch` answers, and the direct messages that follow."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.features.failures.view_failure import (
    add_repo_to_title,
    failure_sections,
    title_with_repo,
    without_gate_jobs,
)
from bot.features.progress.time_left import TimeLeft
from bot.features.progress.view_time_left import progress_text
from bot.features.runs import view_run
from bot.features.subscriptions.view_notices import failure_notice
from bot.features.summary.view_summary import total_row
from bot.features.watches.commit_status import has_failed
from bot.model.durations import format_duration, format_rough
from bot.model.failure import Failures
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.model.watches import Watch, WatchNotice
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, Row, Section, aside, pluralize, row, section

Progress = Sequence[tuple[Run, TimeLeft | None]]
_MAX_ROWS = 12


def watch_started_report(watch: Watch, repo: str, progress: Progress, prefix: str) -> Report:
    target = watch.target
    promise = "the first failed job, and another when everything has ended"
    scope_text = " That goes for each push, until it closes." if target.pr else ""
    if target.actor:
        scope_text = " That goes for each push to a repository that Laptime watches for a channel."
    return Report(
        f"👀 Watching {watch.name}",
        subtitle=repo,
        sections=(
            section("", [row(f"You will get a direct message at {promise}.{scope_text}")]),
            progress_section(progress),
        ),
        notes=(
            f"It expires in {format_rough(target.lifetime_seconds)}. {prefix} watch lists "
            "your watches.",
        ),
        actions=(_stop_button(watch, "Stop watching"),),
        data={"id": watch.id, "name": watch.name, "expires_at": watch.expires_at},
    )


def greeting_report(name: str, repo: str) -> Report:
    return Report(f"👀 Watching {name}", subtitle=repo, notes=("Its news will come here.",))


def watches_report(
    watches: Sequence[Watch], repos: Mapping[int, str], now: int, prefix: str
) -> Report:
    """List a user's watches, hiding the names of those whose repository is not in `repos`."""

    def line(watch: Watch) -> Row:
        repo = repos.get(watch.target.repo_id)
        name = watch.name if repo or watch.target.actor else "in a repository not shown here"
        expiry = f"expires in {format_rough(watch.expires_at - now)}"
        return row(name, aside(repo, expiry), lead=str(watch.id))

    start = f"Give {prefix} watch a link to a run, pull request or commit, or actor:LOGIN."
    end = f"{prefix} watch off ends them all, and {prefix} watch off id:N ends one."
    return Report(
        "Your watches" if watches else "You are watching nothing",
        sections=(section("", map(line, watches)),),
        notes=(end if watches else start,),
        actions=tuple(_stop_button(watch, f"Stop {watch.id}") for watch in watches[:5]),
        repeat_action=Action("", "watch"),
        data={"watches": [{"id": watch.id, "expires_at": watch.expires_at} for watch in watches]},
    )


def watches_stopped_report(watches: Sequence[Watch]) -> Report:
    many = f"{len(watches)} watches" if len(watches) > 1 else "the watch"
    return Report(
        f"Ended {many}" if watches else "You are watching nothing",
        data={"ended": [watch.id for watch in watches]},
    )


def terminal_progress_report(name: str, repo: Repo, progress: Progress) -> Report:
    """Show the progress of the watched runs, for a terminal to redraw."""
    failed = (
        row(
            f"❌ {_job_name(job)}",
            aside(view_run.run_name(run)),
            lead=format_duration(job.listed_seconds),
        )
        for run, _ in progress
        for job in run.latest_jobs
        if job.failed
    )
    return Report(
        f"Watching {name}",
        subtitle=repo.name,
        sections=(progress_section(progress), section("Failed", failed, _MAX_ROWS)),
    )


def first_failure_report(failures: Failures, watch: Watch) -> Report:
    report = failure_notice(failures)
    note = f"You are watching {watch.name}, and will hear when everything has ended."
    if failures.jobs:
        title = f"❌ {_job_name(failures.jobs[0].job)} failed in {view_run.run_name(failures.run)}"
        report = replace(report, title=add_repo_to_title(title, failures.run.repo))
    return replace(report, notes=(*report.notes, note))


def runs_ended_report(runs: Sequence[Run], failures: Failures | None, watch: Watch) -> Report:
    reasons = failure_sections(without_gate_jobs(failures)) if failures else ()
    first = runs[0]
    failed = list(filter(has_failed, runs))
    passed = all(run.succeeded or run.conclusion == "skipped" for run in runs)
    report = Report(
        title_with_repo(first),
        first.url,
        view_run.byline(first),
        sections=(*reasons, section("", [None if failed else total_row(first)])),
        tone="bad" if failed else "good" if passed else "plain",
        actions=tuple(
            Action(f"Show {truncate(view_run.run_name(run), 30)}", "run", view_run.action_ids(run))
            for run in (failed or runs)[:4]
        ),
    )
    report = with_watch_note(report, watch)
    if len(runs) == 1:
        return report
    workflows = pluralize(len(runs), "workflow")
    title = f"✅ All {workflows} passed" if passed else f"⏹️ {workflows} ended, and not all passed"
    worst_first = sorted(runs, key=lambda run: (not has_failed(run), run.succeeded))
    return replace(
        report,
        title=add_repo_to_title(
            f"❌ {len(failed)} of {workflows} failed" if failed else title, first.repo
        ),
        url=worst_first[0].url,
        sections=(*reasons, progress_section([(run, None) for run in worst_first])),
    )


def with_watch_note(report: Report, watch: Watch) -> Report:
    return replace(report, notes=(*report.notes, f"From your watch on {watch.name}."))


def watch_expired_report(notice: WatchNotice, repo: str) -> Report:
    name = notice.watch.name
    if notice.event == "deleted":
        return Report(f"GitHub no longer has {name}, so your watch has ended", subtitle=repo)
    return Report(f"Your watch on {name} has expired", subtitle=repo)


def progress_section(progress: Progress) -> Section:
    def line(run: Run, time_left: TimeLeft | None) -> Row:
        icon, words = view_run.icon_and_state(run.status, run.conclusion)
        plain = run.succeeded or run.status == "in_progress"
        return row(
            f"{icon} {truncate(one_line(run.workflow), 40)} ",
            view_run.run_link(run),
            aside(
                view_run.branch_label(run) if run.queued_pr else None,
                None if plain else words,
                None if run.finished else progress_text(run, time_left),
            ),
            lead="–" if run.elapsed_seconds is None else format_duration(run.elapsed_seconds),
        )

    return section("", (line(run, time_left) for run, time_left in progress), _MAX_ROWS)


def _stop_button(watch: Watch, label: str) -> Action:
    return Action(label, "watch", {"item": watch.id})


def _job_name(job: Job) -> str:
    return truncate(one_line(job.name), 60)

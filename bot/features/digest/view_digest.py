"""Build the digest: one message for a period, however many repositories it covers."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from bot.features.advice.view_advice import advice_data, advice_row
from bot.features.digest.digest import Digest
from bot.features.digest.view_broken import series_label, streak_data
from bot.features.digest.view_key_figures import key_figure_data, key_figure_rows
from bot.features.digest.view_status import attention_sections, status_data, unchecked_note
from bot.features.failures.view_flaky import flaky_rows, flaky_test_data, flaky_test_rows
from bot.features.failures.view_reruns import counts_row
from bot.features.runs import view_run
from bot.features.runs.period import FixedStreak, Period
from bot.features.runs.view_coverage import (
    join_names,
    missing_jobs_note,
    missing_runs_note,
    unreadable_repos_note,
)
from bot.features.runs.view_job_labels import JobLabels
from bot.features.runs.view_rates import format_rate
from bot.features.trends.view_trend import (
    shift_data,
    shift_rows,
    workflow_shift_data,
    workflow_shift_rows,
)
from bot.model.durations import MINUTE, format_estimate, format_rough, format_total_time
from bot.model.runner_labels import normalize_label
from bot.report.charts.shapes import DailyChart, Day
from bot.report.csv_file import csv_file
from bot.report.report import Report, Row, Section, aside, pluralize, row, section

_COLUMNS = (
    "repo", "workflow", "runs", "failures", "executed_seconds", "median_elapsed_seconds",
    "p95_elapsed_seconds", "billable_minutes", "usd", "unpriced_minutes",
)  # fmt: skip


def digest_report(digest: Digest, *, as_csv: bool = False) -> Report:
    period, timespan = digest.period, digest.timespan
    rate = period.success_rate
    passed = "" if rate is None else f", {format_rate(rate)} of attempts passed"
    workflows = period.by_workflow()
    labels = JobLabels({job.name for _, jobs in period.jobs_by_run for job in jobs})
    table = _workflow_table(digest, workflows)
    totals = key_figure_rows(
        digest.current,
        digest.comparable_previous,
        timespan.previous.label,
        digest.public_repo_ids,
        long=timespan.is_week_or_longer,
    )
    fixed = sorted(digest.current.fixes, key=lambda streak: -streak.seconds)
    slowdowns = (
        shift_rows(shift, labels, view_run.workflow_label(shift.first_run, digest.several_repos))[0]
        for shift in digest.slowdowns
    )
    is_daily = not timespan.is_week_or_longer
    workflow_rows = (_workflow_row(period, digest) for period in workflows)
    times = (section("Most runner time", workflow_rows, 5), *_job_sections(digest, labels))
    return Report(
        title=f"CI digest: {pluralize(len(period.attempts), 'run')}{passed}",
        subtitle=f"{join_names(digest.names)} · {timespan.label}",
        notes=(
            missing_runs_note(digest.history_starts, timespan),
            missing_jobs_note(period),
            unreadable_repos_note(digest.unreadable),
            unchecked_note(digest.status),
        ),
        sections=(
            *_opening_sections(digest, totals, fixed),
            section("Lasting slowdowns", slowdowns, 5),
            *(() if is_daily else times),
            section("Flaky", flaky_rows(digest.flaky, several_repos=digest.several_repos), 3),
            section("", [counts_row(digest.retries)]),
            section(
                "Costliest flaky tests",
                flaky_test_rows(digest.flaky_tests, several_repos=digest.several_repos),
            ),
            *_change_sections(digest, labels),
        ),
        details=times if is_daily and period.attempts else (),
        tone="bad" if digest.status.broken and not timespan.is_month else "plain",
        chart=_chart(digest) if timespan.is_week_or_longer and period.attempts else None,
        attachment=csv_file("digest", _COLUMNS, table) if as_csv else None,
        data={
            **key_figure_data(digest.current),
            **key_figure_data(digest.previous, "previous_"),
            "runs_without_jobs": period.attempts_without_jobs,
            "workflows": table,
            "retries": asdict(digest.retries),
            **status_data(digest.status),
            "fixed": [
                streak_data(streak.run, streak.first_failure) | {"red_seconds": streak.seconds}
                for streak in fixed
            ],
            "shifts": list(map(shift_data, digest.slowdowns)),
            "workflow_shifts": list(map(workflow_shift_data, digest.workflow_shifts)),
            "flaky_tests": list(map(flaky_test_data, digest.flaky_tests)),
            "advice": list(map(advice_data, digest.advice)),
        },
    )


def _opening_sections(
    digest: Digest, totals: Sequence[Row | None], fixed: Sequence[FixedStreak]
) -> tuple[Section, ...]:
    """Order the totals and the current status. A month's digest is not about the present."""
    rows = totals if digest.period.attempts else [row("No run finished.")]
    if digest.timespan.is_month:
        return (section("", rows),)
    status = digest.status
    fixes = section("Broke and was fixed", (_fix_row(streak, digest) for streak in fixed), 3)
    if digest.timespan.is_week_or_longer:
        return section("", rows), *attention_sections(status), fixes
    if status.needs_attention:
        return *attention_sections(status), section("Runs", rows), fixes
    all_well = None if status.unchecked else row("✅ Nothing needs attention now")
    return section("", [all_well, *rows]), fixes


def _fix_row(streak: FixedStreak, digest: Digest) -> Row:
    was_rerun = streak.run.id == streak.first_failure.id
    fix = (
        (", passed on a re-run",)
        if was_rerun
        else (", fixed by run ", view_run.run_link(streak.run))
    )
    return row(
        series_label(streak.run, digest.several_repos),
        view_run.run_link(streak.first_failure),
        *fix,
        aside(f"red for {format_rough(streak.seconds)}"),
    )


def _workflow_row(period: Period, digest: Digest) -> Row:
    counts = pluralize(len(period.attempts), "run")
    if period.failures:
        counts += f", {period.failures} failed"
    duration = None
    if elapsed := period.elapsed_median_and_p95():
        median, p95 = elapsed
        duration = f"typically {format_estimate(median)}, 95% within {format_estimate(p95)}"
    remarks = aside(counts, duration)
    return row(
        view_run.workflow_label(period.attempts[0], digest.several_repos),
        remarks,
        lead=format_total_time(period.executed_seconds),
    )


def _job_sections(digest: Digest, labels: JobLabels) -> tuple[Section, Section]:
    slowest = (
        row(
            labels(job.name),
            aside(view_run.workflow_label(run, digest.several_repos)),
            lead=format_estimate(seconds),
        )
        for seconds, run, job in digest.period.slowest_jobs()[:3]
    )
    longest = [
        (seconds, run, job)
        for seconds, run, job in digest.period.longest_waits()[:3]
        if seconds >= MINUTE
    ]
    waits = (
        row(
            ", ".join(map(normalize_label, job.labels)) or labels(job.name),
            aside(view_run.workflow_label(run, digest.several_repos)),
            " ",
            view_run.run_link(run),
            lead=format_estimate(seconds),
        )
        for seconds, run, job in longest
    )
    waits_title = "Longest waits for a runner"
    if any(job.maybe_blocked for _, _, job in longest):
        waits_title += " or an approval"
    return section("Slowest jobs, typically", slowest), section(waits_title, waits)


def _change_sections(digest: Digest, labels: JobLabels) -> tuple[Section, Section]:
    shifts = (
        shift_row
        for shift in digest.workflow_shifts
        for shift_row in workflow_shift_rows(
            shift, labels, view_run.workflow_label(shift.first_run, digest.several_repos)
        )
    )
    advice = (
        advice_row(recommendation, show_repo=digest.several_repos)
        for recommendation in digest.advice
    )
    return section("After a change to the workflow", shifts, 3), section("Worth changing", advice)


def _chart(digest: Digest) -> DailyChart:
    days = (
        Day(day.isoformat(), period.passes, period.failures, period.executed_seconds)
        for day, period in digest.period.by_date(digest.timespan).items()
    )
    title = f"{join_names(digest.names)} · {digest.timespan.label}"
    return DailyChart(
        title, "Runs that passed and failed, and runner time, for each day", tuple(days)
    )


def _workflow_table(digest: Digest, workflows: Sequence[Period]) -> list[dict[str, Any]]:
    bills = dict(
        digest.current.bill.group_by(lambda charge: (charge.run.repo_id, charge.run.workflow_id))
    )
    table = []
    for period in workflows:
        run = period.attempts[0]
        bill = bills.get((run.repo_id, run.workflow_id))
        figures = (
            *(run.repo, run.workflow, len(period.attempts), period.failures),
            period.executed_seconds,
            *(period.elapsed_median_and_p95() or (None, None)),
            *((bill.priced.minutes, bill.usd, bill.unpriced.minutes) if bill else (0, 0, 0)),
        )
        table.append(dict(zip(_COLUMNS, figures, strict=True)))
    return table

"""The answer to `compare`."""

from dataclasses import replace

from bot.analysis.comparison import JobChange, compare, moved_step
from bot.model.baseline import Baseline
from bot.model.durations import duration, signed
from bot.model.run import Run
from bot.reports import common
from bot.reports.change import change_row, judged, pool_note
from bot.reports.fitting import cut, one_line
from bot.reports.job_labels import JobLabels
from bot.reports.report import Action, Report, Row, aside, row, section

_WORTH_A_STEP = 30


def compare_report(run: Run, baseline: Baseline, paging: common.Paging) -> Report:
    base = baseline.base
    comparison = compare(run, base, baseline.history)
    ids = common.ids_of(run)
    if base and baseline.kind == "chosen":
        ids |= {"base_repo": base.repo_id, "base": base.id, "base_attempt": base.attempt}
    report = replace(
        common.about(run, "Comparison"),
        notes=(pool_note(baseline), _history_note(run, baseline)),
        again=Action("", "compare", ids),
        data={
            "run": common.run_data(run),
            "base": common.run_data(base),
            "change_seconds": comparison.change_seconds,
            "jobs": [
                {
                    "id": common.job_id(run, each.job),
                    "name": each.name,
                    "seconds": each.job and each.job.seconds,
                    "base_seconds": each.base and each.base.seconds,
                    "verdict": each.verdict,
                }
                for each in comparison.jobs
            ],
        },
    )
    # Each job can take two lines.
    half_pages = replace(paging, size=paging.size and paging.size // 2)
    shown, report = half_pages.apply(comparison.jobs if base else (), report)
    labels, biggest = common.labels_of(run, base), comparison.jobs[:3]
    nothing = row("There is no earlier run to compare with. Name one with base:")
    return replace(
        report,
        sections=(
            section("", [change_row(comparison, baseline) or nothing]),
            section("", (r for c in shown for r in _rows(c, labels, leading=c in biggest))),
        ),
    )


def _history_note(run: Run, baseline: Baseline) -> str:
    if baseline.base is None or baseline.history:
        return ""
    if run.saved_page:
        return "A saved page lists no results, so every job is taken to have passed."
    return "Too little history to tell a change from noise: that takes 5 earlier runs in the cache."


def _rows(change: JobChange, labels: JobLabels, *, leading: bool) -> list[Row]:
    job, base, name = change.job, change.base, labels(change.name)
    if not (job and base):
        only = job or base
        return [
            row(name, aside(duration(only.listed_seconds) if only else None), lead=change.verdict)
        ]
    if change.seconds is None:
        now, then = (common.job_result(each) or "passed" for each in (job, base))
        return [row(name, aside(f"{then} then, {now} now"), lead="–")]
    times = f"{duration(base.listed_seconds)} → {duration(job.listed_seconds)}"
    rows = [row(name, aside(times, judged(change)), lead=signed(change.seconds))]
    notable = judged(change) or (leading and abs(change.seconds) >= _WORTH_A_STEP)
    if notable and (step := moved_step([base], [job], change.seconds)):
        rows.append(row(f"{signed(step[1])} in {cut(one_line(step[0]), 60)}", nested=True))
    return rows

"""The answer to `cost`."""

from dataclasses import replace

from bot.analysis.cost import Bill
from bot.analysis.prices import PRICES_DATED, Runner
from bot.model.durations import duration
from bot.reports.job_labels import JobLabels
from bot.reports.report import Report, Row, aside, count, row, section


def cost_report(heading: Report, bill: Bill, *, public: bool) -> Report:
    priced, unpriced = bill.priced, bill.unpriced
    runners = bill.by(lambda charge: charge.runner)
    jobs = priced.by(lambda charge: charge.job.name)
    labels = JobLabels(name for name, _ in jobs)
    verdict = (
        f"{dollars(priced.usd)} at list price: {count(priced.minutes, 'billable minute')} for "
        f"{duration(priced.seconds)} of work"
    )
    dearest = (row(labels(name), aside(_minutes(b)), lead=dollars(b.usd)) for name, b in jobs[:5])
    free = public and any(runner.standard for runner, _ in runners)
    return replace(
        heading,
        sections=(
            section("", [row(verdict if priced.charges else "No job ran on a priced runner.")]),
            section("By runner", (_runner_row(*each) for each in runners), 10),
            section("Dearest jobs", dearest),
            section("Of the total", _waste(priced)),
        ),
        notes=(
            "Standard runners are free in public repositories; the figure is list price." * free,
            "Price other runners under [prices] in the settings." * bool(unpriced.charges),
            f"GitHub's prices of {PRICES_DATED}, before any plan's included minutes.",
        ),
        data={
            **heading.data,
            "billable_minutes": priced.minutes,
            "usd": priced.usd,
            "unpriced_minutes": unpriced.minutes,
            "runners": [
                {"label": r.label, "minutes": b.minutes, "usd": b.usd if _known(r) else None}
                for r, b in runners
            ],
        },
    )


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.01 or not usd else "<$0.01"


def _minutes(bill: Bill) -> str:
    return count(bill.minutes, "minute")


def _known(runner: Runner) -> bool:
    return runner.self_hosted or runner.price is not None


def _runner_row(runner: Runner, bill: Bill) -> Row:
    lead = "free" if runner.self_hosted else dollars(bill.usd) if _known(runner) else "unpriced"
    return row(runner.label, aside(_minutes(bill)), lead=lead)


def _waste(bill: Bill) -> list[Row]:
    causes = (
        (bill.rounding_usd, "rounding each job up to a minute"),
        (bill.where(lambda charge: charge.job.attempt > 1).usd, "re-runs"),
        (bill.where(lambda charge: charge.job.conclusion == "cancelled").usd, "cancelled jobs"),
    )
    return [row(cause, lead=dollars(usd)) for usd, cause in causes if usd > 1e-6]

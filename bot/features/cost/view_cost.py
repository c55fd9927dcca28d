"""The answer to `cost`."""

import math
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from bot.features.cost.billing import Bill, Charge
from bot.features.cost.prices import PRICES_AS_OF, Runner
from bot.features.runs import view_run
from bot.features.runs.view_job_labels import JobLabels
from bot.model.durations import format_duration, format_total_time
from bot.report.csv_file import csv_file
from bot.report.report import Report, Row, Section, Span, aside, pluralize, row, section

_COLUMNS = ("repo", "workflow", "job", "runner", "billable_minutes", "unpriced_minutes", "usd")
_MAX_ROWS = 5


def cost_report(heading: Report, bill: Bill, public: Collection[int], *, as_csv: bool) -> Report:
    """Add a bill's breakdown to `heading`. `public` holds the ids of public repositories."""
    priced = bill.priced
    unpriced = bill.unpriced
    runners = bill.group_by(lambda charge: charge.runner)
    repos = [part for _, part in bill.group_by(lambda charge: charge.run.repo_id)]
    workflows = [part for _, part in bill.group_by(_workflow_key)]
    one_run = len({charge.run.id for charge in bill.charges}) < 2
    work = (format_duration if one_run else format_total_time)(priced.seconds)
    minutes = row(f"{pluralize(priced.minutes, 'billable minute')} for {work} of work")
    return replace(
        heading,
        sections=(
            section(
                "",
                [
                    price_row(bill, public),
                    minutes if priced.charges else None,
                    unpriced_row(unpriced.minutes) if priced.charges else None,
                    _total_row(bill),
                ],
            ),
            _breakdown_section(
                "By repository", [(part.charges[0].run.repo, part) for part in repos]
            ),
            _breakdown_section(
                "By workflow",
                [
                    (view_run.workflow_label(part.charges[0].run, len(repos) > 1), part)
                    for part in workflows
                ],
            ),
            section(
                "By runner", (_runner_row(runner, part) for runner, part in runners), _MAX_ROWS
            ),
            _costliest_jobs(priced, len(repos) > 1, len(workflows) > 1),
            section("Of that, spent on", _waste_rows(priced)),
        ),
        notes=(
            "Price other runners under [prices] in the settings." if unpriced.charges else "",
            f"At GitHub's list prices of {PRICES_AS_OF}, before any plan's included minutes.",
        ),
        attachment=csv_file("cost", _COLUMNS, _csv_rows(bill)) if as_csv else None,
        data={
            **heading.data,
            **_bill_data(bill),
            "payable_usd": bill.payable(public).usd,
            "runners": [
                {
                    "label": runner.label,
                    "minutes": part.minutes,
                    "usd": part.usd if _has_known_price(runner) else None,
                }
                for runner, part in runners
            ],
            "repos": [{"repo": part.charges[0].run.repo, **_bill_data(part)} for part in repos],
            "workflows": [_workflow_data(part) | _bill_data(part) for part in workflows],
        },
    )


def price_row(bill: Bill, public: Collection[int], change: str = "") -> Row:
    """Describe the amount to pay. `change` describes how the list price has changed."""
    payable = bill.payable(public).usd
    if not bill.priced.charges:
        if minutes := bill.unpriced.minutes:
            return row(f"Cost unknown: {_unpriced_text(minutes)}")
        return row("Nothing to pay GitHub: no job ran on a runner that it is known to bill.")
    if payable == bill.usd:
        return row(Span(format_usd(payable), "strong"), f" at list price{change}")
    return row(
        Span(format_usd(payable) if payable else "Free", "strong"),
        ": standard runners cost nothing in a public repository. ",
        f"In a private one it would be {format_usd(bill.usd)}{change}",
    )


def unpriced_row(minutes: float, scope: str = "", *, nested: bool = False) -> Row | None:
    """Say what a price leaves out, if anything. `scope` follows the minutes, as in "a run"."""
    if not minutes:
        return None
    return row(f"The price leaves out {_unpriced_text(minutes, scope)}", nested=nested)


def _unpriced_text(minutes: float, scope: str = "") -> str:
    amount = f"{pluralize(math.ceil(minutes), 'minute')} {scope}".rstrip()
    return f"{amount} on unpriced runners"


def _total_row(bill: Bill) -> Row | None:
    """Give the total that the rows add up to, unless the rows above already have."""
    free = bill.self_hosted.minutes
    if not free and not (bill.priced.charges and bill.unpriced.charges):
        return None
    total = f"{pluralize(bill.minutes, 'minute')} in all"
    return row(f"{total}, of which {free:,} self-hosted and free" if free else total)


def format_usd(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.01 or not usd else "<$0.01"


def _workflow_key(charge: Charge) -> tuple[int, int]:
    return charge.run.repo_id, charge.run.workflow_id


def _breakdown_section(title: str, parts: list[tuple[str, Bill]]) -> Section:
    rows = (row(name, _minutes_by_kind(part), lead=_price_lead(part)) for name, part in parts)
    return section(title, rows if len(parts) > 1 else (), _MAX_ROWS)


def _costliest_jobs(bill: Bill, several_repos: bool, several_workflows: bool) -> Section:
    jobs = [
        part for _, part in bill.group_by(lambda charge: (_workflow_key(charge), charge.job.name))
    ][:_MAX_ROWS]
    labels = JobLabels(part.charges[0].job.name for part in jobs)
    rows = (
        row(
            labels(part.charges[0].job.name),
            aside(
                view_run.workflow_label(part.charges[0].run, several_repos)
                if several_workflows
                else None
            ),
            aside(_minutes_text(part)),
            lead=format_usd(part.usd),
        )
        for part in jobs
    )
    return section("Most expensive jobs", rows)


def _csv_rows(bill: Bill) -> list[dict[str, Any]]:
    parts = bill.group_by(
        lambda charge: (_workflow_key(charge), charge.job.name, charge.runner.label)
    )
    return [
        _workflow_data(part) | {"job": job, "runner": runner} | _bill_data(part)
        for (_, job, runner), part in parts
    ]


def _workflow_data(part: Bill) -> dict[str, Any]:
    return {"repo": part.charges[0].run.repo, "workflow": part.charges[0].run.workflow}


def _bill_data(bill: Bill) -> dict[str, Any]:
    minutes = {"billable_minutes": bill.priced.minutes, "unpriced_minutes": bill.unpriced.minutes}
    return {**minutes, "self_hosted_minutes": bill.self_hosted.minutes, "usd": bill.usd}


def _minutes_text(bill: Bill) -> str:
    return pluralize(bill.minutes, "minute")


def _has_known_price(runner: Runner) -> bool:
    return runner.self_hosted or runner.price is not None


def _minutes_by_kind(bill: Bill) -> Span:
    """Split a row's minutes as the headline does, so that each kind adds up to its total."""
    kinds = {"billable": bill.priced, "unpriced": bill.unpriced, "self-hosted": bill.self_hosted}
    return aside(
        *(pluralize(part.minutes, f"{kind} minute") for kind, part in kinds.items() if part.charges)
    )


def _price_lead(bill: Bill) -> str:
    if bill.priced.charges:
        return format_usd(bill.usd)
    return "unpriced" if bill.unpriced.charges else "free"


def _runner_row(runner: Runner, bill: Bill) -> Row:
    return row(runner.label, aside(_minutes_text(bill)), lead=_price_lead(bill))


def _waste_rows(bill: Bill) -> list[Row]:
    causes = (
        (bill.rounding_usd, "rounding each job up to a minute"),
        (bill.where(lambda charge: charge.job.attempt > 1).usd, "re-runs"),
        (bill.where(lambda charge: charge.job.conclusion == "cancelled").usd, "cancelled jobs"),
    )
    return [row(cause, lead=format_usd(usd)) for usd, cause in causes if usd > 1e-6]

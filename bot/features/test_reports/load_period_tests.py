"""Load the stored test results of a period. Nothing here makes a request to GitHub."""

from collections.abc import Mapping
from functools import partial

from bot.features.cost.billing import compute_bill
from bot.features.test_reports.failure_stats import count_failures
from bot.features.test_reports.period_stats import PeriodTests, collect_times, summarize
from bot.history.history import History
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run


async def load_period_tests(
    history: History,
    repo: Repo,
    query: RunQuery,
    since: int,
    until: int,
    prices: Mapping[str, float],
) -> PeriodTests:
    """Summarize the tests of the query's workflow and branch, or of all if it names none."""
    if history.artifacts.disabled_reason:
        return PeriodTests((), (), ())
    store = history.artifacts.results
    stored = await store.period(repo.id, query, since, until)
    samples = await store.times(repo.id, query, since, until, on_default_branch=True)
    times = await history.compute(collect_times, samples)
    if untimed := {index for index, runs in enumerate(stored.runs) if runs} - times.keys():
        others = await store.times(repo.id, query, since, until, on_default_branch=False)
        times |= await history.compute(collect_times, others, untimed)
    failures = await history.compute(count_failures, stored.uploads, partial(_price, repo, prices))
    tests = await history.compute(summarize, stored, times, failures)
    return PeriodTests(tests, samples, stored.uploads)


def _price(repo: Repo, prices: Mapping[str, float], job: Job) -> float:
    bill = compute_bill([(Run(repo_id=repo.id), [job])], prices)
    return bill.payable([repo.id] if repo.public else []).usd

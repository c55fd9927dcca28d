"""Print each benchmark's rows as a Markdown table."""

import argparse
import runpy

from benchmarks import (
    advice,
    agents,
    answers,
    digests,
    live,
    load,
    logs,
    polling,
    reports,
    reruns,
    scale,
    soak,
    status,
    test_history,
    verdicts,
)
from benchmarks.testbed import Testbed
from tests.harness import ROOT

BENCHMARKS = {
    "run": answers.one_run,
    "sync": answers.sync,
    "burst": load.burst,
    "webhooks": load.webhooks,
    "digests": digests.webhooks_during_digests,
    "memory": load.memory,
    "cache": scale.large_cache,
    "growth": scale.growth,
    "polling": polling.five_hundred_repositories,
    "logs": logs.large_logs,
    "reports": reports.large_reports,
    "shards": reports.shard_plans,
    "failed-job": live.failed_job,
    "in-progress": live.runs_in_progress,
    "many-runs": live.many_runs,
    "advice": advice.advice,
    "mcp": agents.mcp_server,
    "verdicts": verdicts.confusion,
    "test-history": test_history.history,
    "status": status.hundred_repositories,
    "soak": soak.on_sqlite,
    "soak-nodes": soak.on_three_nodes,
    "reruns": reruns.simulated,
    "soak-reruns": reruns.on_sqlite,
    "soak-reruns-nodes": reruns.on_three_nodes,
    "nodes": soak.rates,
}


def main():
    runpy.run_path(str(ROOT / "tests" / "guard" / "sitecustomize.py"))
    parser = argparse.ArgumentParser("script/benchmark")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all if none")
    names = parser.parse_args().names
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    for name in names or BENCHMARKS:
        with Testbed() as testbed:
            for row in BENCHMARKS[name](testbed):
                verdict = {True: "met", False: "**missed**", None: ""}[row.met]
                print(f"| {row.work} | {row.measured} | {row.target} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()

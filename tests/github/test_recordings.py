"""Test against recorded GitHub responses, and check the fake against GitHub's schema."""

import json
import re
import time

import httpx
from openapi_schema_validator import OAS30Validator

from bot.features.failures.flakes import find_flaky_jobs
from bot.github.webhooks import parse_event
from bot.model.caller import TERMINAL_USER
from tests.fakes.github import TOKEN
from tests.fakes.github_shapes import installation
from tests.fakes.github_world import job
from tests.real_data import serve_recording


def test_every_recorded_run_gives_its_expected_figures(shared, github, laptime):
    expected = json.loads((shared / "recorded" / "expected.json").read_bytes())
    found = {}
    for case in expected:
        folder = shared / "recorded" / case
        link = serve_recording(github, folder).link
        summary, rows = laptime.data(f"run {link}"), laptime.data(f"jobs {link}")["jobs"]
        slowest = [{"name": job["name"], "seconds": job["seconds"]} for job in summary["slowest"]]
        found[case] = {
            "rows": len(rows),
            "attempts": max((row["attempt"] for row in rows), default=1),
            "carried_over": sum(row["carried_over"] for row in rows),
            "total_seconds": summary["total_seconds"],
            "executed_seconds": summary["executed_seconds"],
            "elapsed_seconds": summary["elapsed_seconds"]
            if (folder / "run.json").exists()
            else None,
            "slowest": next(iter(slowest), None),
        }
        for command in "slowest", "compare", "timeline", "matrix", "cost":
            assert laptime.text(f"{command} {link}")

    assert len(found) == 33
    assert found == expected


def test_the_recorded_cancelled_run_is_never_the_previous_run(shared, github, laptime):
    runs = [
        serve_recording(github, folder)
        for folder in sorted((shared / "recorded" / "series-charts").iterdir())
    ]
    index = next(n for n, run in enumerate(runs) if run.id == 19603216977)

    assert laptime.data(f"run {runs[index + 1].link}")["previous"]["id"] == runs[index - 1].id


def test_the_recorded_partial_rerun_is_one_flake(shared, github, laptime):
    run = serve_recording(github, shared / "recorded" / "series-s390x" / "19693046138")

    _, whole = laptime.call(laptime.app.history(TERMINAL_USER).run(run.repo.name, run.id, None))

    assert [len(flaky_job.failures) for flaky_job in find_flaky_jobs([whole])] == [1]
    assert "lost" not in laptime.text(f"run {run.link}")


def test_only_recorded_completed_webhooks_give_a_final_run(shared):
    ended = {
        path.name.split(".")[1]
        for path in (shared / "webhooks").glob("*.json")
        if (
            run := parse_event(
                path.name.partition(".")[0], path.read_bytes(), time.time(), form=False
            ).run
        )
        and run.is_final
    }

    assert ended == {"completed"}


def test_the_fakes_answers_fit_githubs_schema(shared, github, repo):
    spec = json.loads((shared / "schemas" / "github-openapi-subset.json").read_bytes())
    run = repo.run(job("a", conclusion="failure"), job("b", conclusion="skipped"), fork=True)
    run.rerun(job("a"))
    repo.pulls[1], github.notes[1] = "a" * 40, ["A note"]
    values = {
        "owner": "acme",
        "repo": "widgets",
        "run_id": run.id,
        "workflow_id": repo.workflows["CI"],
    }
    unserved = r"contents|timing|versions|\{job_id\}|installation"
    checked = 0

    def errors(body, schema):
        return [
            error.message
            for error in OAS30Validator(schema | {"components": spec["components"]}).iter_errors(
                body
            )
        ]

    for template, operations in spec["paths"].items():
        if "get" in operations and not re.search(unserved, template):
            path = re.sub(r"\{(\w+)\}", lambda name: str(values.get(name[1], 1)), template)
            answer = httpx.get(
                f"{github.api}{path}?filter=all", headers={"Authorization": f"Bearer {TOKEN}"}
            )
            schema = operations["get"]["responses"]["200"]["content"]["application/json"]["schema"]
            assert errors(answer.json(), schema) == [], template
            checked += 1

    assert checked == 12
    assert (
        errors(installation(github.api, 1, "acme"), {"$ref": "#/components/schemas/installation"})
        == []
    )
    assert errors({}, {"$ref": "#/components/schemas/job"})

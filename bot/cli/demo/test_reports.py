"""The made-up repository's test suite, and the JUnit reports that its shards upload."""

import random
from datetime import datetime

from bot.cli.demo.samples import Json, SampleRun

TEST_STEP, UPLOAD_STEP = "Run pytest", "Upload test results"
SLOWED_DOWN = 581
"""The number of the first run in which the invoice export is slow."""
CODEOWNERS = b"""* @sample/platform
/tests/test_auth.py @sample/identity
/tests/test_payments.py @sample/payments
/tests/test_invoices.py @sample/payments
"""
FAILURES = {
    "test (1)": ("payments", "test_refund", "TimeoutError: no webhook within 30 seconds"),
    "test (3)": ("auth", "test_refresh", "KeyError: 'exp'"),
}
"""The module, the test and the error with which a job fails, if it does."""

_MODULES = {
    "test (1)": ("payments", "carts", "coupons"),
    "test (2)": ("invoices", "emails", "users"),
    "test (3)": ("search", "migrations", "auth", "imports", "orders"),
    "test (4)": ("admin", "reviews", "shipping"),
}
_ACTIONS = (
    "list", "create", "update", "export", "delete", "refresh", "refund", "filter", "paginate",
    "validate", "archive", "restore",
)  # fmt: skip
_SLOWDOWN_SECONDS = 45
FILES = tuple(f"tests/test_{module}.py" for modules in _MODULES.values() for module in modules)


def artifacts_of(run: SampleRun) -> list[Json]:
    """Describe a run's artifacts, newest first. Each has the id of the job that uploaded it."""
    uploaders = {
        (job["name"], job["completed_at"]): job
        for job in reversed(run.jobs)
        if any(step["name"] == UPLOAD_STEP for step in job["steps"])
    }
    return [
        {
            "id": job["id"],
            "name": f"junit-{name.removeprefix('test (').removesuffix(')')}",
            "created_at": completed_at,
            "workflow_run": {"id": run.attempts[0]["id"]},
        }
        for (name, completed_at), job in uploaders.items()
    ]


def junit_report(run: SampleRun, job: Json) -> bytes:
    """Write the report of a shard, whose tests take about as long as its step."""
    step = next(step for step in job["steps"] if step["name"] == TEST_STEP)
    duration = datetime.fromisoformat(step["completed_at"]) - datetime.fromisoformat(
        step["started_at"]
    )
    rng = random.Random(job["name"])
    weights = {
        (module, f"test_{action}"): rng.lognormvariate(0, 0.7) / (1 + place / 3)
        for place, module in enumerate(_MODULES[job["name"]])
        for action in _ACTIONS
    }
    scale = 0.9 * duration.total_seconds() / sum(weights.values())
    seconds = {test: weight * scale for test, weight in weights.items()}
    if ("invoices", "test_export") in seconds and run.attempts[0]["run_number"] >= SLOWED_DOWN:
        seconds["invoices", "test_export"] += _SLOWDOWN_SECONDS
    errors = {}
    if job["conclusion"] == "failure":
        module, name, error = FAILURES[job["name"]]
        errors[module, name] = f'<failure message="{error}"/>'
    cases = (
        f'<testcase classname="tests.test_{module}" name="{name}" time="{time:.3f}">'
        f"{errors.get((module, name), '')}</testcase>"
        for (module, name), time in seconds.items()
    )
    return f'<testsuite name="pytest">{"".join(cases)}</testsuite>'.encode()

"""Test the advice rules that avoid unnecessary runs."""

import pytest
from msgspec.structs import replace

from bot.features.advice.recommendation import combined_savings
from bot.model.run import PullRequest
from tests.workflows import make_job, make_run

JOBS = """\
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: make test
"""
CI = "name: CI\non: [push, pull_request]\n" + JOBS
NIGHTLY = "on:\n  schedule:\n    - cron: '0 3 * * *'\n" + JOBS
DEPLOY = """\
  ship:
    if: github.ref == 'refs/heads/main'
    environment: production
    runs-on: ubuntu-latest
    steps:
      - run: ./ship
"""
DAY = 86400


def overlapping_runs(*more_jobs, **facts):
    """Make three pairs of 500s runs, in which the second starts 130s after the first."""
    facts = {"branch": "fix", "event": "pull_request"} | facts
    starts = [day * DAY + offset for day in range(3) for offset in (0, 130)]
    return [
        make_run(make_job("test", 0, 500), *map(make_job, more_jobs), at=at, **facts)
        for at in starts
    ]


@pytest.mark.parametrize(
    ("text", "event", "line"),
    [
        (CI, "pull_request", 2),
        (CI, "push", 2),
        (CI.replace("CI", "CI/CD") + DEPLOY, "pull_request", 2),
        ("concurrency: ci-${{ github.ref }}\n" + CI, "pull_request", 1),
    ],
)
def test_cancelling_superseded_runs_saves_the_time_after_the_newer_run(
    apply_advice, text, event, line
):
    advice, _ = apply_advice("cancel_superseded", text, overlapping_runs(event=event))

    assert (advice.job, advice.file, advice.line) == (None, ".github/workflows/ci.yml", line)
    assert (advice.saved_seconds, combined_savings([advice]).minutes) == (3 * 370, 3 * (9 - 3))
    assert advice.saved_usd == pytest.approx(18 * 0.006)
    assert advice.evidence == {"superseded_runs": 3, "runs": 6}


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (CI, overlapping_runs(branch="main", event="push")),
        (CI, [replace(run, branch=f"v1.0.{run.id}") for run in overlapping_runs(event="push")]),
        (CI, overlapping_runs(conclusion="cancelled")),
        (CI, [replace(run, head_repo_id=run.id) for run in overlapping_runs()]),
        (CI + DEPLOY, overlapping_runs("ship")),
        (CI + DEPLOY, overlapping_runs(event="push")),
        (CI.replace("CI", "Release"), overlapping_runs()),
        (CI.replace("make test", "npm publish"), overlapping_runs()),
        (CI + "  other: {uses: a/b/.github/workflows/c.yml@v1}", overlapping_runs()),
        (
            CI + "concurrency: {group: '${{ github.ref }}', cancel-in-progress: false}",
            overlapping_runs(),
        ),
        (CI + "    concurrency: {group: x, cancel-in-progress: true}", overlapping_runs()),
    ],
)
def test_cancelling_is_not_advised_where_it_is_unsafe_or_already_configured(
    advice_kinds, text, runs
):
    assert not advice_kinds(text, runs)


def duplicate_runs(*push_only, branch="fix", **facts):
    return [
        make_run(*jobs, at=n * DAY, sha=str(n), branch=branch, event=event, **facts)
        for n in range(4)
        for event, jobs in (
            ("push", [make_job("test", 0, 250), *map(make_job, push_only)]),
            ("pull_request", [make_job("test", 0, 300)]),
        )
    ]


@pytest.mark.parametrize(
    ("on", "line", "becomes"),
    [
        ("on: [push, pull_request]", 1, "    branches-ignore: [fix**]\n    tags: ['**']\n"),
        ("on:\n  pull_request:\n  push:", 3, "    branches-ignore: [fix**]\n    tags: ['**']\n"),
        ("on:\n  push:\n    branches: ['**', v1]\n  pull_request:", 2, "- '!fix**'\n  pull"),
        ("on:\n  push:\n    branches-ignore: [x]\n  pull_request:", 2, "[x, fix**]\n  pull"),
    ],
)
def test_a_duplicate_push_trigger_is_narrowed(apply_advice, on, line, becomes):
    advice, text = apply_advice("duplicate_trigger", f"{on}\n{JOBS}", duplicate_runs())

    assert (advice.line, advice.saved_seconds, combined_savings([advice]).minutes) == (
        line,
        4 * 250,
        4 * 5,
    )
    assert becomes in text


@pytest.mark.parametrize(
    "runs",
    [
        duplicate_runs("more"),
        duplicate_runs(branch="main"),
        duplicate_runs(pull_requests=(PullRequest(1, "fix"),)),
    ],
)
def test_a_push_that_does_more_or_is_to_a_long_lived_branch_is_not_a_duplicate(advice_kinds, runs):
    assert not advice_kinds(CI, runs)


def nightly_runs(shas, conclusion="success"):
    return [
        make_run(make_job("test", 0, 400, conclusion), at=n * DAY, sha=sha, event="schedule")
        for n, sha in enumerate(shas)
    ]


@pytest.mark.parametrize("text", [NIGHTLY, NIGHTLY + "    if: ${{ vars.A || vars.B }}\n"])
def test_a_schedule_is_advised_to_skip_a_commit_that_passed(apply_advice, text):
    advice, _ = apply_advice("idle_schedule", text, nightly_runs("aaaabbc"))

    assert (advice.line, advice.saved_seconds, combined_savings([advice]).minutes) == (
        2,
        4 * 400,
        4 * 7,
    )
    assert advice.evidence == {"reason": "unchanged", "idle_runs": 4, "runs": 7}


def test_a_schedule_that_always_fails_is_removed(apply_advice):
    advice, text = apply_advice("idle_schedule", NIGHTLY, nightly_runs("abcde", "failure"))

    assert (advice.saved_seconds, advice.evidence["reason"]) == (5 * 400, "always_fails")
    assert text.startswith("on:\n  workflow_dispatch:\njobs:")


def test_a_schedule_with_new_commits_or_maintenance_work_is_not_idle(advice_kinds):
    assert not advice_kinds(NIGHTLY, nightly_runs("abcdef"))
    assert not advice_kinds("name: Security scan\n" + NIGHTLY, nightly_runs("aaaaaa"))


@pytest.mark.parametrize(
    "command",
    [
        "terraform -chdir=infra apply -auto-approve",
        "kubectl -n web set image deployment/a a=b",
        "npx vercel --prod",
        "aws ecs update-service --service a",
        "ansible-playbook site.yml",
        "rsync -a dist/ prod:/srv/www",
    ],
)
def test_a_deploy_is_detected_by_its_tool(advice_kinds, command):
    assert not advice_kinds(CI.replace("make test", command), overlapping_runs(event="push"))


@pytest.mark.parametrize("branch", ["live", "develop", "release/1.0", "1.x"])
def test_a_long_lived_branch_is_neither_cancelled_nor_dropped(apply_advice, advice_kinds, branch):
    text = f"on:\n  push:\n    branches: ['**', live]\n  pull_request:\n{JOBS}"
    long_lived = overlapping_runs(event="push", branch=branch)
    assert not advice_kinds(text, [*long_lived, *duplicate_runs(branch=branch)])

    _, cancelling = apply_advice(
        "cancel_superseded", text, [*long_lived, *overlapping_runs(event="push")]
    )
    _, narrowed = apply_advice("duplicate_trigger", text, [*long_lived, *duplicate_runs()])

    assert f"'{branch.removesuffix('1.0')}'" in cancelling
    assert "- '**'\n      - live\n      - '!fix**'\n" in narrowed


def test_pull_requests_that_share_a_ref_do_not_cancel_each_other(apply_advice):
    text = "on: pull_request_target\nconcurrency: ci-${{ github.ref }}\n" + JOBS

    _, text = apply_advice("cancel_superseded", text, overlapping_runs(event="pull_request_target"))

    assert "ci-${{ github.ref }}-${{ github.event.pull_request.number }}" in text


def test_a_push_is_not_a_duplicate_if_pull_requests_run_only_when_opened(advice_kinds):
    assert not advice_kinds(
        "on:\n  push:\n  pull_request: {types: [opened]}\n" + JOBS, duplicate_runs()
    )


def test_a_schedule_whose_crons_do_different_work_is_not_idle(advice_kinds):
    assert not advice_kinds(
        NIGHTLY + "    if: github.event.schedule == '0 3 * * *'\n", nightly_runs("aabbcc")
    )


def test_a_job_that_always_runs_is_skipped_with_the_rest(apply_advice):
    gate = "  ok:\n    needs: test\n    if: always()\n    runs-on: ubuntu-latest\n"

    _, text = apply_advice(
        "idle_schedule", NIGHTLY + gate + "    steps: [{run: make}]\n", nightly_runs("aaaa")
    )

    assert "needs.last-pass.outputs.passes == 0 && (always())" in text


def test_a_run_that_skips_every_job_supersedes_nothing(advice_kinds):
    facts = {"branch": "fix", "event": "pull_request", "conclusion": "skipped"}
    labelled = make_run(make_job("test", 0, 0, "skipped"), at=20, **facts)

    assert not advice_kinds(CI, [*overlapping_runs(), labelled])


@pytest.mark.parametrize(("push", "found"), [("", False), (" {paths: [src]}", True)])
def test_a_push_is_not_a_duplicate_if_pull_requests_run_for_fewer_paths(advice_kinds, push, found):
    text = f"on:\n  push:{push}\n  pull_request: {{paths: [src]}}\n{JOBS}"

    assert ("duplicate_trigger" in advice_kinds(text, duplicate_runs())) == found


def test_a_schedule_that_tests_upstream_or_does_maintenance_is_not_idle(advice_kinds):
    failing = [
        replace(run, jobs=(*run.jobs, make_job("backup")))
        for run in nightly_runs("abcde", "failure")
    ]

    assert not advice_kinds(
        NIGHTLY.replace("make test", "pip install --pre numpy"), nightly_runs("aaaaaa")
    )
    assert not advice_kinds(NIGHTLY, failing)

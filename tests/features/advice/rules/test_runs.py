"""Advice on which runs need to happen at all."""

from dataclasses import replace

import pytest

from bot.model.run import PullRequest
from tests.workflows import row, run_of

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


def in_pairs(*more_jobs, **facts):
    """Three times, a run of 500s is followed by another after 130s."""
    facts = {"branch": "fix", "event": "pull_request"} | facts
    starts = [day * DAY + offset for day in range(3) for offset in (0, 130)]
    return [run_of(row("test", 0, 500), *map(row, more_jobs), at=at, **facts) for at in starts]


@pytest.mark.parametrize(
    ("text", "event", "line"),
    [
        (CI, "pull_request", 2),
        (CI, "push", 2),
        (CI.replace("CI", "CI/CD") + DEPLOY, "pull_request", 2),
        ("concurrency: ci-${{ github.ref }}\n" + CI, "pull_request", 1),
    ],
)
def test_superseded_runs_lose_what_came_after_the_newer_run(take, text, event, line):
    advice, _ = take("cancel_superseded", text, in_pairs(event=event))

    assert (advice.job, advice.file, advice.line) == (None, ".github/workflows/ci.yml", line)
    assert (advice.saved_seconds, advice.saved_minutes) == (3 * 370, 3 * (9 - 3))
    assert advice.saved_usd == pytest.approx(18 * 0.006)
    assert advice.evidence == {"superseded_runs": 3, "runs": 6}


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (CI, in_pairs(branch="main", event="push")),
        (CI, [replace(run, branch=f"v1.0.{run.id}") for run in in_pairs(event="push")]),
        (CI, in_pairs(conclusion="cancelled")),
        (CI, [replace(run, head_repo_id=run.id) for run in in_pairs()]),
        (CI + DEPLOY, in_pairs("ship")),
        (CI + DEPLOY, in_pairs(event="push")),
        (CI.replace("CI", "Release"), in_pairs()),
        (CI.replace("make test", "npm publish"), in_pairs()),
        (CI + "  other: {uses: a/b/.github/workflows/c.yml@v1}", in_pairs()),
        (CI + "concurrency: {group: '${{ github.ref }}', cancel-in-progress: false}", in_pairs()),
        (CI + "    concurrency: {group: x, cancel-in-progress: true}", in_pairs()),
    ],
)
def test_cancelling_is_not_advised_where_it_is_unsafe_or_settled(kinds, text, runs):
    assert not kinds(text, runs)


def twice(*push_only, branch="fix", **facts):
    return [
        run_of(*jobs, at=n * DAY, sha=str(n), branch=branch, event=event, **facts)
        for n in range(4)
        for event, jobs in (
            ("push", [row("test", 0, 250), *map(row, push_only)]),
            ("pull_request", [row("test", 0, 300)]),
        )
    ]


@pytest.mark.parametrize(
    ("on", "line", "becomes"),
    [
        ("on: [push, pull_request]", 1, "    branches: [main]\n    tags: ['**']\n"),
        ("on:\n  pull_request:\n  push:", 3, "    branches: [main]\n    tags: ['**']\n"),
        ("on:\n  push:\n    branches: ['**', v1]\n  pull_request:", 2, "[main, v1]\n  pull"),
        ("on:\n  push:\n    branches-ignore: [x]\n  pull_request:", 2, "branches: [main]\n  pull"),
    ],
)
def test_a_commit_run_twice_loses_its_push(take, on, line, becomes):
    advice, text = take("duplicate_trigger", f"{on}\n{JOBS}", twice())

    assert (advice.line, advice.saved_seconds, advice.saved_minutes) == (line, 4 * 250, 4 * 5)
    assert becomes in text


@pytest.mark.parametrize(
    "runs",
    [twice("more"), twice(branch="main"), twice(pull_requests=(PullRequest(1, "fix"),))],
)
def test_a_push_that_does_more_or_is_to_a_lasting_branch_is_no_duplicate(kinds, runs):
    assert not kinds(CI, runs)


def nights(shas, conclusion="success"):
    return [
        run_of(row("test", 0, 400, conclusion), at=n * DAY, sha=sha, event="schedule")
        for n, sha in enumerate(shas)
    ]


@pytest.mark.parametrize("text", [NIGHTLY, NIGHTLY + "    if: ${{ vars.A || vars.B }}\n"])
def test_a_schedule_loses_its_repeats_of_a_commit_that_passed(take, text):
    advice, _ = take("idle_schedule", text, nights("aaaabbc"))

    assert (advice.line, advice.saved_seconds, advice.saved_minutes) == (2, 4 * 400, 4 * 7)
    assert advice.evidence == {"reason": "unchanged", "idle_runs": 4, "runs": 7}


def test_a_schedule_that_always_fails_is_removed(take):
    advice, text = take("idle_schedule", NIGHTLY, nights("abcde", "failure"))

    assert (advice.saved_seconds, advice.evidence["reason"]) == (5 * 400, "always_fails")
    assert text.startswith("on:\n  workflow_dispatch:\njobs:")


def test_a_schedule_with_new_commits_or_a_chore_to_do_is_not_idle(kinds):
    assert not kinds(NIGHTLY, nights("abcdef"))
    assert not kinds("name: Security scan\n" + NIGHTLY, nights("aaaaaa"))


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
def test_a_deploy_is_known_by_its_tool(kinds, command):
    assert not kinds(CI.replace("make test", command), in_pairs(event="push"))


@pytest.mark.parametrize("branch", ["live", "develop", "release/1.0", "1.x"])
def test_a_branch_that_lasts_is_neither_cancelled_nor_dropped(take, kinds, branch):
    text = f"on:\n  push:\n    branches: ['**', live]\n  pull_request:\n{JOBS}"
    lasting = in_pairs(event="push", branch=branch)
    assert not kinds(text, [*lasting, *twice(branch=branch)])

    _, cancelling = take("cancel_superseded", text, [*lasting, *in_pairs(event="push")])
    _, narrowed = take("duplicate_trigger", text, [*lasting, *twice()])

    assert f"'{branch.removesuffix('1.0')}'" in cancelling
    assert branch.replace("1.0", "**") in narrowed


def test_pull_requests_that_share_a_ref_do_not_cancel_each_other(take):
    text = "on: pull_request_target\nconcurrency: ci-${{ github.ref }}\n" + JOBS

    _, text = take("cancel_superseded", text, in_pairs(event="pull_request_target"))

    assert "ci-${{ github.ref }}-${{ github.event.pull_request.number }}" in text


def test_a_push_is_no_duplicate_if_pull_requests_run_only_when_opened(kinds):
    assert not kinds("on:\n  push:\n  pull_request: {types: [opened]}\n" + JOBS, twice())


def test_a_schedule_whose_crons_do_different_work_is_not_idle(kinds):
    assert not kinds(NIGHTLY + "    if: github.event.schedule == '0 3 * * *'\n", nights("aabbcc"))


def test_a_job_that_always_runs_is_skipped_with_the_rest(take):
    gate = "  ok:\n    needs: test\n    if: always()\n    runs-on: ubuntu-latest\n"

    _, text = take("idle_schedule", NIGHTLY + gate + "    steps: [{run: make}]\n", nights("aaaa"))

    assert "needs.last-pass.outputs.passes == 0 && (always())" in text


def test_a_run_that_skips_every_job_supersedes_nothing(kinds):
    facts = {"branch": "fix", "event": "pull_request", "conclusion": "skipped"}
    labelled = run_of(row("test", 0, 0, "skipped"), at=20, **facts)

    assert not kinds(CI, [*in_pairs(), labelled])


@pytest.mark.parametrize(("push", "found"), [("", False), (" {paths: [src]}", True)])
def test_a_push_is_no_duplicate_if_pull_requests_run_for_fewer_paths(kinds, push, found):
    text = f"on:\n  push:{push}\n  pull_request: {{paths: [src]}}\n{JOBS}"

    assert ("duplicate_trigger" in kinds(text, twice())) == found


def test_a_schedule_that_tests_upstream_or_gets_a_chore_done_is_not_idle(kinds):
    failing = [replace(run, jobs=(*run.jobs, row("backup"))) for run in nights("abcde", "failure")]

    assert not kinds(NIGHTLY.replace("make test", "pip install --pre numpy"), nights("aaaaaa"))
    assert not kinds(NIGHTLY, failing)

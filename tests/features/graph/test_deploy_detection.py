"""Which jobs may deploy or publish, and their near twins that only build or test."""

import pytest

from bot.features.graph.deploy_detection import may_deploy
from bot.features.graph.job_tree import JobTree
from bot.model.workflow_file import FileRef, FileSet
from bot.model.workflow_parser import parse_workflow_file


def deploys(step, on="push"):
    text = f"on: {on}\njobs:\n  last:\n    steps:\n      - {step}\n"
    tree = JobTree(FileSet(parse_workflow_file(text.encode(), FileRef(".github/workflows/ci.yml"))))
    return may_deploy(tree.by_key["last"], tree)


@pytest.mark.parametrize(
    ("deploying", "twin"),
    [
        ("run: make release", "run: make BUILD=release"),
        ("run: cargo release --execute", "run: cargo run --release"),
        ("run: npm run release", "run: npm run build:release"),
        ("run: ./tools/release.sh", "run: ./tools/check-release.sh"),
        ("run: script/release", "run: target/release/server --check"),
        ("run: ./ci/run_deploy.sh", "run: MACOSX_DEPLOYMENT_TARGET=11 make"),
        ("run: docker compose push", "run: docker compose up"),
        ("uses: ./.github/actions/ship", "uses: ./.github/actions/shipping-tests"),
        ("{name: Send to production, run: ./go}", "{name: Build for production, run: ./go}"),
    ],
)
def test_a_step_that_releases_differs_from_its_twin(deploying, twin):
    assert (deploys(deploying), deploys(twin)) == (True, False)


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("deployment", True),
        ("[release, workflow_dispatch]", True),
        ("[release, push]", False),
        ("workflow_dispatch", False),
    ],
)
def test_a_workflow_that_only_releases_or_deployments_start_may_deploy(on, expected):
    assert deploys("run: ./go", on) is expected

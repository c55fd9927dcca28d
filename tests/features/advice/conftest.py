import shutil
import subprocess
from typing import NamedTuple

import pytest

from bot.features.advice.ranking import advise
from bot.features.advice.view_rules import describe_recommendation
from bot.features.advice.workflow_history import WorkflowRuns
from tests.workflows import edited, files_of

PRICES = {"ubuntu-8-cores": 0.022}


class Taken(NamedTuple):
    advice: object
    text: str
    """The file with the advice applied."""


@pytest.fixture
def findings():
    def of(text, runs, **called):
        return advise([WorkflowRuns(runs, files_of(text, **called), "main")], PRICES)

    return of


@pytest.fixture
def kinds(findings):
    return lambda text, runs: {each.kind for each in findings(text, runs).recommendations}


@pytest.fixture
def take(findings, kinds):
    """Find the one item of a kind, apply it, and check that it is gone from a valid workflow."""
    texts = []

    def apply(kind, text, runs):
        (advice,) = (each for each in findings(text, runs).recommendations if each.kind == kind)
        assert all(describe_recommendation(advice)), "Its evidence has to fill its words"
        texts.append(edited(files_of(text).top, advice.edits))
        assert kind not in kinds(texts[-1], runs)
        return Taken(advice, texts[-1])

    yield apply
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed, so the edited workflow was not validated")
    for text in texts:
        command = [actionlint, "-shellcheck=", "-pyflakes=", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stdout}{done.stderr}\n{text}"

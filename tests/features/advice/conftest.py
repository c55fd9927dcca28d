"""Provide fixtures that compute advice for a workflow and apply it."""

import shutil
import subprocess
from typing import NamedTuple

import pytest

from bot.features.advice.ranking import advise
from bot.features.advice.view_rules import describe_recommendation
from bot.features.advice.workflow_history import WorkflowRuns
from tests.workflows import edited, files_of

PRICES = {"ubuntu-8-cores": 0.022}


class AppliedAdvice(NamedTuple):
    advice: object
    text: str
    """This is the workflow file with the advice applied."""


@pytest.fixture
def advice_for():
    def of(text, runs, **called):
        return advise([WorkflowRuns(runs, files_of(text, **called), "main")], PRICES)

    return of


@pytest.fixture
def advice_kinds(advice_for):
    return lambda text, runs: {
        recommendation.kind for recommendation in advice_for(text, runs).recommendations
    }


@pytest.fixture
def apply_advice(advice_for, advice_kinds):
    """Apply the only recommendation of a kind, then check that it is gone and the file is valid."""
    texts = []

    def apply(kind, text, runs):
        (advice,) = (
            recommendation
            for recommendation in advice_for(text, runs).recommendations
            if recommendation.kind == kind
        )
        assert all(describe_recommendation(advice)), "The evidence must fill the message templates"
        assert advice.edits
        texts.append(edited(files_of(text).top, advice.edits))
        assert kind not in advice_kinds(texts[-1], runs)
        return AppliedAdvice(advice, texts[-1])

    yield apply
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed, so the edited workflow was not validated")
    for text in texts:
        command = [actionlint, "-shellcheck=", "-pyflakes=", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stdout}{done.stderr}\n{text}"
